// The engine's workload on a TBB flow graph, bounded by a limiter_node that the sink decrements.

#include "workload.hpp"

#include <oneapi/tbb/flow_graph.h>

namespace bench {
namespace {

// With flow::lightweight an item passes the later nodes in the task that the first stage made for it.
template <class Policy>
void run_flow_graph(benchmark::State& state) {
    namespace flow = tbb::flow;
    const Workload load(state);
    // TBB ignores the lightweight policy unless the body is noexcept.
    const auto stage = [&](Number number) noexcept { return load.stage(number); };
    load.measure(state, [&] {
        Number next = 0;
        Number sum = 0;
        flow::graph graph;
        flow::input_node<Number> source(graph, [&](tbb::flow_control& control) {
            if (next == load.items) control.stop();
            return next++;
        });
        flow::limiter_node<Number> limiter(graph, load.buffer);
        flow::function_node<Number, Number> first(graph, flow::unlimited, stage);
        flow::function_node<Number, Number, Policy> second(graph, flow::unlimited, stage);
        flow::function_node<Number, Number, Policy> third(graph, flow::unlimited, stage);
        const auto add = [&](Number number) noexcept {
            sum += number;
            return flow::continue_msg{};
        };
        flow::function_node<Number, flow::continue_msg, Policy> sink(graph, flow::serial, add);
        flow::make_edge(source, limiter);
        flow::make_edge(limiter, first);
        flow::make_edge(first, second);
        flow::make_edge(second, third);
        flow::make_edge(third, sink);
        flow::make_edge(sink, limiter.decrementer());
        source.activate();
        graph.wait_for_all();
        return sum;
    });
}

void tbb_flow_graph(benchmark::State& state) { run_flow_graph<tbb::flow::queueing>(state); }
void tbb_lightweight_graph(benchmark::State& state) { run_flow_graph<tbb::flow::lightweight>(state); }

BENCHMARK(tbb_flow_graph)->Apply(workloads);
BENCHMARK(tbb_lightweight_graph)->Apply(workloads);

}  // namespace
}  // namespace bench
