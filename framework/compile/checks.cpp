#include "checks.hpp"

#include <weirline/output_file.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>

namespace weirline::compile {

void check_acknowledging(const Plan& plan, const std::vector<Stage>& stages, bool has_state,
                         ConfigProblems& problems) {
    const auto source = std::ranges::find_if(plan.stages, &StagePlan::acknowledges);
    if (source == plan.stages.end()) return;
    for (const Stage& stage : stages) {
        if (stage.items.make_sink && !has_state) {
            problems.add(stage.position,
                         "stage " + in_quotes(stage.plan.name) +
                             R"( needs the pipeline to have a "state", or a crash would lose what )" +
                             in_quotes(source->name) + " has acknowledged");
        }
        if (stage.plan.acknowledges && plan.options.policy != FailurePolicy::partial) {
            problems.add(
                stage.position,
                "stage " + in_quotes(stage.plan.name) +
                    R"( acknowledges one message at a time, so the policy must be "partial"; "abort_above" stops a run that fails too much)");
        }
    }
}

void check_sharding(const std::vector<Stage>& stages, std::vector<StageDraft::Path> own,
                    ConfigProblems& problems) {
    for (const Stage& stage : stages) {
        if (stage.plan.role == Role::sink) own.insert(own.end(), stage.outputs.begin(), stage.outputs.end());
        if (stage.plan.acknowledges)
            problems.add(stage.position, "--shard cannot split " + in_quotes(stage.plan.name) +
                                             ", whose readers share its messages already");
    }
    for (const StageDraft::Path& path : own) {
        if (!path.names_shard && !OutputFile::is_direct(path.path))
            problems.add(path.position,
                         in_quotes(path.path) + " needs ${shard} in it, or every shard would write there");
    }
}

void check_since(const std::vector<Stage>& stages, bool names_state, ConfigProblems& problems) {
    const bool prunes =
        std::ranges::any_of(stages, [](const Stage& one) { return one.items.rules.retention.prune.is_on; });
    for (const Stage& stage : stages) {
        if (!stage.items.since) continue;
        const std::string start = "stage " + in_quotes(stage.plan.name) + R"( has "since", )";
        if (!names_state)
            problems.add(stage.position, start + R"(and the pipeline has no "state" to keep it in)");
        if (prunes)
            problems.add(
                stage.position,
                start + R"(so a run lists only what has changed, and "prune" would remove the rest)");
    }
}

void check_pruning_without_state(const std::vector<Stage>& stages, ConfigProblems& problems) {
    for (const Stage& stage : stages) {
        const OutputRules& rules = stage.items.rules;
        // Without a state a file starts empty, so it has nothing to prune.
        if (!rules.retention.prune.is_on || rules.rolls_back ||
            rules.documents == OutputRules::Documents::shared)
            continue;
        problems.add(
            stage.position,
            "stage " + in_quotes(stage.plan.name) +
                R"( cannot know what to prune: the pipeline needs a "state", or a table needs "replace_by")");
    }
}

}  // namespace weirline::compile
