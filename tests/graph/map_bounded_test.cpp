#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <latch>
#include <sstream>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;
using std::views::iota;

namespace {

int unchanged(int n) { return n; }
int unless_tenth(int n) { return n % 10 == 9 ? throw std::domain_error("tenth") : n; }

}  // namespace

TEST_CASE("map_bounded reaches its cap, and gives results in input order") {
    Overlap calls;
    std::latch all_in(200);
    const auto call = [&](int n) {
        calls.enter();
        if (n < 200) all_in.arrive_and_wait();
        calls.leave();
        return std::make_unique<int>(unless_tenth(n));
    };
    const auto results = map_bounded(iota(0, 1000), call, {.concurrency = 200, .blocking = true});
    CHECK(calls.peak() == 200);
    REQUIRE(results.size() == 1000);
    CHECK(std::ranges::all_of(
        iota(0, 1000), [&](int n) { return n % 10 == 9 ? !results[n].ok() : *results[n].value() == n; }));
    CHECK_THROWS_AS(results[9].value(), std::domain_error);
}

TEST_CASE("map_bounded takes empty input, input that all fails, and a body with no result") {
    CHECK(map_bounded(std::vector<int>(), unchanged).empty());
    CHECK(map_bounded(std::vector{9, 19}, unless_tenth).at(1).error().message == "tenth");
    CHECK(map_bounded(std::vector{1}, [](int) {}).at(0).ok());
    std::istringstream unsized("4 5 6");
    CHECK(map_all(std::views::istream<int>(unsized), unchanged) == std::vector{4, 5, 6});
}

TEST_CASE("map_bounded refuses a cap of 0 and too long an input") {
    CHECK_THROWS_AS(map_bounded(iota(0, 3), unchanged, {.concurrency = 0}), std::invalid_argument);
    CHECK_THROWS_AS(map_stream(iota(0, 3), unchanged, {.concurrency = 0}), std::invalid_argument);
    CHECK_THROWS_AS(map_bounded(iota(0, 11), unchanged, {.max_results = 10}), std::length_error);
    CHECK_THROWS_AS(map_bounded(iota(0), unchanged, {.max_results = 10}), std::length_error);
    CHECK(map_all(iota(0) | std::views::take_while([](int n) { return n < 10; }), unchanged,
                  {.max_results = 10})
              .size() == 10);
}

TEST_CASE("map_bounded retries and paces on the clock that it is given") {
    const auto clock = std::make_shared<ManualClock>();
    std::atomic<int> calls = 0;
    const auto flaky = [&](int n) {
        return calls++ == 0 ? throw StageError("busy", "later", Severity::transient) : n;
    };
    CHECK(map_all(iota(0, 3), flaky, {.rate = Rate{1}, .retry = {.attempts = 2}, .clock = clock}) ==
          std::vector{0, 1, 2});
    CHECK(clock->elapsed() == 3s);
}

TEST_CASE("after a deadline or a cancellation every input still has a result") {
    const auto results =
        map_bounded(iota(0, 1000), unchanged,
                    {.rate = Rate{1}, .deadline = 2500ms, .clock = std::make_shared<ManualClock>()});
    REQUIRE(results.size() == 1000);
    CHECK(results[2].value() == 2);
    CHECK(results[3].error().kind == "deadline");
    CHECK(results[999].error().kind == "deadline");

    std::stop_source stop;
    const auto cancel = [&](int) { stop.request_stop(); };
    CHECK(map_bounded(iota(0, 1000), cancel, {}, stop.get_token()).at(999).error().kind == "cancelled");
    CHECK_THROWS_AS(map_bounded(iota(0), unchanged, {}, stop.get_token()), RunError);
}

TEST_CASE("map_all lets every item finish, and then throws with every failure") {
    std::atomic<int> calls = 0;
    try {
        map_all(iota(0, 500), [&](int n) { return ++calls, unless_tenth(n); });
        FAIL("nothing was thrown");
    } catch (const MapError& error) {
        CHECK(error.failures().size() == 50);
        CHECK(error.failures().back().index == 499);
        CHECK_THAT(error.what(), Contains("50 of 500 items failed; item 9: tenth"));
    }
    CHECK(calls == 500);
}

TEST_CASE("map_stream stays a bounded way ahead on endless input, behind a slow item too") {
    std::atomic<int> read = 0;
    std::latch release(1);
    const auto counted = iota(0) | std::views::transform([&](int n) { return ++read, n; });
    const auto first_is_slow = [&](int n) {
        if (n == 0) release.wait();
        return unless_tenth(n);
    };
    auto stream = map_stream(counted, first_is_slow, {.concurrency = 4, .buffer = 6, .blocking = true});
    CHECK(settled_value([&] { return read.load(); }) <= 10);
    release.count_down();
    int expected = 0;
    for (const Result<int>& result : stream | std::views::take(300)) {
        CHECK((expected % 10 == 9 ? !result.ok() : result.value() == expected));
        ++expected;
    }
    CHECK(settled_value([&] { return read.load(); }) <= 310);
}

TEST_CASE("an input that throws is not taken for one that has ended") {
    const auto broken = iota(0, 100) | std::views::transform(unless_tenth);
    CHECK_THROWS_WITH(map_bounded(broken, unchanged), Contains("tenth"));
    auto stream = map_stream(broken, unchanged);
    CHECK_THROWS_WITH(std::ranges::distance(stream), Contains("tenth"));
}
