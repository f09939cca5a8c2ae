#include "limits/rig.hpp"
#include "support/effort.hpp"

#include <catch2/catch.hpp>

#include <future>
#include <set>

using namespace weirline;
using namespace weirline::testing;
using Visit = Service::Visit;

TEST_CASE("two stages that share a limit stay within it, and use all of it") {
    Rig rig;
    Service service(10ms);
    const StageOptions options{.buffer = 1, .limits = {Limit({.concurrency = 4})}};
    rig.collect(service.after(service.after(rig.numbers(200), "one", options), "two", options));
    CHECK(rig.run().items.ok == 200);
    CHECK(service.calls.peak() == 4);
    CHECK(rig.clock->elapsed() < 1050ms);
}

TEST_CASE("a call holds no permit while it waits for another") {
    Rig rig;
    const Limit slots({.concurrency = 1});
    Service paced;
    Service free(1ms);
    rig.collect(paced.after(rig.numbers(3), "paced", {.limits = {slots, Limit({.rate = Rate{1, 1min}})}}));
    rig.collect(free.after(rig.numbers(100, 10), "free", {.limits = {slots}}), "other");
    rig.run();
    CHECK(free.visits.back().began < 200ms);
    CHECK(paced.visits.back().began >= 2min);
}

TEST_CASE("runs on several threads share a limit") {
    const Limit limit({.concurrency = 3});
    Overlap calls;
    const auto run = [&] {
        Graph graph;
        graph.source("numbers", std::views::iota(0, 100))
            .sink("call",
                  [&](int) {
                      calls.enter();
                      std::this_thread::sleep_for(100us);
                      calls.leave();
                  },
                  {.concurrency = 8, .blocking = true, .limits = {limit}});
        return graph.run().items.ok;
    };
    auto other = std::async(std::launch::async, run);
    CHECK(run() + other.get() == 200);
    CHECK(calls.peak() <= 3);
    CHECK(limit.calls() == 0);
}

TEST_CASE("a key that hangs does not hold up the others") {
    Rig rig;
    Service service([](const Visit& visit) { return Answer{visit.item % 10 == 0 ? 60'000ms : 10ms}; });
    const Limit polite =
        Limit({.concurrency = 2}).per<int>([](int item) { return std::to_string(item % 10); });
    rig.run(service, 300, {.limits = {polite}});
    CHECK(std::ranges::none_of(service.visits,
                               [](const Visit& visit) { return visit.item % 10 != 0 && visit.began > 1s; }));
    CHECK(rig.clock->elapsed() >= 15min);
}

TEST_CASE("the state of idle keys is dropped") {
    Rig rig;
    const Limit polite =
        Limit({.concurrency = 1, .rate = Rate{100}}).per<int>([](int item) { return std::to_string(item); });
    std::size_t most_keys = 0;
    constexpr int hosts = usual_or_sanitized(1'000'000, 10'000);
    rig.numbers(hosts).sink("call",
                            [&](int item) {
                                rig.clock->advance(1ms);
                                if (item % 100 == 0) most_keys = std::max(most_keys, polite.keys());
                            },
                            {.limits = {polite}});
    CHECK(rig.run().items.ok == hosts);
    CHECK((most_keys > 0 && most_keys < 1000));
}

TEST_CASE("interactive work goes first, and bulk work is not starved") {
    Rig rig;
    const Limit limit = GENERATE(Limit({.concurrency = 1}), Limit({.rate = Rate{100}}));
    Service service(10ms);
    rig.collect(service.after(rig.numbers(200), "bulk", {.limits = {limit}}));
    rig.collect(service.after(rig.numbers(200, 1000), "urgent",
                              {.limits = {limit}, .priority = Priority::interactive}),
                "other");
    rig.run();
    const auto bulk = std::count_if(service.visits.begin() + 1, service.visits.begin() + 201,
                                    [](const Visit& visit) { return visit.item < 1000; });
    CHECK((bulk >= 35 && bulk <= 45));
}

TEST_CASE("an automatic cap finds what a service can take") {
    Rig rig;
    const std::size_t capacity = GENERATE(6, 24, usual_or_sanitized(150, 12));
    std::multiset<Duration> ends;
    std::size_t refused = 0;
    Service service([&](const Visit& visit) {
        ends.erase(ends.begin(), ends.upper_bound(visit.began));
        if (ends.size() == capacity) return ++refused, Answer{1ms, unavailable()};
        const Duration latency = 45ms + 10us * (visit.item * 7919 % 1000);
        ends.insert(visit.began + latency);
        return Answer{latency};
    });
    const int count = static_cast<int>(200 * capacity);
    rig.run(service, count, {.concurrency = automatic, .retry = {.attempts = 10}});
    CHECK(rig.failures.empty());
    CHECK(rig.clock->elapsed() < 10s / 0.85);
    CHECK(refused < service.visits.size() / 20);
}

TEST_CASE("an automatic cap stops growing where a service only queues") {
    Rig rig;
    Service service(
        [](const Visit& visit) { return Answer{50ms * std::max<int>(10, int(visit.calls)) / 10}; });
    const Report report = rig.run(service, 5000, {.concurrency = automatic});
    CHECK(report.stage("call").concurrency.limit < 40);
    CHECK(rig.clock->elapsed() < 25s / 0.85);
}

TEST_CASE("unbounded is obeyed, and pointed out") {
    Rig rig;
    Service service(1s);
    const Report report = rig.run(service, 3000, {.concurrency = unbounded});
    CHECK(service.calls.peak() == 3000);
    CHECK(report.stage("call").warnings == std::vector<std::string>{"its concurrency is unbounded"});
}
