// Time for each item through a source, three 1→1 stages and a sink, beside tbb::parallel_pipeline.
// The arguments are the buffer and the nanoseconds of work in each stage.

#include <weirline/weirline.hpp>

#include <benchmark/benchmark.h>
#include <oneapi/tbb/parallel_pipeline.h>

#include <chrono>
#include <ranges>

namespace {

struct Workload {
    explicit Workload(const benchmark::State& state)
        : buffer(static_cast<std::size_t>(state.range(0))),
          work(state.range(1)),
          items(200'000'000 / (200 + 3 * state.range(1))) {}

    long stage(long number) const {
        if (work.count() > 0) {
            const auto until = std::chrono::steady_clock::now() + work;
            while (std::chrono::steady_clock::now() < until) continue;
        }
        return number + 1;
    }

    void check(benchmark::State& state, long total) const {
        if (total != items * (items - 1) / 2 + 3 * items) state.SkipWithError("the sum is wrong");
        state.counters["per_item"] = {
            static_cast<double>(items),
            benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
    }

    std::size_t buffer;
    std::chrono::nanoseconds work;
    long items;
};

void weirline_graph(benchmark::State& state) {
    const Workload load(state);
    const auto stage = [&](long number) { return load.stage(number); };
    for ([[maybe_unused]] auto iteration : state) {
        long total = 0;
        weirline::Graph graph;
        graph.source("numbers", std::views::iota(0L, load.items))
            .map("first", stage, {.buffer = load.buffer})
            .map("second", stage, {.buffer = load.buffer})
            .map("third", stage, {.buffer = load.buffer})
            .sink("sum", [&](long number) { total += number; }, {.buffer = load.buffer});
        graph.run();
        load.check(state, total);
    }
}

void tbb_parallel_pipeline(benchmark::State& state) {
    const Workload load(state);
    const auto stage = tbb::make_filter<long, long>(tbb::filter_mode::parallel,
                                                    [&](long number) { return load.stage(number); });
    for ([[maybe_unused]] auto iteration : state) {
        long next = 0;
        long total = 0;
        const auto source = [&](tbb::flow_control& control) {
            if (next == load.items) control.stop();
            return next++;
        };
        tbb::parallel_pipeline(
            load.buffer, tbb::make_filter<void, long>(tbb::filter_mode::serial_in_order, source) & stage &
                             stage & stage &
                             tbb::make_filter<long, void>(tbb::filter_mode::serial_out_of_order,
                                                          [&](long number) { total += number; }));
        load.check(state, total);
    }
}

void workloads(benchmark::internal::Benchmark* benchmark) {
    benchmark->ArgNames({"buffer", "work_ns"})->UseRealTime()->Unit(benchmark::kMillisecond);
    benchmark->Args({1024, 0})->Args({16, 0})->Args({1024, 1'000})->Args({1024, 50'000});
}

}  // namespace

BENCHMARK(weirline_graph)->Apply(workloads);
BENCHMARK(tbb_parallel_pipeline)->Apply(workloads);
