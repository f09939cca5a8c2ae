#include "limits/rig.hpp"
#include "support/effort.hpp"

#include <weirline/simple_work.hpp>

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;
using Visit = Service::Visit;

TEST_CASE("a transient error is retried, and a permanent one is not") {
    Rig rig;
    Service service([](const Visit& visit) {
        if (visit.item == 0) return Answer{1ms, Error{"wrong", "for good"}};
        return visit.item == 1 || visit.attempt < 3 ? Answer{1ms, unavailable()} : Answer{1ms};
    });
    rig.run(service, 3, {.retry = {.attempts = 4}});
    CHECK(rig.results == std::vector{2});
    REQUIRE(rig.failures.size() == 2);
    CHECK(rig.failures[0].attempts == 1);
    CHECK(rig.failures[1].attempts == 4);
    CHECK(service.visits.size() == 1 + 4 + 3);
}

TEST_CASE("waits are spread out below a bound that doubles up to max_backoff") {
    Rig rig;
    Service service([](const Visit&) { return Answer{0ms, unavailable()}; });
    rig.run(service, 60, {.retry = {.attempts = 5, .backoff = 1s, .max_backoff = 3s, .budget = 100}});
    std::map<int, Duration> last;
    std::map<std::size_t, std::vector<Duration>> waits;
    for (const Visit& visit : service.visits)
        waits[visit.attempt].push_back(visit.began - std::exchange(last[visit.item], visit.began));
    for (const auto& [attempt, bound] : {std::pair{2, 1000ms}, {3, 2000ms}, {4, 3000ms}, {5, 3000ms}}) {
        const auto [shortest, longest] = std::ranges::minmax(waits[attempt]);
        CHECK(shortest < bound / 4);
        CHECK((longest > bound * 3 / 4 && longest <= bound));
    }
}

TEST_CASE("in an outage the budget keeps calls near 1.2 an item") {
    Rig rig;
    Service service([](const Visit&) { return Answer{5ms, unavailable()}; });
    CHECK(rig.run(service, 5000, {.retry = {.attempts = 5}}).items.failed == 5000);
    const std::size_t floor = 100 + 10 * (rig.clock->elapsed() / 1s);
    CHECK(service.visits.size() > 5500);
    CHECK(service.visits.size() <= 6000 + floor);
    CHECK(std::ranges::any_of(rig.failures, [](const Failure& failure) {
        return failure.error.message.ends_with("the retry budget is spent");
    }));
}

TEST_CASE("items that back off free their slots, up to the retry queue's bound") {
    Rig rig;
    Service service([](const Visit& visit) {
        return visit.attempt == 1 ? Answer{0ms, unavailable()} : Answer{};
    });
    rig.run(service, 50, {.concurrency = 2, .retry = {.attempts = 2, .backoff = 1min, .queue = 5}});
    CHECK(std::ranges::count(service.visits, 0s, &Visit::began) == 2 + 5);
    CHECK(rig.results.size() == 50);
}

TEST_CASE("an ordered stage's first item is retried while later ones fill every slot") {
    Rig rig;
    Service service([](const Visit& visit) {
        return visit.item == 0 && visit.attempt < 3 ? Answer{50ms, unavailable()} : Answer{1ms};
    });
    rig.run(service, 100, {.concurrency = 4, .ordered = true, .retry = {.attempts = 3}});
    CHECK(rig.results.size() == 100);
    CHECK(std::ranges::is_sorted(rig.results));
}

TEST_CASE("a Retry-After pauses every stage on the limit") {
    Rig rig;
    const Limit api({.concurrency = 4});
    Service service([](const Visit& visit) {
        return visit.item == 10 && visit.attempt == 1 ? Answer{5ms, unavailable(7s)} : Answer{10ms};
    });
    const StageOptions options{.retry = {.attempts = 2, .budget = 0}, .limits = {api}};
    rig.collect(service.after(rig.numbers(100), "one", options));
    rig.collect(service.after(rig.numbers(100, 100), "two", options), "other");
    CHECK(rig.run().items.ok == 200);
    const Duration told = std::ranges::find(service.visits, 10, &Visit::item)->began + 5ms;
    CHECK(std::ranges::none_of(
        service.visits, [&](const Visit& visit) { return visit.began > told && visit.began < told + 7s; }));
}

TEST_CASE("a wait that would pass the deadline or retry.within fails the items now, without more calls") {
    const bool has_deadline = GENERATE(true, false);
    Rig rig({.policy = FailurePolicy::partial, .deadline = has_deadline ? 5s : forever});
    // Each wait passes one of the two limits alone.
    const Duration wait = has_deadline ? Duration(10s) : Duration(24h);
    Service service([wait](const Visit& visit) {
        return visit.item == 0 ? Answer{1ms, unavailable(wait)} : Answer{1ms};
    });
    CHECK(rig.run(service, 10, {.concurrency = 1, .retry = {.attempts = 3}}).items.failed == 10);
    CHECK(rig.clock->elapsed() == 1ms);
    CHECK(service.visits.size() == 1);
    CHECK_THAT(rig.failures.at(0).error.message, Contains(has_deadline ? "deadline" : "retry.within"));
}

TEST_CASE("endless short waits grow, and end at retry.within") {
    Rig rig;
    Service service([](const Visit&) { return Answer{1ms, unavailable(10ms)}; });
    CHECK(rig.run(service, 5000, {.concurrency = 4, .retry = {.attempts = 3}}).items.failed == 5000);
    CHECK(rig.clock->elapsed() < 11min);
    CHECK(service.visits.size() < 4 * 200);
}

TEST_CASE("a call that times out is tried again") {
    Rig rig;
    Service service([](const Visit& visit) { return Answer{visit.attempt == 1 ? 1h : 0h}; });
    CHECK(rig.run(service, 1, {.timeout = 2s, .retry = {.attempts = 2}}).items.ok == 1);
    CHECK(rig.clock->elapsed() <= 2200ms);
}

TEST_CASE("a retried body gets its item whole, though it moved from it") {
    Rig rig;
    int calls = 0;
    std::string seen;
    rig.graph.source("text", std::vector<std::string>{std::string(100, 'x')})
        .sink("flaky",
              [&](std::string text) {
                  seen = std::move(text);
                  if (++calls == 1) throw StageError(unavailable());
              },
              {.retry = {.attempts = 2}});
    CHECK(rig.run().items.ok == 1);
    CHECK(seen.size() == 100);
}

TEST_CASE("a breaker waits out an outage, and fails no item") {
    Rig rig;
    const std::size_t attempts = GENERATE(1, 2, 5);
    const std::size_t concurrency = GENERATE(take(usual_or_sanitized(3, 1), values({16, 1, 200})));
    const auto is_down = [](const Visit& visit) { return visit.began >= 100ms && visit.began < 3100ms; };
    Service service([&](const Visit& visit) {
        return is_down(visit) ? Answer{5ms, unavailable()} : Answer{20ms};
    });
    const Limit api({.breaker = Breaker{.after = 20, .pause = 500ms}});
    const Report report = rig.run(
        service, 3000, {.concurrency = concurrency, .retry = {.attempts = attempts}, .limits = {api}});
    CHECK(report.items.ok == 3000);
    CHECK(static_cast<std::size_t>(std::ranges::count_if(service.visits, is_down)) <= concurrency + 20 + 6);
}

TEST_CASE("a breaker gives up on an outage that lasts") {
    Rig rig;
    Service service([](const Visit&) { return Answer{5ms, unavailable()}; });
    const Limit api({.name = "api", .breaker = Breaker{.after = 5, .pause = 1s, .give_up = 30s}});
    CHECK(rig.run(service, 1000, {.retry = {.attempts = 3}, .limits = {api}}).items.failed == 1000);
    CHECK(service.visits.size() < 60);
    CHECK((rig.clock->elapsed() >= 30s && rig.clock->elapsed() < 32s));
    CHECK_THAT(rig.failures.back().error.message, Contains("\"api\" gave up after 30s"));
}

TEST_CASE("items that always fail do not keep a healthy service's breaker open") {
    Rig rig;
    Service service([](const Visit& visit) {
        return visit.item < 10 ? Answer{5ms, unavailable()} : Answer{5ms};
    });
    const Limit api({.breaker = Breaker{.after = 3, .pause = 1s}});
    CHECK(rig.run(service, 200, {.concurrency = 4, .retry = {.attempts = 3}, .limits = {api}}).items.ok ==
          190);
    CHECK(rig.clock->elapsed() < 20s);
}

TEST_CASE("a retry that is due waits for a free slot") {
    Service service([](const Visit& visit) {
        return visit.item % 4 != 3 && visit.attempt == 1 ? Answer{0ms, unavailable()} : Answer{1s};
    });
    CHECK(Rig().run(service, 200, {.concurrency = 2, .retry = {.attempts = 2, .queue = 2}}).items.ok == 200);
    CHECK(service.calls.peak() == 2);
}

TEST_CASE("a lowered cap holds for the retries that have kept their slots") {
    Rig rig;
    std::optional<Run> run;
    Service service([&](const Visit& visit) {
        if (visit.calls == 4) run->set_concurrency("call", 1);
        return visit.attempt == 1 ? Answer{1ms, unavailable(1s)} : Answer{1min};
    });
    const Retry retry{.attempts = 2, .within = 1h};
    rig.collect(service.after(rig.numbers(4), "call", {.concurrency = 4, .ordered = true, .retry = retry}));
    CHECK(run.emplace(rig.graph.plan()).drive().items.ok == 4);
    // The oldest item may always call, or the others would wait for it for ever.
    for (const Visit& visit : service.visits) CHECK((visit.attempt == 1 || visit.calls <= 2));
}

TEST_CASE("a retry after a Retry-After spends no budget") {
    Service service([](const Visit& visit) {
        return visit.attempt == 1 ? Answer{0ms, unavailable(1ms)} : Answer{};
    });
    CHECK(Rig().run(service, 500, {.retry = {.attempts = 2, .backoff = 1ms}}).items.ok == 500);
}

TEST_CASE("a call that may have taken effect is not repeated") {
    Service service([](const Visit&) { return Answer{1ms, unavailable(), false}; });
    CHECK(Rig().run(service, 3, {.retry = {.attempts = 5}}).items.failed == 3);
    CHECK(service.visits.size() == 3);
}

TEST_CASE("a page that arrives just as its call times out is neither skipped nor repeated") {
    Rig rig;
    bool has_timed_out = false;
    const auto give_page = [&](Call& call) {
        const std::string& point = call.tracking().resume_point();
        const int page = point.empty() ? 0 : std::stoi(point);
        if (page == 4) return Step::done;
        if (page == 2 && !std::exchange(has_timed_out, true)) {
            rig.clock->advance(2s);
            has_timed_out = eventually([&] { return call.stop_token().stop_requested(); });
        }
        call.tracking().mark_resume_point(std::to_string(page + 1));
        call.emit(int(page));
        return Step::more;
    };
    rig.collect(rig.numbers(1).then<int>({.name = "pages",
                                          .shape = Shape::one_to_many,
                                          .execution = Execution::blocking,
                                          .options = {.timeout = 1s, .retry = {.attempts = 2}},
                                          .make_work = stateless_work(give_page)}));
    CHECK(rig.run().stages.at(1).retries == 1);
    CHECK(rig.results == std::vector{0, 1, 2, 3});
}
