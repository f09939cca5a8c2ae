#include "limits/rig.hpp"

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;
using Visit = Service::Visit;

namespace {

Answer fails_one_in_ten(const Visit& visit) {
    return visit.item % 10 == 9 ? Answer{1ms, Error{"wrong", "for good"}} : Answer{1ms};
}

}  // namespace

TEST_CASE("a deadline reaches items wherever they wait") {
    Rig rig({.policy = FailurePolicy::partial, .deadline = 5s});
    const Limit limit({.concurrency = 3});
    Service service([](const Visit& visit) {
        if (visit.item < 5) return Answer{1ms};
        return visit.item < 8 ? Answer{1ms, unavailable()} : Answer{1h};
    });
    const Report report = rig.run(
        service, 1000, {.retry = {.attempts = 2, .backoff = 5min, .max_backoff = 5min}, .limits = {limit}});
    CHECK(report.status == Status::deadline);
    CHECK(rig.clock->elapsed() == 5s);
    CHECK(report.items.ok == 5);
    CHECK(report.items.pending == report.items.read - 5);
    CHECK_FALSE(report.published);
    CHECK(limit.calls() + service.calls.now() == 0);
}

TEST_CASE("all-or-nothing runs to the end, and then fails") {
    Rig rig({.policy = FailurePolicy::all_or_nothing});
    Service service(fails_one_in_ten);
    const Report report = rig.run(service, 200, {});
    CHECK(rig.failures.size() == 20);
    CHECK(report.items.ok == 180);
    CHECK(report.status == Status::failed);
    CHECK_FALSE(report.published);
}

TEST_CASE("abort_above ends a run at a count, or at a share of 100 inputs or more") {
    const auto run = [](AbortAbove most, int count) {
        Rig rig({.policy = FailurePolicy::partial, .abort_above = most});
        Service service(fails_one_in_ten);
        return rig.run(service, count, {.concurrency = 1});
    };
    CHECK(run({.count = 5}, 50).status == Status::partial);
    CHECK(run({.count = 5}, 1000).items.failed == 6);
    CHECK(run({.share = 0.05}, 99).status == Status::partial);
    CHECK(run({.share = 0.15}, 1000).status == Status::partial);
    const Report aborted = run({.share = 0.05}, 1000);
    CHECK(aborted.items.failed <= 10);
    CHECK_THAT(aborted.error.value_or(Error()).message, Contains("abort_above"));
}

// The stage's lock is free between its verdict and the run's end. Many runs meet that gap.
TEST_CASE("a stage starts no call after the failure that passes abort_above") {
    for (int run = 0; run < 100; ++run) {
        std::atomic<int> calls = 0;
        Graph graph(
            {.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}, .abort_above = {.count = 5}});
        const auto refuse = [&](int) {
            ++calls;
            std::this_thread::sleep_for(100us);  // After a slow call, any thread may start the next.
            throw std::runtime_error("refused");
        };
        graph.source("numbers", std::views::iota(0, 1000)).sink("refuse", refuse, {.concurrency = 1});
        REQUIRE_THROWS_WITH(graph.run(), Contains("abort_above"));
        REQUIRE(calls == 6);
    }
}
