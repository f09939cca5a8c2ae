#include "support/waiting.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <future>
#include <map>

using namespace weirline;
using namespace weirline::testing;
using std::views::iota;

namespace {

// Emits 0 to 3, and notes what becomes of each.
class WatchedSource final : public StageWork {
public:
    using Outcomes = std::map<std::uint64_t, ItemOutcome>;
    WatchedSource(Outcomes& outcomes, std::mutex& mutex) : outcomes_(outcomes), mutex_(mutex) {}

    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<detail::RangeSource<decltype(numbers_)>>(numbers_);
    }
    void settled(const Settlement& settlement) noexcept override {
        const std::lock_guard lock(mutex_);
        outcomes_[settlement.item] = settlement.outcome;
    }

private:
    std::vector<int> numbers_{0, 1, 2, 3};
    Outcomes& outcomes_;
    std::mutex& mutex_;
};

}  // namespace

TEST_CASE("by default the first failure cancels the run and is thrown") {
    Graph graph;
    graph.source("endless", iota(0)).sink("picky", [](int n) {
        if (n == 1000) throw std::out_of_range("too far");
    });
    try {
        graph.run();
        FAIL("nothing was thrown");
    } catch (const RunError& error) {
        CHECK(error.what() == std::string("stage \"picky\": too far"));
        CHECK(error.report().items.failed == 1);
        CHECK(error.report().items.ok >= 1000);
        CHECK_THROWS_AS(std::rethrow_exception(error.report().error->cause), std::out_of_range);
    }
}

TEST_CASE("a failure says where it happened and what had been made") {
    std::vector<Failure> failures;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& failure) { failures.push_back(std::move(failure)); }});
    const auto parts = [](const std::string& word) {
        return iota(0, 5) | std::views::transform([&word](int n) {
                   return word == "bad" && n == 3 ? throw StageError("part", "no third") : n;
               });
    };
    graph.source("words", std::vector<std::string>{"good", "bad"})
        .flat_map("parts", parts)
        .sink("drop", [](int) {});
    const Report report = graph.run();

    CHECK(report.status == Status::partial);
    CHECK(report.stage("drop").in == 8);
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].stage == "parts");
    CHECK(failures[0].error.kind == "part");
    CHECK(failures[0].item == 1);
    CHECK(failures[0].emitted == 3);
    CHECK(failures[0].input.as<std::string>() == "bad");
}

TEST_CASE("a source or a failure handler that throws fails the run under any policy") {
    Graph broken_source({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    broken_source.generate("broken", []() -> std::optional<int> { throw std::runtime_error("no input"); })
        .sink("drop", [](int) {});
    CHECK_THROWS_WITH(broken_source.run(), Catch::Contains("no input"));

    Graph broken_handler({.policy = FailurePolicy::partial,
                          .on_failure = [](Failure&) { throw std::runtime_error("no log"); }});
    broken_handler.source("endless", iota(0)).sink("refuse", [](int) { throw std::runtime_error("no"); });
    CHECK_THROWS_WITH(broken_handler.run(), Catch::Contains("no log"));
}

TEST_CASE("a dropped reply fails its item") {
    Graph graph;
    graph.source("one", iota(0, 1)).map_async<int>("forget", [](int, Reply<int>) {}).sink("drop", [](int) {});
    CHECK_THROWS_WITH(graph.run(), Catch::Contains("without an answer"));
}

TEST_CASE("cancelling reaches blocked and waiting calls, and a late reply is harmless") {
    std::stop_source stop;
    std::optional<Reply<int>> kept;
    std::atomic<bool> waiting = false;
    Graph graph;
    const auto numbers = graph.source("endless", iota(0));
    const auto keep_reply = [&](int, Reply<int> reply) {
        kept.emplace(std::move(reply));
        waiting = true;
    };
    numbers.map_async<int>("hang", keep_reply, {.concurrency = 1}).sink("drop", [](int) {});
    bool saw_stop = false;
    const auto block = [&](int, const std::stop_token& token) {
        eventually([&] { return waiting.load(); });
        stop.request_stop();
        saw_stop = eventually([&] { return token.stop_requested(); });
    };
    numbers.sink("block", block, {.blocking = true});

    const Report report = graph.run(stop.get_token());
    kept->send(1);
    CHECK(saw_stop);
    CHECK(report.status == Status::interrupted);
    CHECK(report.items.pending == report.items.read);
}

TEST_CASE("stopping lets the items already read finish") {
    Run* running = nullptr;
    Graph graph({.grace = 1h});
    graph.source("endless", iota(0)).sink("stopper", [&](int n) {
        if (n == 500) running->stop();
    });
    Run run(graph.plan());
    running = &run;
    const Report report = run.drive();
    CHECK(report.status == Status::interrupted);
    CHECK_FALSE(report.published);
    CHECK(report.items.ok == report.items.read);
}

TEST_CASE("what has not finished within the grace is cancelled") {
    const auto clock = std::make_shared<ManualClock>();
    Run* running = nullptr;
    std::optional<Reply<int>> kept;
    const auto hang = [&](int, Reply<int> reply) {
        kept.emplace(std::move(reply));
        running->stop();
    };
    Graph graph({.grace = 7s, .clock = clock});
    graph.source("one", iota(0, 1)).map_async<int>("hang", hang).sink("drop", [](int) {});
    Run run(graph.plan());
    running = &run;
    CHECK(run.drive().items.pending == 1);
    CHECK(clock->elapsed() == 7s);
}

TEST_CASE("a timeout fails a call that never answers, and frees its slot") {
    const auto clock = std::make_shared<ManualClock>();
    std::vector<std::string> kinds;
    std::optional<Reply<int>> kept;
    std::stop_token first_token;
    const auto call = [&](int n, Reply<int> reply, const std::stop_token& token) {
        if (n > 0) return reply.send(token.stop_requested() ? 0 : n);
        kept.emplace(std::move(reply));
        first_token = token;
    };
    int total = 0;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& f) { kinds.push_back(f.error.kind); },
                 .grace = 10ms,
                 .clock = clock});
    graph.source("numbers", iota(0, 4))
        .map_async<int>("call", call, {.concurrency = 1, .timeout = 30s})
        .sink("sum", [&](int n) { total += n; });
    graph.run();
    CHECK(kinds == std::vector<std::string>{"timeout"});
    CHECK(first_token.stop_requested());
    CHECK(total == 6);
    CHECK(clock->elapsed() == 30s);
}

TEST_CASE("a generator's timeout does not run while it waits for room") {
    const auto clock = std::make_shared<ManualClock>();
    const auto take_a_minute = [](Call& call) {
        if (call.starting()) call.wake_after(1min);
        return call.starting() ? Step::wait : Step::done;
    };
    Graph graph({.clock = clock});
    graph.source("one", iota(0, 1))
        .flat_map("parts", [](int) { return iota(0, 10); }, {.timeout = 1s})
        .then<int>({.name = "slow",
                    .role = Role::sink,
                    .execution = Execution::asynchronous,
                    .options = {.buffer = 1},
                    .make_work = stateless_work(take_a_minute)});
    CHECK(graph.run().items.ok == 1);
    CHECK(clock->elapsed() == 10min);
}

TEST_CASE("a run that cannot go on says who waits for whom") {
    Graph graph({.deadline = GENERATE(std::optional<Duration>(), std::optional<Duration>(patience))});
    graph.source("endless", iota(0))
        .then<int>({.name = "asleep", .role = Role::sink, .make_work = stateless_work([](Call&) {
                                                              return Step::wait;
                                                          })});
    CHECK_THROWS_WITH(graph.run(),
                      "the run has stalled: \"endless\" waits for room in \"asleep\"; \"asleep\" waits for a "
                      "call that nothing will wake");
}

TEST_CASE("a source learns of an item only when all its parts are settled") {
    WatchedSource::Outcomes outcomes;
    std::mutex mutex;
    std::optional<Receipt> receipt;
    std::vector<std::uint64_t> path;
    const auto sink = [&](Call& call) {
        const Origin origin = call.origin();
        const std::lock_guard lock(mutex);
        if (origin.item == 1 && origin.path[0] == 0) throw std::runtime_error("no");
        if (origin.item == 2 && call.input().as<int>() == 12) {
            receipt.emplace(call.defer_settling());
            path = origin.path;
        }
        return Step::done;
    };
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    graph
        .add_source<int>({.name = "watched",
                          .make_work = [&] { return std::make_unique<WatchedSource>(outcomes, mutex); },
                          .wants_settled = true})
        .flat_map("tens",
                  [](int) {
                      return std::vector{0, 10};
                  })
        .flat_map("ones", [](int tens) { return iota(tens, tens + 3); })
        .then<int>({.name = "store", .role = Role::sink, .make_work = stateless_work(sink)});
    auto report = std::async(std::launch::async, [&] { return graph.run(); });

    CHECK(eventually([&] {
        const std::lock_guard lock(mutex);
        return outcomes.size() >= 3 && receipt;
    }));
    CHECK_FALSE(outcomes.contains(2));
    receipt->confirm();
    CHECK(report.get().items.ok == 3);
    CHECK(path == std::vector<std::uint64_t>{1, 2});
    CHECK(outcomes ==
          WatchedSource::Outcomes{
              {0, ItemOutcome::ok}, {1, ItemOutcome::failed}, {2, ItemOutcome::ok}, {3, ItemOutcome::ok}});
}

TEST_CASE("what a body returns after its timeout is not taken for a result") {
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    const auto cut_short = [](int n, const std::stop_token& stop) {
        eventually([&] { return stop.stop_requested(); });
        return n;
    };
    graph.source("numbers", std::views::iota(0, 3))
        .map("late", cut_short, {.blocking = true, .timeout = 50ms})
        .sink("take", [](int) {});
    CHECK_THROWS_WITH(graph.run(), "every item failed");
}

TEST_CASE("advancing a manual clock times out a call that is under way") {
    const auto clock = std::make_shared<ManualClock>();
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}, .clock = clock});
    bool was_told = false;
    const auto hang = [&](int n, const std::stop_token& stop) {
        // By then the run has nothing else to wake up for.
        std::this_thread::sleep_for(50ms);
        clock->advance(1h);
        was_told = eventually([&] { return stop.stop_requested(); });
        return n;
    };
    graph.source("numbers", std::views::iota(0, 1))
        .map("hang", hang, {.blocking = true, .timeout = 1min})
        .sink("take", [](int) {});
    CHECK_THROWS_WITH(graph.run(), "every item failed");
    CHECK(was_told);
}
