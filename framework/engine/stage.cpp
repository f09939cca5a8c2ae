#include "stage.hpp"

#include "call_policy.hpp"

#include <weirline/detail/expected.hpp>
#include <weirline/detail/plan_checks.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace weirline::engine {
namespace {

// Failures travel on a bounded edge to a blocking sink like any other item. So a slow handler holds
// the run back instead of piling failures up, and an item settles only once its failure is handled.
StagePlan failure_sink(Plan& plan) {
    StagePlan sink{.name = "failures",
                   .role = Role::sink,
                   .execution = Execution::blocking,
                   .make_work = std::move(plan.wiring.make_failure_work)};
    if (!sink.make_work || plan.options.on_failure) {
        sink.make_work = stateless_work([handle = std::move(plan.options.on_failure)](Call& call) {
            if (handle) handle(call.input().as<Failure>());
            return Step::done;
        });
    }
    return sink;
}

bool is_fed_by(const Stage& stage, const Stage& producer) {
    return std::ranges::count(stage.plan.from, producer.plan.name) > 0;
}

void connect(Stages& stages, Stage& stage) {
    for (const auto& earlier : stages | std::views::take(stage.index)) {
        const bool takes_reentries = earlier->plan.wiring.reenters && !stage.plan.from.empty();
        if (!is_fed_by(stage, *earlier) && !takes_reentries) continue;
        stage.producers.push_back(earlier.get());
        earlier->consumers.push_back(&stage);
    }
}

// An order for each key is lost if a stage above mixes the items up. An ordered gather goes by the order in
// which the stage that it names took its inputs.
void order_stages_above(std::vector<StagePlan>& stages) {
    std::set<std::string> above_keyed;
    std::set<std::string> gathered_in_order;
    for (StagePlan& stage : stages | std::views::reverse) {
        StageOptions& options = stage.options;
        const bool is_above = above_keyed.contains(stage.name);
        if (is_above || options.order_by) above_keyed.insert(stage.from.begin(), stage.from.end());
        options.ordered =
            options.ordered || (is_above && !options.order_by) || gathered_in_order.contains(stage.name);
        if (options.ordered && !stage.gathers.empty()) gathered_in_order.insert(stage.gathers);
    }
}

void warn_of_settings(const Stage& stage) {
    for (const std::string& warning : unbounded_settings(stage.plan)) stage.notes.warn(warning);
    if (stage.plan.wiring.has_known_size || stage.plan.size_of) return;
    stage.notes.warn(
        "the size of " + detail::name_of(*stage.plan.wiring.output_type) +
        " is unknown, so the bounds in bytes miss what it owns; give it a byte_size(), or use sized()");
}

bool is_traced(const StagePlan& plan) {
    return plan.role != Role::source && !plan.wiring.port && !plan.wiring.answers_requests &&
           !plan.wiring.is_hidden && plan.wiring.part_of.empty();
}

// The branches of a merge part at the last stage that lies on every way to it.
void order_merges(Stages& stages, const std::function<void(std::size_t)>& notify) {
    std::map<std::size_t, std::set<std::size_t>> on_every_way;
    std::map<std::size_t, std::set<std::size_t>> on_some_way;
    for (const auto& stage : stages) {
        std::set<std::size_t>& every = on_every_way[stage->index];
        std::set<std::size_t>& some = on_some_way[stage->index];
        for (const Stage* producer : stage->producers) {
            if (!is_fed_by(*stage, *producer)) continue;
            if (some.empty()) every = on_every_way[producer->index];
            std::erase_if(every,
                          [&](std::size_t one) { return !on_every_way[producer->index].contains(one); });
            some.insert(on_some_way[producer->index].begin(), on_some_way[producer->index].end());
        }
        some.insert(stage->index);
        if (stage->plan.from.size() > 1 && !every.empty()) {
            stage->merge_order = std::make_unique<MergeOrder>([notify, merge = stage.get()] {
                for (const Stage* producer : merge->producers) notify(producer->index);
            });
            const std::size_t fork = *every.rbegin();
            stages[fork]->starts_orders.push_back(stage->merge_order.get());
            for (const std::size_t one : some) {
                if (one != fork && on_some_way[one].contains(fork))
                    stages[one]->within_orders.push_back(stage->merge_order.get());
            }
        }
        every.insert(stage->index);
    }
}

}  // namespace

Error Stage::blame(Error error) const {
    if (takes_failures()) return error;
    error.message = "stage " + in_quotes(plan.wiring.part_of.empty() ? plan.name : plan.wiring.part_of) +
                    ": " + error.message;
    return error;
}

Stages wire_stages(Plan& plan, const std::function<void(std::size_t)>& notify) {
    const bool tracks_items =
        std::ranges::any_of(plan.stages, [](const StagePlan& one) { return one.wiring.begins_items; });
    const bool gathers =
        std::ranges::any_of(plan.stages, [](const StagePlan& one) { return !one.gathers.empty(); });
    order_stages_above(plan.stages);
    std::optional<Limit> hosts;
    Stages stages;
    stages.reserve(plan.stages.size() + 1);
    for (StagePlan& one : plan.stages) {
        one.options.ordered = one.options.ordered || plan.options.ordered;
        one.options.priority = std::max(one.options.priority, plan.options.priority);
        Stage& stage = *stages.emplace_back(std::make_unique<Stage>(std::move(one), stages.size()));
        connect(stages, stage);
        stage.limits = CallPolicy::limits_for(stage.plan, hosts);
        stage.needs_tickets =
            !stage.is_source() && std::ranges::any_of(stage.limits, [&](const Limit& limit) {
                return limit.is_keyed() || limit.is_weighed() || stage.plan.options.order_by;
            });
        stage.numbers_its_ways = (tracks_items || gathers) && stage.plan.from.size() > 1;
        stage.may_be_gathered = gathers;
        for (const Stage* producer : stage.producers)
            stage.gets_requests =
                stage.gets_requests || producer->gets_requests || producer->plan.wiring.port;
        for (const auto& earlier : stages) {
            if (earlier->plan.name == stage.plan.gathers) earlier->opens_groups_for = &stage;
        }
        if (is_traced(stage.plan)) stage.on_call = plan.options.on_call;
        stage.on_event = plan.options.on_event;
        warn_of_settings(stage);
    }
    if (plan.options.ordered) order_merges(stages, notify);

    auto failures = std::make_unique<Stage>(failure_sink(plan), stages.size());
    failures->on_event = plan.options.on_event;
    for (const auto& stage : stages | std::views::reverse) {
        stage->failures = failures.get();
        failures->producers.push_back(stage.get());
        stage->routes = stage->consumers.size() > 1 || stage->plan.size_of ||
                        stage->plan.wiring.begins_items || (stage->is_source() && stage->plan.wiring.port);
        for (const Stage* consumer : stage->consumers) {
            stage->is_above_items =
                stage->is_above_items || consumer->plan.wiring.begins_items || consumer->is_above_items;
            stage->labels_outputs = stage->labels_outputs || consumer->needs_tickets ||
                                    consumer->numbers_its_ways || !consumer->within_orders.empty();
        }
        stage->routes = stage->routes || stage->labels_outputs;
    }
    for (const auto& stage : stages)
        stage->gets_labels = !stage->limits.empty() || stage->gets_requests || gathers ||
                             std::ranges::any_of(stage->producers, &Stage::routes);
    stages.push_back(std::move(failures));
    return stages;
}

}  // namespace weirline::engine
