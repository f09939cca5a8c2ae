// Time for each item through weirline, and through a plain loop on one thread. The others are in peers/.

#include "workload.hpp"

#include <weirline/weirline.hpp>

#include <ranges>

namespace bench {
namespace {

void weirline_graph(benchmark::State& state) {
    const Workload load(state);
    const auto stage = [&](Number number) { return load.stage(number); };
    load.measure(state, [&] {
        Number sum = 0;
        weirline::Graph graph;
        graph.source("numbers", std::views::iota(Number{0}, load.items))
            .map("first", stage, {.buffer = load.buffer})
            .map("second", stage, {.buffer = load.buffer})
            .map("third", stage, {.buffer = load.buffer})
            .sink("sum", [&](Number number) { sum += number; }, {.buffer = load.buffer});
        graph.run();
        return sum;
    });
}

void plain_loop(benchmark::State& state) {
    const Workload load(state);
    load.measure(state, [&] {
        Number sum = 0;
        for (Number number = 0; number < load.items; ++number) {
            sum += load.stage(load.stage(load.stage(number)));
            benchmark::DoNotOptimize(sum);
        }
        return sum;
    });
}

BENCHMARK(weirline_graph)->Apply(workloads);
BENCHMARK(plain_loop)->Apply(workloads);

}  // namespace
}  // namespace bench
