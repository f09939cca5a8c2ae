#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <filesystem>

namespace weirline::testing {
namespace {

std::ptrdiff_t threads_of_process() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

}  // namespace

TEST_CASE("idle graphs hold no threads, and still answer") {
    const std::ptrdiff_t before = threads_of_process();
    const Runtime runtime({.threads = 2});
    std::vector<std::function<int(int)>> services;
    std::vector<Running> graphs;
    for (int number = 0; number < usual_or_sanitized(500, 50); ++number) {
        Graph graph({.runtime = runtime});
        const auto requests = graph.inlet<int>("requests");
        const auto responder =
            requests.map("double", [](int n) { return 2 * n; }).respond("answer", requests);
        services.emplace_back([responder](int n) { return responder.submit(n).get(); });
        graphs.push_back(graph.start());
    }
    CHECK(eventually([&] { return threads_of_process() < before + 8; }));
    CHECK(std::ranges::all_of(services, [](const auto& service) { return service(21) == 42; }));
}

TEST_CASE("a runtime bounds the blocking calls of all its runs, and each run gets its turn") {
    const Runtime runtime({.blocking_threads = 3});
    Overlap calls;
    const auto call = [&](int) {
        calls.enter();
        eventually([&] { return calls.peak() >= 3; });
        calls.leave();
    };
    Graph endless({.runtime = runtime});
    endless.source("numbers", std::views::iota(0L))
        .sink("call", [&](long) { call(0); }, {.concurrency = 8, .blocking = true});
    const Running running = endless.start();
    CHECK(map_bounded(std::views::iota(0, 50), call, {.concurrency = 8, .blocking = true, .runtime = runtime})
              .size() == 50);
    CHECK(calls.peak() == 3);
    CHECK_THROWS_AS(Runtime({.blocking_threads = 0}), std::invalid_argument);
}

TEST_CASE("a started graph may wait for another on the same runtime") {
    const Runtime runtime({.threads = 1});
    std::atomic<int> total = 0;
    const auto nested = [&](int) {
        for (const auto& result :
             map_stream(std::views::iota(0, 10), [](int n) { return n; }, {.runtime = runtime}))
            total += result.value();
    };
    Graph graph({.runtime = runtime});
    graph.source("numbers", std::views::iota(0, 5)).sink("nested", nested);
    graph.start().wait();
    CHECK(total == 5 * 45);
}

}  // namespace weirline::testing
