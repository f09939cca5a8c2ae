// map_bounded beside threads written by hand, and the wait of an interactive item beside a bulk job.

#include <weirline/weirline.hpp>

#include <benchmark/benchmark.h>

#include <fstream>

#include <algorithm>
#include <filesystem>
#include <thread>

namespace {

using namespace std::chrono_literals;
using namespace weirline;
using Clock = std::chrono::steady_clock;

constexpr int calls = 4000;
constexpr int cap = 200;

int slow_call(int id) {
    std::this_thread::sleep_for(10ms);
    return id;
}

void fan_out_by_map_bounded(benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
        const auto ids = std::views::iota(0, calls);
        const std::vector<int> results = map_all(ids, slow_call, {.concurrency = cap, .blocking = true});
        if (!std::ranges::equal(results, ids)) state.SkipWithError("the results are wrong");
    }
}

void fan_out_by_threads(benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
        std::vector<int> results(calls);
        std::atomic<int> next = 0;
        std::vector<std::jthread> threads(cap);
        for (std::jthread& thread : threads) {
            thread = std::jthread([&] {
                for (int id = next++; id < calls; id = next++) results[id] = slow_call(id);
            });
        }
    }
}

double threads_now() {
    return static_cast<double>(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}

void small_fan_out(benchmark::State& state) {
    const auto fan_out = [] { return map_bounded(std::views::iota(0, 4), [](int id) { return id + 1; }); };
    benchmark::DoNotOptimize(fan_out());
    const double threads = threads_now();
    for ([[maybe_unused]] auto iteration : state) {
        if (fan_out().back().value() != 4) state.SkipWithError("the results are wrong");
    }
    state.counters["new_threads"] = threads_now() - threads;
}

// Each has answered one request.
void idle_graphs(benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
        std::vector<Running> graphs;
        for (int number = 0; number < state.range(0); ++number) {
            Graph graph;
            const auto requests = graph.inlet<int>("requests");
            const auto responder =
                requests.map("answer", [](int id) { return id; }).respond("respond", requests);
            graphs.push_back(graph.start());
            if (responder.submit(number).get() != number) state.SkipWithError("the answer is wrong");
        }
        state.counters["threads"] = threads_now();
    }
}

// The cost of a call and the memory in the last tenth of the calls, against the first tenth.
void repeated_fan_out(benchmark::State& state) {
    const std::jthread host([](const std::stop_token& stop) {
        while (!stop.stop_requested()) continue;
    });
    const auto resident_pages = [] {
        double size = 0;
        double resident = 0;
        std::ifstream("/proc/self/statm") >> size >> resident;
        return resident;
    };
    std::vector<std::pair<Duration, double>> tenths;
    for ([[maybe_unused]] auto iteration : state) {
        const TimePoint began = Clock::now();
        for (int call = 0; call < 10'000; ++call)
            benchmark::DoNotOptimize(map_bounded(std::array{1, 2, 3, 4}, [](int n) { return n; }));
        tenths.emplace_back(Clock::now() - began, resident_pages());
    }
    state.counters["time_ratio"] = 1.0 * tenths.back().first / tenths.front().first;
    state.counters["memory_ratio"] = tenths.back().second / tenths.front().second;
}

// 60 clients leave while they wait at a stage with a rate of 50/s. The time is that of the next request.
void request_after_disconnects(benchmark::State& state) {
    Graph graph;
    const auto requests = graph.inlet<int>("requests");
    const auto responder =
        requests.map("call", [](int id) { return id; }, {.rate = Rate{50}}).respond("respond", requests);
    const Running running = graph.start();
    for ([[maybe_unused]] auto iteration : state) {
        std::stop_source clients;
        for (int id = 0; id < 60; ++id)
            responder.submit(id, {.stop = clients.get_token()}, [](const Result<int>&) {});
        std::this_thread::sleep_for(21ms);
        const TimePoint began = Clock::now();
        clients.request_stop();
        responder.submit(0).get();
        state.SetIterationTime(std::chrono::duration<double>(Clock::now() - began).count());
    }
}

void compute_for_a_millisecond(long /*item*/) {
    const auto until = Clock::now() + 1ms;
    while (Clock::now() < until) continue;
}

// The wait is from submitting an item to the start of its body, and the round trip to having its result.
void wait_beside_bulk_work(benchmark::State& state) {
    const bool one_graph = state.range(0) == 1;
    const Priority priority = state.range(1) == 1 ? Priority::interactive : Priority::bulk;
    Graph bulk;
    bulk.source("items", std::views::iota(0L))
        .sink("compute", compute_for_a_millisecond, {.concurrency = cores});
    Graph service = one_graph ? bulk : Graph();
    const auto requests = service.inlet<TimePoint>("requests");
    const auto responder =
        requests.map("answer", [](TimePoint sent) { return Clock::now() - sent; }, {.priority = priority})
            .respond("respond", requests);
    const Running busy = bulk.start();
    const std::optional<Running> serving = one_graph ? std::nullopt : std::optional(service.start());

    std::vector<Duration> waits;
    std::vector<Duration> round_trips;
    for ([[maybe_unused]] auto iteration : state) {
        std::this_thread::sleep_for(2ms + 10us * (waits.size() % 100));
        const TimePoint sent = Clock::now();
        waits.push_back(responder.submit(sent).get());
        round_trips.push_back(Clock::now() - sent);
    }
    const auto p99 = [](std::vector<Duration>& times) {
        std::ranges::sort(times);
        return std::chrono::duration<double, std::milli>(times[times.size() * 99 / 100]).count();
    };
    const Report report = busy.snapshot();
    state.counters["wait_p99_ms"] = p99(waits);
    state.counters["round_trip_p99_ms"] = p99(round_trips);
    state.counters["bulk_cores"] = static_cast<double>(report.stage("compute").out) / 1000 / report.seconds;
}

}  // namespace

BENCHMARK(small_fan_out)->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(repeated_fan_out)->Iterations(10)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(request_after_disconnects)->Iterations(20)->UseManualTime()->Unit(benchmark::kMillisecond);
BENCHMARK(idle_graphs)->Arg(500)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(fan_out_by_map_bounded)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(fan_out_by_threads)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(wait_beside_bulk_work)
    ->ArgNames({"one_graph", "interactive"})
    ->ArgsProduct({{0, 1}, {0, 1}})
    ->Iterations(2000)
    ->UseRealTime();
