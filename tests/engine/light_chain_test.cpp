#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <set>

// These chains are long-running and do next to nothing, so that the engine moves their items in blocks.
namespace weirline::testing {

TEST_CASE("a light chain counts each drop, failure and slow item once, and keeps its order") {
    constexpr long items = usual_or_sanitized(600'000, 30'000);
    constexpr long round = items / 60;
    const bool is_ordered = GENERATE(false, true);
    const long slow_stage = GENERATE(0, 1, 2, 3);
    const auto dawdle = [&](long stage, long n) {
        if (stage == slow_stage && (n + 2) % (10 * round) == 0) std::this_thread::sleep_for(8ms);
    };
    std::set<std::uint64_t> failed;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure =
                     [&](Failure& failure) {
                         if (*failure.input.as<std::unique_ptr<long>>() == static_cast<long>(failure.item))
                             failed.insert(failure.item);
                     },
                 .ordered = is_ordered});
    long next = 0;
    long sum = 0;
    long last = -1;
    long out_of_order = 0;
    graph
        .generate("numbers",
                  [&] {
                      dawdle(0, next);
                      return next < items ? std::optional(std::make_unique<long>(next++)) : std::nullopt;
                  })
        .filter("even",
                [&](const std::unique_ptr<long>& n) {
                    dawdle(1, *n);
                    return *n % 2 == 0;
                })
        .map("check",
             [&](const std::unique_ptr<long>& n) {
                 dawdle(2, *n);
                 if (*n % round == 0) throw std::runtime_error("round");
                 return *n;
             })
        .sink("sum", [&](long n) {
            dawdle(3, n);
            sum += n;
            out_of_order += n < std::exchange(last, n) ? 1 : 0;
        });
    const Report report = graph.run();
    CHECK(sum == items / 2 * (items / 2 - 1) - round * (60 * 59 / 2));
    CHECK(failed.size() == 60);
    CHECK((!is_ordered || out_of_order == 0));
    CHECK(report.items.ok == items - 60);
    CHECK(report.stage("numbers").out == items);
    CHECK(report.stage("even").in == items);
    CHECK(report.stage("even").dropped == items / 2);
    CHECK(report.stage("check").in == items / 2);
    CHECK(report.stage("check").out == items / 2 - 60);
    CHECK(report.stage("sum").out == items / 2 - 60);
}

TEST_CASE("in a light chain, later items pass one that is stuck, and a sink's cap still holds") {
    constexpr long stuck = usual_or_sanitized(500'000, 50'000);
    std::atomic<long> sunk = 0;
    bool were_passed = false;
    Overlap sinking;
    Graph graph({.threads = 2});
    graph.source("numbers", std::views::iota(0L, 2 * stuck))
        .map("stick",
             [&](long n) {
                 if (n == stuck) were_passed = eventually([&] { return sunk == 2 * stuck - 1; });
                 return n;
             })
        .sink("count", [&](long) {
            sinking.enter();
            ++sunk;
            sinking.leave();
        });
    if (core_count() < 2) {
        WARN("skipped: there is one core");
        return;
    }
    CHECK(graph.run().items.ok == 2 * stuck);
    CHECK(were_passed);
    CHECK(sinking.peak() == 1);
}

TEST_CASE("a light chain without end stops when it is cancelled, with every item accounted for") {
    const long at = usual_or_sanitized(100'000, 10'000) + GENERATE(0, 1, 7'777);
    std::stop_source stop;
    std::uint64_t sunk = 0;
    Graph graph;
    graph.source("numbers", std::views::iota(0L))
        .map("cancel",
             [&](long n) {
                 if (n == at) stop.request_stop();
                 return n;
             })
        .sink("count", [&](long) { ++sunk; });
    const Report report = graph.run(stop.get_token());
    CHECK(report.status == Status::interrupted);
    CHECK(report.items.pending >= 1);
    CHECK(report.items.pending <= 2 * 64 + core_count() + 2);
    CHECK(report.items.ok <= sunk);
    CHECK(report.items.ok + 1 >= sunk);
}

}  // namespace weirline::testing
