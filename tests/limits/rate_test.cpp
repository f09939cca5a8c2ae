#include "limits/rig.hpp"

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;

TEST_CASE("a rate paces calls evenly, and takes the ideal time") {
    Rig rig;
    Service service(75ms);
    rig.run(service, 1000, {.concurrency = 64, .rate = Rate{50}});
    CHECK(service.densest(2) == 20ms);
    CHECK(rig.clock->elapsed() == 999 * 20ms + 75ms);
}

TEST_CASE("a burst starts at once, and the rest at the rate") {
    Rig rig;
    Service service;
    rig.run(service, 15, {.rate = Rate{10, 1s, 5}});
    CHECK(service.visits[4].began == 0s);
    CHECK(service.visits[5].began == 100ms);
    CHECK(service.visits[14].began == 1s);
}

TEST_CASE("a call owes its cost after it starts, so one above the burst passes") {
    Rig rig;
    Service service;
    const Limit tokens = Limit({.rate = Rate{100}}).cost<int>([](int item) { return item == 1 ? 500 : 10; });
    rig.run(service, 3, {.limits = {tokens}});
    CHECK(service.visits[1].began == 100ms);
    CHECK(service.visits[2].began == 5100ms);
}

TEST_CASE("a stalled sink causes neither a burst nor a timeout before it") {
    Rig rig;
    Service paced(10ms);
    Service stalling([](const Service::Visit& visit) { return Answer{visit.item == 20 ? 3s : 0s}; });
    const auto called = paced.after(rig.numbers(200), "paced", {.rate = Rate{50}, .timeout = 1s});
    rig.collect(stalling.after(called, "stalling", {.concurrency = 1, .buffer = 2}));
    CHECK(rig.run().items.ok == 200);
    CHECK(rig.clock->elapsed() > 6s);
    CHECK(paced.densest(2) == 20ms);
}

TEST_CASE("retries are paced too") {
    Rig rig;
    Service service([](const Service::Visit& visit) {
        return visit.attempt == 1 ? Answer{1ms, unavailable()} : Answer{1ms};
    });
    CHECK(rig.run(service, 50, {.rate = Rate{10}, .retry = {.attempts = 2}}).stage("call").retries == 50);
    CHECK(service.densest(2) == 100ms);
}

TEST_CASE("a source can have a rate") {
    Rig rig;
    Service service;
    rig.collect(
        service.after(rig.graph.source("paced", std::views::iota(0, 20), {.rate = Rate{4}}), "call", {}));
    CHECK(rig.run().items.ok == 20);
    CHECK(service.densest(2) == 250ms);
}

TEST_CASE("a late timer is made up for, by half an interval at most") {
    const auto [late, third] = GENERATE(table<Duration, Duration>({{30ms, 200ms}, {90ms, 240ms}}));
    Rig rig;
    Service service(50ms);
    service.after(rig.numbers(3), "call", {.concurrency = 4, .rate = Rate{10}})
        .sink("stall", [&rig, late = late](int item) {
            if (item == 0) rig.clock->advance(50ms + late);
        });
    rig.run();
    CHECK(service.visits.at(2).began == third);
}
