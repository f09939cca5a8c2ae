#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;
using std::views::iota;

namespace {

RunOptions going_on() {
    return {.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}};
}

void await_stop(int /*item*/, const std::stop_token& stop) {
    eventually([&] { return stop.stop_requested(); });
}

std::string error_kind(std::future<int>& future) {
    try {
        future.get();
    } catch (const StageError& error) {
        return error.error().kind;
    }
    return "";
}

}  // namespace

TEST_CASE("what many threads push comes out of the outlet once") {
    Graph graph;
    const auto inlet = graph.inlet<std::unique_ptr<int>>("in", 3);
    auto outlet = inlet.map("same", [](std::unique_ptr<int> item) { return item; }).outlet("out", 2);
    const Running running = graph.start();
    const std::jthread feeder([&] {
        std::vector<std::jthread> pushers(4);
        for (int first = 0; first < 4; ++first) {
            pushers[first] = std::jthread([&, first] {
                for (int n = first; n < 4000; n += 4) inlet.push(std::make_unique<int>(n));
            });
        }
        pushers.clear();
        inlet.close();
    });
    std::vector<int> seen;
    for (const std::unique_ptr<int>& item : outlet) seen.push_back(*item);
    std::ranges::sort(seen);
    CHECK(std::ranges::equal(seen, iota(0, 4000)));
    const Report report = running.wait();
    CHECK(report.items.ok == 4000);
    CHECK(report.stage("in").buffer.peak <= 3);
}

TEST_CASE("a full inlet refuses, and the caller keeps the item") {
    Graph graph;
    const auto inlet =
        graph.inlet<std::string>("in", {3, Bytes{10}}, [](const std::string& text) { return text.size(); });
    auto outlet = inlet.outlet("out");
    std::string item = "123456";
    CHECK(inlet.try_push(item));
    CHECK_FALSE(inlet.try_push(std::move(item)));           // NOLINT(bugprone-use-after-move)
    CHECK_FALSE(inlet.try_push_for(std::move(item), 1ms));  // NOLINT(bugprone-use-after-move)
    CHECK(inlet.try_push("a"));
    CHECK(inlet.try_push("b"));
    CHECK_FALSE(inlet.try_push("c"));

    const Running running = graph.start();
    CHECK(inlet.try_push_for(std::move(item), patience));  // NOLINT(bugprone-use-after-move)
    CHECK(running.drain().status == Status::ok);
    std::string all;
    for (const std::string& text : outlet) all += text + ",";
    CHECK(all == "123456,a,b,123456,");
    CHECK_FALSE(inlet.try_push("late"));
    CHECK_THROWS_AS(inlet.push("late"), InletClosed);
    CHECK_THROWS_WITH(graph.run(), Contains("serves one run"));
}

TEST_CASE("an outlet that is not read stops the source, and one that is destroyed ends the run") {
    std::atomic<int> read = 0;
    Graph graph;
    std::optional outlet = graph.generate("endless", [&] { return std::optional(read++); }).outlet("out", 4);
    const Running running = graph.start();
    int expected = 0;
    for (const int n : *outlet | std::views::take(3)) CHECK(n == expected++);
    CHECK(outlet->next() == 3);
    CHECK(settled_value([&] { return read.load(); }) <= 4 + 4 + 4 + 2);
    outlet.reset();
    CHECK(running.wait().status == Status::ok);
}

TEST_CASE("a failed run throws at its reader and its waiter, and frees a pusher") {
    Graph graph;
    const auto inlet = graph.inlet<int>("in", 1);
    auto outlet =
        inlet.map("picky", [](int n) { return n < 5 ? n : throw std::runtime_error("no"); }).outlet("out");
    const Running running = graph.start();
    CHECK_THROWS_AS(std::ranges::for_each(iota(0), [&](int n) { inlet.push(n); }), InletClosed);
    CHECK_THROWS_WITH(std::ranges::distance(outlet), "stage \"picky\": no");
    CHECK_THROWS_AS(running.wait(), RunError);
    CHECK(running.snapshot().status == Status::failed);
}

TEST_CASE("each future has its own item's result or error") {
    Graph graph(going_on());
    const auto inlet = graph.inlet<int>("in");
    const auto square_each = [](const std::vector<int>& numbers) {
        std::vector<Result<int>> squares;
        squares.reserve(numbers.size());
        for (const int n : numbers) squares.push_back(n == 7 ? Result<int>(Error{"seven", "no"}) : n * n);
        return squares;
    };
    const auto responder =
        inlet.filter("not 3", [](int n) { return n == 5 ? throw std::domain_error("five") : n != 3; })
            .flat_map("9 twice", [](int n) { return std::vector(n == 9 ? 2 : 1, n); })
            .map_batch("square", {.items = 8, .wait = 1ms}, square_each)
            .respond("answer", inlet);
    const Running running = graph.start();
    std::vector<std::future<int>> futures;
    for (const int n : iota(0, 500)) futures.push_back(responder.submit(n));
    CHECK(error_kind(futures[3]) == "no_result");
    CHECK_THROWS_AS(futures[5].get(), std::domain_error);
    CHECK(error_kind(futures[7]) == "seven");
    CHECK(error_kind(futures[9]) == "misuse");
    CHECK(std::ranges::all_of(iota(10, 500), [&](int n) { return futures[n].get() == n * n; }));
    CHECK(running.drain().items.failed == 3);
}

TEST_CASE("destroying the handle cancels the run, and answers every future") {
    Overlap calls;
    Graph graph;
    const auto inlet = graph.inlet<int>("in", 5);
    const auto hang = [&](int n, const std::stop_token& stop) {
        calls.enter();
        await_stop(n, stop);
        calls.leave();
        return n;
    };
    const auto responder =
        inlet.map("hang", hang, {.concurrency = 2, .buffer = 1, .blocking = true}).respond("answer", inlet);
    std::vector<std::future<int>> futures;
    {
        const Running running = graph.start();
        for (const int n : iota(0, 9)) futures.push_back(responder.submit(n));
        REQUIRE(eventually([&] { return calls.now() == 2; }));
        CHECK_FALSE(responder.try_submit(9));
        CHECK(running.snapshot().items.pending == 9);
        CHECK_FALSE(running.wait_for(1ms));
    }
    CHECK(calls.now() == 0);
    for (std::future<int>& future : futures) CHECK(error_kind(future) == "cancelled");
}

TEST_CASE("the caller's token cancels a started graph") {
    std::stop_source stop;
    Graph graph;
    graph.source("endless", iota(0)).sink("hang", await_stop, {.blocking = true});
    const Running running = graph.start(stop.get_token());
    stop.request_stop();
    CHECK(running.wait().status == Status::interrupted);
}

TEST_CASE("draining finishes what an endless source has given, however short the grace") {
    Graph graph({.grace = 1ns});
    graph.source("endless", iota(0))
        .sink("slow", [](int) { std::this_thread::sleep_for(1ms); }, {.blocking = true});
    const Running running = graph.start();
    REQUIRE(eventually([&] { return running.snapshot().items.read > 10; }));
    const Report report = running.drain();
    CHECK(report.items.ok == report.items.read);
    CHECK(report.status == Status::interrupted);
}

TEST_CASE("a cap, a buffer and a rate can be turned while the graph runs") {
    Overlap calls;
    Graph graph;
    const auto inlet = graph.inlet<int>("in", 1);
    const auto hang = [&](int n, const std::stop_token& stop) {
        calls.enter();
        await_stop(n, stop);
    };
    inlet.sink("call", hang, {.concurrency = 3, .buffer = 1, .blocking = true, .rate = Rate{1, 24h}});
    const Running running = graph.start();
    running.set_buffer("in", 10);
    for (const int n : iota(0, 10)) CHECK(inlet.try_push(n));
    REQUIRE(eventually([&] { return calls.now() > 0; }));
    CHECK(settled_value([&] { return calls.now(); }) == 1);
    running.set_rate("call", {1000});
    CHECK(eventually([&] { return calls.now() == 3; }));
    running.set_concurrency("call", 6);
    CHECK(eventually([&] { return calls.now() == 6; }));
    CHECK_THROWS_WITH(running.set_rate("in", {5}), Contains("has no rate"));
    CHECK_THROWS_AS(running.set_rate("call", {0}), std::invalid_argument);
}
