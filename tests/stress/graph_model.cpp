#include "stress/graph_model.hpp"

#include <algorithm>
#include <numeric>

namespace weirline::testing {
namespace {

using namespace std::chrono_literals;

StageSpec random_stage(Dice& dice, Role role, std::size_t index, bool tiny_buffers, Duration tick) {
    StageSpec stage{{.name = "s" + std::to_string(index), .role = role}};
    StagePlan& plan = stage.plan;
    plan.execution =
        dice.pick({Execution::cpu, Execution::cpu, Execution::blocking, Execution::asynchronous});
    stage.salt = dice.below(no_bound);
    stage.failures_in_100 = dice.pick({0, 0, 2, 20});
    stage.dawdles = dice.one_in(6);
    if (role == Role::source) {
        plan.shape = Shape::one_to_many;
        stage.items.resize(dice.pick({0, 1, 7, 60, 60, 400}));
        std::iota(stage.items.begin(), stage.items.end(), 0);
        return stage;
    }
    plan.shape = dice.pick({Shape::one_to_one, Shape::one_to_one, Shape::batch,
                            role == Role::sink ? Shape::one_to_one : Shape::one_to_many});
    plan.options.concurrency = dice.pick({1, 1, 2, 3, 8});
    plan.options.buffer = {tiny_buffers ? 1 : dice.pick<std::size_t>({1, 2, 3, 16, 64, 1024}),
                           Bytes{dice.pick<std::size_t>({1, 300, 5000, 1 << 24})}};
    plan.options.ordered = dice.one_in(3);
    plan.batch = {dice.pick<std::size_t>({1, 3, 20}), Bytes{dice.pick<std::size_t>({500, 1 << 24})},
                  dice.pick({0, 1, 50}) * tick};
    stage.filters = dice.one_in(3);
    return stage;
}

void add_limits(GraphSpec& graph, Dice& dice) {
    graph.memory = Bytes{dice.pick<std::size_t>({1, 1000, 8000, 1 << 28})};
    for (std::size_t count = dice.below(3); count > 0; --count) {
        LimitSpec& limit = graph.limits.emplace_back();
        limit.keys = dice.pick({1, 1, 3});
        if (!dice.one_in(4)) limit.options.concurrency = dice.pick({1, 2, 5});
        if (dice.one_in(3)) limit.options.rate = random_rate(graph, dice);
        if (dice.one_in(3))
            limit.options.breaker = Breaker{dice.pick<std::size_t>({1, 4}), 30 * graph.tick, forever};
    }
    for (StageSpec& stage : graph.stages) {
        StageOptions& options = stage.plan.options;
        const bool is_source = stage.plan.role == Role::source;
        if (dice.one_in(6)) options.rate = random_rate(graph, dice);
        if (dice.one_in(3)) options.priority = Priority::interactive;
        if (dice.one_in(4)) options.footprint = {Bytes{dice.below(600)}, dice.pick({0.0, 2.0})};
        for (std::size_t index = 0; index < graph.limits.size(); ++index) {
            const bool can_have_key = !is_source && stage.plan.shape != Shape::batch;
            if (dice.one_in(2) && (graph.limits[index].keys == 1 || can_have_key))
                stage.limits.push_back(index);
        }
        if (is_source) continue;
        if (dice.one_in(6)) options.concurrency = {automatic, 6};
        stage.holds = dice.pick({0, 0, 900});
        stage.pages = stage.plan.shape == Shape::one_to_many && dice.one_in(3);
        stage.flaky = dice.one_in(2);
        if (!stage.flaky) continue;
        options.retry = {3, 200 * graph.tick, 400 * graph.tick, 1e9, dice.below(4), forever};
        stage.hangs = !graph.has_real_clock && stage.plan.execution == Execution::asynchronous &&
                      stage.plan.shape != Shape::batch && dice.one_in(2);
        if (stage.hangs) options.timeout = 10s;
    }
}

void connect(GraphSpec& graph, std::size_t from, std::size_t to) {
    if (std::ranges::count(graph.stages[from].consumers, to) > 0) return;
    graph.stages[from].consumers.push_back(to);
    graph.stages[to].plan.from.push_back(graph.stages[from].plan.name);
}

void add_conditions(GraphSpec& graph, Dice& dice) {
    for (const StageSpec& producer : graph.stages) {
        bool has_condition = false;
        for (const std::size_t index : producer.consumers) {
            StageSpec& branch = graph.stages[index];
            if (producer.consumers.size() < 2 || branch.plan.from.size() > 1 || dice.one_in(3)) continue;
            branch.plan.otherwise = has_condition && index == producer.consumers.back();
            branch.conditional = !branch.plan.otherwise;
            has_condition = true;
        }
    }
}

// Says whether anything failed.
bool follow(const GraphSpec& graph, Expectation& expected, const StageSpec& producer, std::uint64_t id) {
    const bool matched = std::ranges::any_of(producer.consumers, [&](std::size_t index) {
        return graph.stages[index].conditional && graph.stages[index].wants(id);
    });
    bool failed = false;
    for (const std::size_t index : producer.consumers) {
        const StageSpec& stage = graph.stages[index];
        if ((stage.conditional && !stage.wants(id)) || (stage.plan.otherwise && matched)) continue;
        expected.inputs[index].push_back(id);
        const Fate fate = stage.fate_of(id);
        for (std::size_t ordinal = 0; ordinal < fate.outputs; ++ordinal) {
            failed = follow(graph, expected, stage, stage.output_id(id, ordinal)) || failed;
        }
        expected.failures[index] += fate.fails ? 1 : 0;
        failed = failed || fate.fails;
    }
    return failed;
}

}  // namespace

Rate random_rate(const GraphSpec& graph, Dice& dice) {
    return {dice.pick({graph.has_real_clock ? 200.0 : 3.0, 900.0, 5000.0}), 1000 * graph.tick,
            dice.pick({1.0, 4.0})};
}

Fate StageSpec::fate_of(std::uint64_t id) const {
    const std::uint64_t luck = mix(id, salt + 2);
    Fate fate{1, luck % 100 < failures_in_100, flaky && luck / 7 % 3 == 0 ? luck / 21 % 2 + 1 : 0};
    if (plan.shape == Shape::one_to_many && plan.role != Role::source) {
        fate.outputs = luck / 100 % 50 == 0 ? 30 : luck / 100 % 3;
    } else if (fate.fails || plan.role == Role::sink || (filters && luck / 100 % 4 == 0)) {
        fate.outputs = 0;
    }
    return fate;
}

GraphSpec random_graph(std::uint64_t seed) {
    Dice dice(seed);
    GraphSpec graph;
    graph.fully_ordered = dice.one_in(4);
    graph.disturbance =
        dice.pick({Disturbance::none, Disturbance::none, Disturbance::none, Disturbance::drain,
                   Disturbance::cancel, Disturbance::stop, Disturbance::fail_fast, Disturbance::deadline});
    graph.disturb_at_call = dice.below(200);
    graph.turns_knobs = dice.one_in(4);
    graph.has_real_clock = dice.one_in(6);
    if (graph.has_real_clock) graph.tick = 4us;
    const bool tiny_buffers = dice.one_in(4);
    const auto add = [&](Role role) {
        graph.stages.push_back(random_stage(dice, role, graph.stages.size(), tiny_buffers, graph.tick));
        return graph.stages.size() - 1;
    };

    add(Role::source);
    if (!graph.fully_ordered && dice.one_in(4)) add(Role::source);
    for (std::size_t inner = dice.below(6); inner > 0; --inner) {
        const std::size_t index = add(Role::inner);
        connect(graph, dice.one_in(3) ? dice.below(index) : index - 1, index);
        if (!graph.fully_ordered && dice.one_in(4)) connect(graph, dice.below(index), index);
    }
    const std::size_t producers = graph.stages.size();
    for (std::size_t index = 0; index < producers; ++index) {
        if (!graph.stages[index].consumers.empty()) continue;
        const bool shares_sink = !graph.fully_ordered && graph.stages.size() > producers && dice.one_in(2);
        connect(graph, index, shares_sink ? graph.stages.size() - 1 : add(Role::sink));
    }
    add_conditions(graph, dice);
    if (!dice.one_in(3)) add_limits(graph, dice);
    return graph;
}

Expectation expect(const GraphSpec& graph) {
    Expectation expected;
    expected.inputs.resize(graph.stages.size());
    expected.failures.resize(graph.stages.size());
    for (std::size_t index = 0; index < graph.stages.size(); ++index) {
        const StageSpec& source = graph.stages[index];
        expected.items += source.items.size();
        for (const std::uint64_t item : source.items) {
            const bool unreadable = source.fate_of(item).fails;
            expected.failures[index] += unreadable ? 1 : 0;
            expected.failed_items +=
                unreadable || follow(graph, expected, source, source.output_id(item, 0)) ? 1 : 0;
        }
    }
    return expected;
}

}  // namespace weirline::testing
