#pragma once

// From the stages that a user declared to the plan that the engine runs.

#include "stage.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/pipeline_file.hpp>

namespace weirline::compile {

// The engine's checks of `plan`, and then those of its items. `stages` has an entry for each of the plan's.
std::vector<PlanProblem> find_all_problems(const Plan& plan, const std::vector<Stage>& stages);

// Runs the passes over a valid pipeline: the trial if there is one, and then items, shards, the state and
// retry. Completes `facts`, which are the pipeline's. `printer` gets a trial's records.
void run_passes(Pipeline& pipeline, PipelineFacts& facts, std::vector<Stage> stages,
                const LoadOptions& options, std::optional<Stage> printer);

}  // namespace weirline::compile
