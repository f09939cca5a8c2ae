#pragma once

// What a pipeline has to be like to run as one of many processes.

#include "load_stage.hpp"

#include <weirline/shard.hpp>

namespace weirline::yaml {

// Gives each limit with `shared` its sharing. `limits` is the file's map of them, or null.
void share_rates(const Config* limits, const Registry& registry, std::vector<NamedLimit>& named,
                 ConfigProblems& problems);
// `plan` has every stage, and `stages` those that were loaded.
void check_acknowledging(const Plan& plan, const std::vector<LoadedStage>& stages, bool has_state,
                         ConfigProblems& problems);
// `own` are the paths that the file gives for the state and the failures.
void check_sharding(const std::vector<LoadedStage>& stages, std::vector<StageDraft::Path> own,
                    ConfigProblems& problems);
std::string fingerprint_of(const std::vector<LoadedStage>& stages);

}  // namespace weirline::yaml
