#include "compile.hpp"

#include "item_plan.hpp"
#include "state/quota_file.hpp"
#include "state/standing_failures.hpp"
#include "state_settings.hpp"
#include "trial.hpp"

#include <algorithm>

namespace weirline::compile {
namespace {

std::string fingerprint_of(const std::vector<Stage>& stages) {
    Digest all{};
    for (const Stage& stage : stages) {
        if (stage.plan.role != Role::sink) all = stage.shape.fingerprint(all);
    }
    return to_hex(all);
}

bool reads_standard_input(const std::vector<Stage>& stages) {
    return std::ranges::any_of(stages, [](const Stage& stage) {
        return std::ranges::count(stage.inputs, "-", &StageDraft::Path::path) > 0;
    });
}

std::vector<state::StageSettings> item_settings(const std::vector<Stage>& stages) {
    std::vector<state::StageSettings> settings;
    settings.reserve(stages.size());
    for (const Stage& stage : stages) settings.push_back(stage.items);
    return settings;
}

void make_trial(Pipeline& pipeline, std::vector<Stage>& stages, const Trial& trial, Stage printer) {
    stages = trial_of(std::move(stages), trial, std::move(printer));
    pipeline.plan.stages.clear();
    for (const Stage& stage : stages) pipeline.plan.stages.push_back(stage.plan);
    pipeline.plan.options.on_failure = [](Failure&) {};  // The report has their causes.
    pipeline.failure_path.clear();
    pipeline.state_folder.clear();
}

}  // namespace

std::vector<PlanProblem> find_all_problems(const Plan& plan, const std::vector<Stage>& stages) {
    Plan checked = plan;
    checked.options.on_failure = [](Failure&) {};  // Stands in for the failure file, which comes last.
    std::vector<PlanProblem> problems = find_problems(checked);
    return problems.empty() ? find_item_problems(plan, item_settings(stages)) : problems;
}

void run_passes(Pipeline& pipeline, PipelineFacts& facts, std::vector<Stage> stages,
                const LoadOptions& options, std::optional<Stage> printer) {
    facts.fingerprint = fingerprint_of(stages);
    facts.is_trial = options.trial.has_value();
    facts.shows_progress = options.shows_progress && !options.trial;
    if (options.trial && printer) make_trial(pipeline, stages, *options.trial, std::move(*printer));

    const std::vector<state::StageSettings> items = item_settings(stages);
    const state::Settings settings =
        completed(state_settings(pipeline, stages, options), pipeline.plan, items);
    // So that `check` can say what is left. A run reads them again once it has the state to itself.
    if (!settings.is_temporary()) state::keep_quotas_in(settings.folder, settings.limits);
    pipeline.reads_standard_input = reads_standard_input(stages);
    pipeline.dismiss = [settings](const FailureChoice& choice) { return state::dismiss(settings, choice); };
    add_item_stages(pipeline.plan, items, settings);
    facts.keeps_state = !pipeline.state_folder.empty() || options.purpose == Purpose::retry ||
                        std::ranges::any_of(pipeline.plan.stages, &StagePlan::acknowledges);
    for (const StagePlan& stage : pipeline.plan.stages) {
        if (!stage.wiring.part_of.empty()) facts.sources_of_items.push_back(stage.wiring.part_of);
    }
}

}  // namespace weirline::compile
