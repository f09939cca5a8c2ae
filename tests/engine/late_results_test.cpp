// What becomes of a step whose token is stopped while it runs.

#include "limits/rig.hpp"

#include <weirline/simple_work.hpp>

#include <catch2/catch.hpp>

#include <thread>

using namespace weirline;
using namespace weirline::testing;

namespace {

using Words = std::vector<std::string>;

void outlast_timeout(Rig& rig, const std::stop_token& stop) {
    rig.clock->advance(2s);
    if (!eventually([&] { return stop.stop_requested(); })) throw std::logic_error("it never timed out");
}

template <class Function>
StagePlan timed_stage(Function step, Shape shape = Shape::one_to_one, Role role = Role::inner) {
    return {.name = "late",
            .role = role,
            .shape = shape,
            .execution = Execution::blocking,
            .options = {.concurrency = 1, .timeout = 1s},
            .make_work = stateless_work(std::move(step))};
}

}  // namespace

TEST_CASE("a result that comes as its call times out stands") {
    Rig rig;
    rig.collect(rig.numbers(3).then<int>(timed_stage([&](Call& call) {
        outlast_timeout(rig, call.stop_token());
        call.emit_value(std::move(call.input()), 0);
        return Step::done;
    })));
    CHECK(rig.run().items.ok == 3);
    CHECK(rig.results == std::vector{0, 1, 2});
}

TEST_CASE("a sink that returns after its timeout has done its work, and is not tried again") {
    Rig rig;
    int writes = 0;
    const auto write = [&](Call& call) {
        outlast_timeout(rig, call.stop_token());
        ++writes;
        return Step::done;
    };
    StagePlan sink = timed_stage(write, Shape::one_to_one, Role::sink);
    sink.options.retry.attempts = 3;
    rig.numbers(1).then<int>(sink);
    CHECK(rig.run().items.ok == 1);
    CHECK(writes == 1);
}

TEST_CASE("a sink that finishes as the run is cancelled has done its work") {
    std::stop_source cancel;
    const auto write = [&](Call& call) {
        cancel.request_stop();
        eventually([&] { return call.stop_token().stop_requested(); });
        return Step::done;
    };
    Rig rig;
    rig.numbers(1).then<int>(timed_stage(write, Shape::one_to_one, Role::sink));
    CHECK(rig.graph.run(cancel.get_token()).items.ok == 1);
}

TEST_CASE("an error after the timeout is a timeout, with the whole input") {
    Rig rig;
    rig.collect(rig.numbers(1, 7).then<int>(timed_stage([&](Call& call) -> Step {
        outlast_timeout(rig, call.stop_token());
        throw StageError("stopped", "it was cut short");
    })));
    rig.run();
    REQUIRE(rig.failures.size() == 1);
    CHECK(rig.failures[0].error.kind == "timeout");
    CHECK(rig.failures[0].input.as<int>() == 7);
}

TEST_CASE("a timeout does not hide a fatal error") {
    Rig rig;
    rig.collect(rig.numbers(1).then<int>(timed_stage([&](Call& call) -> Step {
        outlast_timeout(rig, call.stop_token());
        throw StageError("io", "the disk is full", Severity::fatal);
    })));
    CHECK_THROWS_WITH(rig.graph.run(), Catch::Contains("the disk is full"));
}

TEST_CASE("a page that comes as its call times out stands, and so does its resume point") {
    const Step after_page = GENERATE(Step::more, Step::again);
    Rig rig;
    const auto give_page = [&](Call& call) {
        if (!call.starting()) return Step::done;
        outlast_timeout(rig, call.stop_token());
        call.tracking().mark_resume_point("page 2");
        call.emit(1);
        return after_page;
    };
    rig.collect(rig.numbers(1).then<int>(timed_stage(give_page, Shape::one_to_many)));
    rig.run();
    CHECK(rig.results == std::vector{1});
    // The next page is a call of its own, with a timeout of its own.
    REQUIRE(rig.failures.size() == (after_page == Step::again ? 0 : 1));
    for (const Failure& failure : rig.failures) {
        CHECK(failure.error.kind == "timeout");
        CHECK(failure.emitted == 1);
        CHECK(failure.resume_point == "page 2");
    }
}

TEST_CASE("of a batch that is cut short, the results stand and the rest time out or stay pending") {
    const bool is_cancelled = GENERATE(false, true);
    std::stop_source cancel;
    Rig rig;
    const auto store_first = [&](Call& call) {
        if (is_cancelled) cancel.request_stop();
        outlast_timeout(rig, call.stop_token());
        call.fail_at(1, {"stopped", "it was cut short"});
        return Step::done;
    };
    StagePlan sink = timed_stage(store_first, Shape::batch, Role::sink);
    sink.batch = {.items = 2, .wait = 1h};
    rig.numbers(2).then<int>(sink);
    const Report report = Run(rig.graph.plan()).drive(cancel.get_token());
    CHECK(report.items.ok == 1);
    CHECK(report.items.pending == (is_cancelled ? 1 : 0));
    for (const Failure& failure : rig.failures) {
        CHECK(failure.error.kind == "timeout");
        CHECK(failure.input.as<int>() == 1);
    }
}

TEST_CASE("a typed body that was told to stop fails with its whole input, whatever it returns") {
    Rig rig;
    const auto words = rig.graph.source("words", Words{"whole"});
    const StageOptions timed{.blocking = true, .timeout = 1s};
    const auto keep = [&](const std::string&, const std::stop_token& stop) {
        outlast_timeout(rig, stop);
        return true;
    };
    const auto ignore = [](const auto&) {};
    SECTION("map") { words.map("late", keep, timed).sink("take", ignore); }
    SECTION("filter") { words.filter("late", keep, timed).sink("take", ignore); }
    SECTION("sink") {
        words.sink(
            "late", [&](const std::string& word, const std::stop_token& stop) { keep(word, stop); }, timed);
    }
    SECTION("map_batch") {
        const auto keep_all = [&](const Words& batch, const std::stop_token& stop) {
            return std::vector<Result<bool>>{keep(batch.front(), stop)};
        };
        words.map_batch("late", {.items = 1}, keep_all, timed).sink("take", ignore);
    }
    SECTION("map_async") {
        const auto answer = [&](const std::string& word, Reply<bool> reply, const std::stop_token& stop) {
            reply.send(keep(word, stop));
        };
        words.map_async<bool>("late", answer, {.timeout = 1s}).sink("take", ignore);
    }
    SECTION("a lazy range that ends early") {
        const auto parts = [&](const std::string& word, const std::stop_token& stop) {
            return std::views::iota(0) |
                   std::views::take_while([&, stop](int part) { return part == 0 || !keep(word, stop); });
        };
        words.flat_map("late", parts, timed).sink("take", ignore);
    }
    rig.run();
    REQUIRE(rig.failures.size() == 1);
    CHECK(rig.failures[0].error.kind == "timeout");
    CHECK(rig.failures[0].input.as<std::string>() == "whole");
}

TEST_CASE("what a typed body without a token returns after its timeout stands") {
    Rig rig;
    std::stop_token token;
    const auto slow = [&](int n) {
        outlast_timeout(rig, token);
        return n;
    };
    const auto step = [&](Call& call) {
        token = call.stop_token();
        return detail::map_step<int>(slow, call);
    };
    rig.collect(rig.numbers(1, 7).then<int>(timed_stage(step)));
    rig.run();
    CHECK(rig.results == std::vector{7});
}

TEST_CASE("inputs that share a turn do not fail because its timer has run out") {
    constexpr int count = 20'000;
    Rig rig;
    // Quick steps make long turns, so the timer fires at all sorts of places in them.
    const auto pass = [&](int n) {
        if (n % 100 == 0) rig.clock->advance(2s);
        return n;
    };
    std::atomic<int> begun = 0;
    const auto note_start = [&](Call& call) {
        ++begun;
        call.emit(pass(call.input().as<int>()));
        return Step::done;
    };
    StagePlan stage = timed_stage(note_start);
    stage.execution = Execution::cpu;
    rig.collect(rig.numbers(count).then<int>(stage));
    CHECK(rig.run().items.ok == count);
    CHECK(begun == count);
}

TEST_CASE("a timeout that comes before a call has begun does not fail its input") {
    Rig rig;
    struct SlowToStart final : StageWork {
        explicit SlowToStart(ManualClock& clock) : clock(clock) {}
        std::unique_ptr<Worker> make_worker() override {
            clock.advance(2s);
            // The timer's thread gets time to fire. If it comes later, the result stands all the same.
            std::this_thread::sleep_for(50ms);
            return worker_from([](Call& call) {
                call.emit(call.input().as<int>());
                return Step::done;
            });
        }
        ManualClock& clock;
    };
    StagePlan stage = timed_stage([](Call&) { return Step::done; });
    stage.make_work = [&] { return std::make_unique<SlowToStart>(*rig.clock); };
    rig.collect(rig.numbers(3).then<int>(stage));
    CHECK(rig.run().items.ok == 3);
    CHECK(rig.results == std::vector{0, 1, 2});
}

TEST_CASE("a branch's condition is not stopped by the timeout of the stage before it") {
    Rig rig;
    const auto late = rig.numbers(1).then<int>(timed_stage([&](Call& call) {
        outlast_timeout(rig, call.stop_token());
        call.emit(1);
        return Step::done;
    }));
    rig.collect(late.when([](int) { return true; }), "branch");
    rig.collect(late.otherwise(), "rest");
    Plan plan = rig.graph.plan();
    plan.stages.at(2).when = []() -> Condition {
        return [](const Value&, const std::stop_token& stop) { return !stop.stop_requested(); };
    };
    CHECK(Run(plan).drive().stage("branch").in == 1);
}
