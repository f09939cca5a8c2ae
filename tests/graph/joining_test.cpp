// An order for each key, and gathering the parts of an item.

#include "stress/dice.hpp"
#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <numeric>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;
using std::views::iota;

namespace {

using Numbers = std::vector<int>;

Numbers numbers_below(int count) {
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

}  // namespace

TEST_CASE("one key's items are applied in order through retries, below a stage that mixes them") {
    constexpr int accounts = 7;
    std::array<Numbers, accounts> applied;
    std::array<bool, 2000> has_failed{};
    Graph graph({.clock = std::make_shared<ManualClock>()});
    graph.source("events", iota(0, 2000))
        .map("parse", [](int event) { return event; }, {.concurrency = 8, .blocking = true})
        .sink("apply",
              [&](int event) {
                  if (event % 11 == 0 && !std::exchange(has_failed.at(event), true))
                      throw StageError("db", "busy", Severity::transient);
                  applied.at(event % accounts).push_back(event);
              },
              {.concurrency = 4,
               .ordered = GENERATE(false, true),
               .blocking = true,
               .retry = {.attempts = 3, .budget = 1},
               .order_by = key_of<int>([](int event) { return event % accounts; })});
    CHECK(graph.run().items.ok == 2000);
    for (const Numbers& events : applied) CHECK(std::ranges::is_sorted(events));
}

TEST_CASE("other keys pass one whose call is slow") {
    std::atomic<int> others = 0;
    Numbers slow;
    Graph graph;
    graph.source("events", iota(0, 40))
        .sink("apply",
              [&](int event) {
                  if (event >= 3) return void(++others);
                  eventually([&] { return others == 37; });
                  slow.push_back(others == 37 ? event : -1);
              },
              {.concurrency = 2, .blocking = true, .order_by = key_of<int>([](int event) {
                                                       return event < 3 ? "slow" : "other";
                                                   })});
    graph.run();
    CHECK(slow == Numbers{0, 1, 2});
}

TEST_CASE("gather joins each input's parts in order, also where some or all were dropped") {
    std::vector<Numbers> wholes;
    Graph graph;
    graph.source("counts", iota(0, 60))
        .flat_map("split", numbers_below)
        .filter("odd", [](int n) { return n % 2 == 1; }, {.concurrency = 8, .blocking = true})
        .gather("join", "split", {.buffer = 1, .ordered = true})
        .sink("keep", [&](Numbers parts) { wholes.push_back(std::move(parts)); });
    const Report report = graph.run();
    CHECK(report.items.ok == 60);
    REQUIRE(wholes.size() == 60);
    for (int count = 0; count < 60; ++count) {
        Numbers odd = numbers_below(count);
        std::erase_if(odd, [](int n) { return n % 2 == 0; });
        CHECK(wholes[count] == odd);
    }
}

TEST_CASE("a failed part fails its whole once, as an input of the stage that split it") {
    std::vector<std::string> failures;
    Numbers sums;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure =
                     [&](Failure& failure) {
                         failures.push_back(failure.stage + " " + std::to_string(failure.input.as<int>()) +
                                            " " + failure.error.message);
                     },
                 .ordered = true});
    graph.source("counts", Numbers{2, 6, 3})
        .flat_map("split", numbers_below)
        .map("check", [](int n) { return n < 4 ? n : throw std::runtime_error("too high"); })
        .gather<int>("join", "split",
                     [](int whole, const Numbers& parts) {
                         return 100 * whole + std::reduce(parts.begin(), parts.end());
                     })
        .sink("keep", [&](int sum) { sums.push_back(sum); });
    CHECK(graph.run().items.failed == 1);
    CHECK(sums == Numbers{201, 303});
    CHECK(failures == std::vector<std::string>{"split 6 a part failed in stage \"check\": too high"});
}

TEST_CASE("gathers nest, and take parts from branches that merge") {
    std::vector<std::vector<Numbers>> wholes;
    Graph graph;
    const auto cells =
        graph.source("one", Numbers{3}).flat_map("rows", numbers_below).flat_map("cells", numbers_below);
    cells.map("plus", [](int n) { return n + 10; })
        .merge(cells.map("minus", [](int n) { return n - 10; }))
        .gather("row", "cells")
        .gather("table", "rows")
        .sink("keep", [&](std::vector<Numbers> table) { wholes.push_back(std::move(table)); });
    graph.run();
    CHECK(wholes == std::vector<std::vector<Numbers>>{{{}, {10, -10}, {10, -10, 11, -9}}});
}

TEST_CASE("gathered parts stay near the memory budget, and a whole that passes half of it fails alone") {
    std::vector<std::string> kinds;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& failure) { kinds.push_back(failure.error.kind); },
                 .memory = mebibytes(1),
                 .ordered = GENERATE(false, true)});
    graph.source("ids", iota(0, 40))
        .flat_map("split", [](int id) { return iota(0, id == 7 ? 500 : 40); },
                  {.concurrency = 16, .blocking = true})
        .map("load", [](int) { return std::string(10'000, 'x'); },
             {.buffer = 4, .footprint = {Bytes{10'000}}})
        .gather("join", "split", {.buffer = 1})
        .sink("drop", [](const std::vector<std::string>&) {}, {.buffer = 1});
    const Report report = graph.run();
    CHECK(report.items.ok == 39);
    CHECK(kinds == std::vector<std::string>{"too_large"});
    CHECK(report.memory.peak < mebibytes(2).count);
}

TEST_CASE("a gather that could not find all its parts is refused") {
    Graph graph;
    const auto ids = graph.source("ids", iota(0, 2));
    const auto parts = ids.flat_map("split", numbers_below);
    const auto drop = [](const auto&) {};
    SECTION("a part is taken away") {
        parts.sink("aside", drop);
        parts.gather("join", "split").sink("end", drop);
        CHECK_THROWS_WITH(graph.run(), Contains("\"aside\" takes some of them away"));
    }
    SECTION("other items come in") {
        parts.merge(ids).gather("join", "split").sink("end", drop);
        CHECK_THROWS_WITH(graph.run(), Contains("also takes items that were not made by it"));
    }
    SECTION("the name is wrong") {
        parts.gather("join", "splt").sink("end", drop);
        CHECK_THROWS_WITH(graph.run(), Contains("not a stage above it") && Contains("\"split\""));
    }
}

TEST_CASE("a run that is cancelled with parts under way leaves their wholes pending") {
    for (int seed = 0; seed < usual_or_sanitized(100, 20); ++seed) {
        std::stop_source stop;
        std::atomic<int> parts = 0;
        std::uint64_t wholes = 0;
        Graph graph({.ordered = seed % 2 == 0});
        graph.source("ids", iota(0))
            .flat_map("split", [](int id) { return iota(0, id % 9); })
            .map("count", [&](int n) { return ++parts > seed * 7 && stop.request_stop() ? n : n + 1; })
            .gather("join", "split")
            .sink("end", [&](const Numbers&) { ++wholes; });
        const Report report = graph.run(stop.get_token());
        CHECK(report.status == Status::interrupted);
        CHECK(report.items.ok == wholes);
    }
}

TEST_CASE("map_unordered gives each result as it is ready, with its input's place") {
    std::atomic<int> taken = 0;
    const auto body = [&](int n) {
        if (n == 0) eventually([&] { return taken == 99; });
        return n == 5 ? throw std::runtime_error("five") : n;
    };
    Numbers places;
    for (const auto& [index, result] :
         map_unordered(iota(0, 100), body, {.concurrency = 2, .buffer = 2, .blocking = true})) {
        CHECK((index == 5 ? !result.ok() : result.value() == static_cast<int>(index)));
        places.push_back(static_cast<int>(index));
        ++taken;
    }
    CHECK(places.back() == 0);
    CHECK(std::ranges::is_permutation(places, numbers_below(100)));
}

TEST_CASE("with fail_fast the first failure cancels the rest of a fan-out") {
    const auto body = [](int n) { return n == 3 ? throw std::runtime_error("three") : n; };
    const MapOptions options{.concurrency = 1, .fail_fast = true};
    const auto results = map_bounded(iota(0, 10'000), body, options);
    CHECK(results.at(3).error().message == "three");
    CHECK(results.back().error().kind == "cancelled");
    CHECK_THROWS_WITH(map_all(iota(0, 10'000), body, options), "1 of 10000 items failed; item 3: three");
    CHECK_THROWS_WITH(for_each_bounded(
                          iota(0), [&](int n) { body(n); }, options),
                      Contains("item 3: three"));
    CHECK(std::ranges::count_if(map_unordered(iota(0), body, options), [](const auto& one) {
              return !one.result.ok() && one.result.error().kind == "exception";
          }) == 1);
}

TEST_CASE("for_each_bounded keeps no results, and reports every failure's count") {
    Overlap calls;
    CHECK(for_each_bounded(iota(0, 16),
                           [&](int) {
                               calls.enter();
                               eventually([&] { return calls.peak() == 16; });
                           },
                           {.blocking = true}) == 16);
    CHECK(calls.peak() == 16);
    try {
        for_each_bounded(iota(0, 3000), [](int n) {
            return n % 2 == 0 ? std::optional(Error{"odd", "no"}) : std::nullopt;
        });
        FAIL("it has not thrown");
    } catch (const MapError& error) {
        CHECK(error.count() == 1500);
        CHECK(error.failures().size() == 1000);
    }
}
