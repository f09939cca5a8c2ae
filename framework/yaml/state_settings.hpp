#pragma once

#include "load_stage.hpp"

#include <weirline/pipeline_file.hpp>

namespace weirline::yaml {

// What the file and the caller say of the run's state.
state::Settings state_settings(const Pipeline& pipeline, const std::vector<LoadedStage>& stages,
                               const LoadOptions& options);
bool reads_standard_input(const std::vector<LoadedStage>& stages);
// Without a state, only a table's documents say which records came from where.
void check_pruning_without_state(const std::vector<LoadedStage>& stages, ConfigProblems& problems);

}  // namespace weirline::yaml
