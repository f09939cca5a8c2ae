#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <numeric>

using namespace weirline;
using namespace weirline::testing;
using std::views::iota;

TEST_CASE("each slot has a body of its own, which is gone when the run ends") {
    std::atomic<int> made = 0;
    std::atomic<int> overlaps = 0;
    const auto alive = std::make_shared<int>();
    long total = 0;
    Graph graph;
    graph.source("numbers", iota(0, 200))
        .map("use", per_slot([&] {
                 ++made;
                 return [&, alive, busy = std::make_unique<std::atomic<bool>>()](int n) {
                     if (busy->exchange(true)) ++overlaps;
                     std::this_thread::sleep_for(100us);
                     *busy = false;
                     return n;
                 };
             }),
             {.concurrency = 5, .blocking = true})
        .sink("sum", [&](int n) { total += n; });
    graph.run();
    CHECK(total == 19'900);
    CHECK(overlaps == 0);
    CHECK(made <= 5);
    CHECK(alive.use_count() == 1);
}

TEST_CASE("a slot's body that cannot be made fails the run") {
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    graph.source("numbers", iota(0, 3)).sink("store", per_slot([]() -> std::function<void(int)> {
                                                 throw std::runtime_error("no connection");
                                             }));
    CHECK_THROWS_WITH(graph.run(), "stage \"store\": no connection");
}

TEST_CASE("a size function sets what items count for, through filters and batches") {
    std::vector<std::size_t> batches;
    Graph graph;
    graph.source("handles", iota(0, 10))
        .sized([](int) { return 1000; })
        .filter("all", [](int) { return true; }, {.buffer = Bytes{2500}})
        .batch("pack", {.bytes = Bytes{4000}, .wait = 1h})
        .sink("count", [&](const std::vector<int>& batch) { batches.push_back(batch.size()); });
    const Report report = graph.run();
    CHECK(report.stage("all").buffer.peak <= 2);
    std::ranges::sort(batches);
    CHECK(batches == std::vector<std::size_t>{2, 4, 4});
    CHECK(report.stage("count").buffer.bytes_peak > 4000);
}

TEST_CASE("a Result from a generator, a map or a sink fails its item alone") {
    const auto unless = [](int bad, int n) { return n == bad ? Result<int>(Error{"odd", "no"}) : n; };
    std::vector<std::string> failed;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& failure) { failed.push_back(failure.stage); }});
    graph
        .generate("count",
                  [&, n = 0]() mutable { return ++n > 5 ? std::nullopt : std::optional(unless(1, n)); })
        .map("map", [&](int n) { return unless(2, n); })
        .sink("sink", [&](int n) { return unless(3, n); });
    CHECK(graph.run().items.ok == 2);
    std::ranges::sort(failed);
    CHECK(failed == std::vector<std::string>{"count", "map", "sink"});
}
