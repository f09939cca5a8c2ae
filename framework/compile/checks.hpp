#pragma once

// Passes that change nothing, and say why a pipeline cannot keep its promises.

#include "stage.hpp"

namespace weirline::compile {

// `plan` has every stage, and `stages` those that were declared as kinds.
void check_acknowledging(const Plan& plan, const std::vector<Stage>& stages, bool has_state,
                         ConfigProblems& problems);
// `own` are the paths that the file gives for the state and the failures.
void check_sharding(const std::vector<Stage>& stages, std::vector<StageDraft::Path> own,
                    ConfigProblems& problems);
void check_since(const std::vector<Stage>& stages, bool names_state, ConfigProblems& problems);
// Without a state, only a table's documents say which records came from where.
void check_pruning_without_state(const std::vector<Stage>& stages, ConfigProblems& problems);

}  // namespace weirline::compile
