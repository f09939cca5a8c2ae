#pragma once

#include "load_stage.hpp"

#include <weirline/pipeline_file.hpp>

namespace weirline::yaml {

// Cuts a valid pipeline's stages down to a trial's, whose records `printer` gets. Throws
// std::invalid_argument if `until` names no stage.
std::vector<LoadedStage> trial_of(std::vector<LoadedStage> stages, const Trial& trial, LoadedStage printer);

}  // namespace weirline::yaml
