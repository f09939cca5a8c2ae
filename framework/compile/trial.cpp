#include "trial.hpp"

#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <set>

namespace weirline::compile {
namespace {

// It keeps its place and its condition, so that its siblings get what they would in a real run.
void replace_work(Stage& stage, Role role) {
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

std::set<std::string> leading_to(const std::string& last, const std::vector<Stage>& stages) {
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

// The stage that has `since` may be cut off, though those above it use {{@since}}.
void copy_since_to_sources(std::vector<Stage>& stages) {
    for (const Stage& stage : stages) {
        if (!stage.items.since || stage.plan.role == Role::source) continue;
        const std::set<std::string> above = leading_to(stage.plan.name, stages);
        for (Stage& source : stages) {
            if (source.plan.role == Role::source && above.contains(source.plan.name))
                source.items.since = stage.items.since;
        }
    }
}

void cut_after(const std::string& last, std::vector<Stage>& stages) {
    copy_since_to_sources(stages);
    const std::set<std::string> needed = leading_to(last, stages);
    const auto is_cut = [&](const std::string& name) { return name == last || !needed.contains(name); };
    std::vector<Stage> kept;
    for (Stage& stage : stages) {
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

bool calls_a_service(const StagePlan& plan) {
    return plan.role == Role::inner && (plan.host_of || plan.execution == Execution::blocking ||
                                        plan.options.rate || !plan.options.limits.empty());
}

// Takes the place of `stage` below its producers, and passes on only the first records.
Stage sampler_before(StagePlan& stage, std::size_t most) {
    const WorkFactory make_work = [most, name = stage.name] {
        return stateless_work([most, name, seen = std::make_shared<std::size_t>()](Call& call) {
            if ((*seen)++ < most) call.emit_value(std::move(call.input()), call.input_bytes());
            if (*seen == most + 1)
                call.notes().warn("the trial gave " + in_quotes(name) + " only its first " +
                                  std::to_string(most));
            return Step::done;
        })();
    };
    const std::string name = stage.name + " (trial)";
    return {.plan = {.name = name,
                     .options = {.concurrency = 1},
                     .from = std::exchange(stage.from, {name}),
                     .when = std::exchange(stage.when, nullptr),
                     .otherwise = std::exchange(stage.otherwise, false),
                     .make_work = make_work,
                     .wiring = {.is_hidden = true}}};
}

// One item may become thousands of records, and a trial must not pay for them all.
void bound_calls(std::vector<Stage>& stages, std::size_t most) {
    std::vector<Stage> bounded;
    std::set<std::string> multiplying;
    for (Stage& stage : stages) {
        StagePlan& plan = stage.plan;
        const bool gets_many = std::ranges::any_of(
            plan.from, [&](const std::string& name) { return multiplying.contains(name); });
        if (gets_many || (plan.role == Role::inner && plan.shape == Shape::one_to_many))
            multiplying.insert(plan.name);
        if (calls_a_service(plan)) {
            if (plan.shape == Shape::one_to_many) plan.wiring.most_items = most;
            if (gets_many) bounded.push_back(sampler_before(plan, most));
        }
        bounded.push_back(std::move(stage));
    }
    stages = std::move(bounded);
}

}  // namespace

std::vector<Stage> trial_of(std::vector<Stage> stages, const Trial& trial, Stage printer) {
    std::vector<std::string>& printed = printer.plan.from = {};
    if (!trial.until.empty()) {
        cut_after(trial.until, stages);
        printed = {trial.until};
    }
    std::set<std::vector<std::string>> printed_whole;
    for (Stage& stage : stages) {
        const StagePlan& plan = stage.plan;
        if (!trial.until.empty() || plan.role != Role::sink) continue;
        const bool repeats = !plan.when && !plan.otherwise && !printed_whole.insert(plan.from).second;
        replace_work(stage, repeats ? Role::sink : Role::inner);
        if (!repeats) printed.push_back(plan.name);
    }
    if (trial.items) bound_calls(stages, *trial.items);
    printer.plan.name = "(print)";
    printer.items = {};
    stages.push_back(std::move(printer));
    return stages;
}

}  // namespace weirline::compile
