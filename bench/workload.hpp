// The work that every engine is given: a source of numbers, three 1→1 stages and a sink that sums.
// A benchmark's arguments are the buffer and the nanoseconds of work in each stage.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace bench {

using Number = std::uint64_t;

// Each step needs the last one's result and no compiler can fold them, so a step costs the same in every
// language. The Go and Rust peers have the same function.
inline Number churn(Number number, long steps) noexcept {
    for (long step = 0; step < steps; ++step) number = (number ^ (number >> 29)) * 0x9E3779B97F4A7C15U;
    return number + 1;
}

// The best of many short trials, since noise only ever slows one.
inline long calibrate() {
    constexpr long steps = 1'000'000;
    auto best = std::chrono::nanoseconds::max();
    Number number = 1;
    for (int trial = 0; trial < 50; ++trial) {
        const auto start = std::chrono::steady_clock::now();
        benchmark::DoNotOptimize(number);
        number = churn(number, steps);
        benchmark::DoNotOptimize(number);
        best = std::min<std::chrono::nanoseconds>(best, std::chrono::steady_clock::now() - start);
    }
    return steps * 1000 / best.count();
}

// The variable lets several processes share one calibration.
inline long steps_per_microsecond() {
    const char* given = std::getenv("STEPS_PER_MICROSECOND");
    static const long steps = given != nullptr ? std::stol(given) : calibrate();
    return steps;
}

struct Workload {
    explicit Workload(const benchmark::State& state)
        : buffer(static_cast<std::size_t>(state.range(0))),
          steps(state.range(1) * steps_per_microsecond() / 1000),
          items(300'000'000 / (600 + 3 * state.range(1))) {}

    Number stage(Number number) const noexcept { return churn(number, steps); }

    // Times `run`, which returns the sink's sum. The label lets scripts/bench compare it with the others'.
    template <class Run>
    void measure(benchmark::State& state, Run run) const {
        Number sum = 0;
        bool is_first = true;
        for ([[maybe_unused]] auto iteration : state) {
            const Number next = run();
            const bool is_wrong = steps == 0 && next != items * (items - 1) / 2 + 3 * items;
            if (is_wrong || (!is_first && next != sum)) {
                state.SkipWithError("the sum is wrong");
                break;
            }
            sum = next;
            is_first = false;
        }
        state.SetLabel("items=" + std::to_string(items) + " steps=" + std::to_string(steps) +
                       " sum=" + std::to_string(sum));
        state.counters["per_item"] = {
            static_cast<double>(items),
            benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
    }

    std::size_t buffer;
    long steps;
    Number items;
};

inline void workloads(benchmark::internal::Benchmark* benchmark) {
    benchmark->ArgNames({"buffer", "work_ns"})->UseRealTime()->Unit(benchmark::kMillisecond);
    benchmark->Args({1024, 0})->Args({16, 0})->Args({1024, 1'000})->Args({1024, 50'000});
}

}  // namespace bench
