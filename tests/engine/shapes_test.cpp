#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <numeric>

using namespace weirline;
using namespace weirline::testing;
using std::views::iota;
using Numbers = std::vector<int>;

TEST_CASE("items pass through a map, a filter and a flat_map") {
    std::vector<std::string> seen;
    Graph graph({.ordered = true});
    graph.source("numbers", iota(0, 5))
        .filter("odd", [](int n) { return n % 2 == 1; })
        .flat_map("count", [](int n) { return iota(0, n); })
        .map("text", [](int n) { return std::to_string(n); })
        .sink("keep", [&](std::string text) { seen.push_back(std::move(text)); });
    const Report report = graph.run();

    CHECK(seen == std::vector<std::string>{"0", "0", "1", "2"});
    CHECK(report.items.ok == 5);
    CHECK(report.stage("odd").dropped == 3);
    CHECK(report.stage("count").in == 2);
    CHECK(report.stage("keep").out == 4);
}

TEST_CASE("items may be move-only") {
    int total = 0;
    Graph graph;
    graph.source("numbers", iota(1, 101))
        .map("box", [](int n) { return std::make_unique<int>(n); })
        .batch("group", {.items = 7})
        .flat_map("ungroup", [](std::vector<std::unique_ptr<int>> boxes) { return boxes; })
        .sink("sum", [&](std::unique_ptr<int> box) { total += *box; });
    graph.run();
    CHECK(total == 5050);
}

TEST_CASE("a batch may be larger than the buffer before it") {
    std::vector<std::size_t> sizes;
    Graph graph({.ordered = true});
    graph.source("numbers", iota(0, 250))
        .batch("group", {.items = 100, .wait = 1h}, {.buffer = 4})
        .sink("sizes", [&](const Numbers& batch) { sizes.push_back(batch.size()); });
    const Report report = graph.run();
    CHECK(sizes == std::vector<std::size_t>{100, 100, 50});
    CHECK(report.stage("group").buffer.peak <= 4);
}

TEST_CASE("a batch is sent when its wait is over") {
    std::atomic<int> received = 0;
    int made = 0;
    Graph graph;
    const auto next = [&]() -> std::optional<int> {
        if (made < 3) return ++made;
        eventually([&] { return received == 3; });
        made = received;
        return std::nullopt;
    };
    graph.generate("slow", next, {.blocking = true})
        .batch("group", {.items = 100, .wait = 5ms})
        .sink("count", [&](const Numbers& batch) { received += static_cast<int>(batch.size()); });
    graph.run();
    CHECK(made == 3);
}

TEST_CASE("one item of a batch can fail alone") {
    Numbers failed;
    Numbers seen;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& f) { failed.push_back(f.input.as<int>()); },
                 .ordered = true});
    const auto tenfold = [](const Numbers& batch) {
        std::vector<Result<int>> results;
        for (const int n : batch) results.push_back(n == 2 ? Result<int>(Error{"bad", "two"}) : 10 * n);
        return results;
    };
    graph.source("numbers", iota(0, 5)).map_batch("tenfold", {.items = 3}, tenfold).sink("keep", [&](int n) {
        seen.push_back(n);
    });
    const Report report = graph.run();
    CHECK(seen == Numbers{0, 10, 30, 40});
    CHECK(failed == Numbers{2});
    CHECK(report.items.failed == 1);
}

TEST_CASE("a failed group fails each of its items") {
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    graph.source("numbers", iota(0, 10))
        .batch("group", {.items = 4, .wait = 1h})
        .sink("store", [](const Numbers& batch) {
            if (batch.front() == 4) throw std::runtime_error("refused");
        });
    const Report report = graph.run();
    CHECK(report.items.failed == 4);
    CHECK(report.items.ok == 6);
}

TEST_CASE("branches take what their conditions say, and merge again") {
    std::vector<std::string> seen;
    Graph graph;
    const auto label = [](const char* prefix) {
        return [prefix](int n) { return prefix + std::to_string(n); };
    };
    const auto numbers = graph.source("numbers", Numbers{2, 3, 5, 6});
    const auto twos = numbers.when([](int n) { return n % 2 == 0; }).map("twos", label("two:"));
    const auto threes = numbers.when([](int n) { return n % 3 == 0; }).map("threes", label("three:"));
    const auto rest = numbers.otherwise().map("rest", label("rest:"));
    twos.merge(threes).merge(rest).sink("keep", [&](const std::string& text) { seen.push_back(text); });
    CHECK(graph.run().items.ok == 4);
    CHECK_THAT(seen, Catch::UnorderedEquals<std::string>({"two:2", "three:3", "rest:5", "two:6", "three:6"}));
}

TEST_CASE("an ordered stage waits for its slow first item, and nothing piles up") {
    std::atomic<int> started = 0;
    int started_behind_first = 0;
    Numbers seen;
    const auto work = [&](int n) {
        ++started;
        if (n == 0 && eventually([&] { return started >= 4; }))
            started_behind_first = settled_value([&] { return started.load(); });
        return n;
    };
    Graph graph;
    graph.source("numbers", iota(0, 500))
        .map("work", work, {.concurrency = 4, .ordered = true, .blocking = true})
        .sink("keep", [&](int n) { seen.push_back(n); });
    graph.run();
    CHECK(started_behind_first == 4);
    CHECK(std::ranges::equal(seen, iota(0, 500)));
}

TEST_CASE("in an ordered stage, a failed or filtered item holds up nothing") {
    Numbers seen;
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    const auto keep = [](int n) { return n % 3 == 0 ? throw std::runtime_error("no") : n % 3 == 1; };
    graph.source("numbers", iota(0, 9)).filter("pick", keep, {.ordered = true}).sink("keep", [&](int n) {
        seen.push_back(n);
    });
    CHECK(graph.run().items.failed == 3);
    CHECK(seen == Numbers{1, 4, 7});
}

TEST_CASE("an empty source ends the run well") {
    Graph graph;
    graph.source("none", Numbers()).batch("group", {}).sink("never", [](const Numbers&) {
        throw std::logic_error("called");
    });
    const Report report = graph.run();
    CHECK(report.status == Status::ok);
    CHECK(report.items.read == 0);
}

TEST_CASE("a wrong graph is refused before it runs") {
    Graph graph;
    const auto numbers = graph.source("numbers", iota(0, 3));
    CHECK_THROWS_WITH(graph.run(), Catch::Contains("leads nowhere"));
    numbers.sink("drop", [](int) {}, {.concurrency = 0});
    CHECK_THROWS_WITH(graph.run(), Catch::Contains("at least 1"));

    Graph careless({.policy = FailurePolicy::partial});
    careless.source("numbers", iota(0, 3)).sink("drop", [](int) {});
    CHECK_THROWS_WITH(careless.run(), Catch::Contains("on_failure"));
}
