#pragma once

#include "stage.hpp"

#include <weirline/pipeline_file.hpp>

namespace weirline::compile {

// What the file and the caller say of the run's state.
state::Settings state_settings(const Pipeline& pipeline, const std::vector<Stage>& stages,
                               const LoadOptions& options);

}  // namespace weirline::compile
