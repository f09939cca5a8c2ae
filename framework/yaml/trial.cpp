#include "trial.hpp"

#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <set>

namespace weirline::yaml {
namespace {

// It keeps its place and its condition, so that its siblings get what they would in a real run.
void replace_work(LoadedStage& stage, Role role) {
    StagePlan& plan = stage.plan;
    plan = {.name = plan.name,
            .kind = plan.kind,
            .role = role,
            .options = {.ordered = true},
            .from = plan.from,
            .when = plan.when,
            .otherwise = plan.otherwise,
            .make_work = stateless_work([role](Call& call) {
                if (role != Role::sink) call.emit_value(std::move(call.input()), call.input_bytes());
                return Step::done;
            })};
    stage.items = {};
}

std::set<std::string> leading_to(const std::string& last, const std::vector<LoadedStage>& stages) {
    std::vector<std::string> names;
    std::set<std::string> needed{last};
    for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
        if (needed.contains(names.emplace_back(stage->plan.name)))
            needed.insert(stage->plan.from.begin(), stage->plan.from.end());
    }
    if (std::ranges::count(names, last) == 0)
        throw std::invalid_argument("no stage is named " + in_quotes(last) + did_you_mean(last, names));
    return needed;
}

void cut_after(const std::string& last, std::vector<LoadedStage>& stages) {
    const std::set<std::string> needed = leading_to(last, stages);
    const auto is_cut = [&](const std::string& name) { return name == last || !needed.contains(name); };
    std::vector<LoadedStage> kept;
    for (LoadedStage& stage : stages) {
        StagePlan& plan = stage.plan;
        if (!needed.contains(plan.name)) {
            std::erase_if(plan.from, is_cut);
            if (plan.from.empty()) continue;
            replace_work(stage, Role::sink);
        } else if (plan.role == Role::sink) {
            replace_work(stage, Role::inner);
        }
        kept.push_back(std::move(stage));
    }
    stages = std::move(kept);
}

}  // namespace

std::vector<LoadedStage> trial_of(std::vector<LoadedStage> stages, const Trial& trial, LoadedStage printer) {
    std::vector<std::string>& printed = printer.plan.from = {};
    if (!trial.until.empty()) {
        cut_after(trial.until, stages);
        printed = {trial.until};
    }
    std::set<std::vector<std::string>> printed_whole;
    for (LoadedStage& stage : stages) {
        const StagePlan& plan = stage.plan;
        if (!trial.until.empty() || plan.role != Role::sink) continue;
        const bool repeats = !plan.when && !plan.otherwise && !printed_whole.insert(plan.from).second;
        replace_work(stage, repeats ? Role::sink : Role::inner);
        if (!repeats) printed.push_back(plan.name);
    }
    printer.plan.name = "(print)";
    printer.items = {};
    stages.push_back(std::move(printer));
    return stages;
}

}  // namespace weirline::yaml
