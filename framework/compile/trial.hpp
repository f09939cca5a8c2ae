#pragma once

#include "stage.hpp"

#include <weirline/pipeline_file.hpp>

namespace weirline::compile {

// Cuts a valid pipeline's stages down to a trial's, whose records `printer` gets. Throws
// std::invalid_argument if `until` names no stage.
std::vector<Stage> trial_of(std::vector<Stage> stages, const Trial& trial, Stage printer);

}  // namespace weirline::compile
