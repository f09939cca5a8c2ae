#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;
using std::views::iota;

namespace {

// Callers of one limit, whose calls last until they are let go.
class Crowd {
public:
    explicit Crowd(LimitOptions options) : limit(std::move(options)) {}
    ~Crowd() { let_go(); }

    std::future<std::vector<Result<std::monostate>>>& join(Priority priority = Priority::bulk) {
        return callers_.emplace_back(std::async(std::launch::async, [this, priority] {
            const auto call = [this](int) {
                calls.enter();
                open_.wait(false);
                calls.leave();
            };
            return map_bounded(iota(0, 20), call,
                               {.blocking = true, .limits = {limit}, .priority = priority});
        }));
    }
    void let_go() {
        open_ = true;
        open_.notify_all();
    }

    const Limit limit;
    Overlap calls;

private:
    std::atomic<bool> open_ = false;
    std::deque<std::future<std::vector<Result<std::monostate>>>> callers_;
};

}  // namespace

TEST_CASE("fifty graphs that share a limit of 8 reach it and never pass it") {
    const Limit database({.concurrency = 8});
    Overlap calls;
    const auto query = [&](int) {
        calls.enter();
        eventually([&] { return calls.peak() >= 8; });
        std::this_thread::sleep_for(100us);
        calls.leave();
    };
    std::vector<Running> runs;
    runs.reserve(50);
    for (int count = 0; count < 50; ++count) {
        Graph graph;
        graph.source("ids", iota(0, 40))
            .sink("query", query, {.concurrency = 4, .blocking = true, .limits = {database}});
        runs.push_back(graph.start());
    }
    for (const Running& run : runs) CHECK(run.wait().items.ok == 40);
    CHECK(calls.peak() == 8);
    CHECK(database.calls() == 0);
}

TEST_CASE("a full queue refuses a new caller, but not those in it or an interactive one") {
    Crowd crowd({.name = "db", .concurrency = 1, .queue = 2});
    auto& first = crowd.join();
    auto& second = crowd.join();
    REQUIRE(eventually([&] { return crowd.limit.waiting() == 2 && crowd.calls.now() == 1; }));

    const auto refused = crowd.join().get();
    CHECK(std::ranges::none_of(refused, &Result<std::monostate>::ok));
    CHECK(refused.back().error().kind == "overloaded");
    CHECK(refused.back().error().message == "the limit \"db\" is busy, and its queue of 2 is full");

    auto& urgent = crowd.join(Priority::interactive);
    REQUIRE(eventually([&] { return crowd.limit.waiting() == 3; }));
    crowd.let_go();
    for (auto* caller : {&first, &second, &urgent})
        CHECK(std::ranges::all_of(caller->get(), &Result<std::monostate>::ok));
}

TEST_CASE("a shared limit can be raised while callers wait") {
    Crowd crowd({.concurrency = 1});
    crowd.join();
    REQUIRE(eventually([&] { return crowd.limit.waiting() == 1; }));
    crowd.limit.set_concurrency(5);
    CHECK(eventually([&] { return crowd.calls.now() == 5; }));
    CHECK(settled_value([&] { return crowd.calls.peak(); }) == 5);
}

TEST_CASE("on one thread, interactive stages go first and bulk ones still get their share") {
    const auto step = GENERATE(100us, 1500us);
    std::string order;
    const auto work = [&](char mark) {
        return [&order, mark, step](int) {
            order += mark;
            std::this_thread::sleep_for(step);
        };
    };
    Graph graph({.threads = 1});
    graph.source("bulk", iota(0, 100)).sink("b", work('b'), {.buffer = 100});
    graph.source("urgent", iota(0, 100), {.priority = Priority::interactive})
        .sink("i", work('i'), {.buffer = 100, .priority = Priority::interactive});
    graph.run();
    const auto bulk_meanwhile = std::ranges::count(order.substr(0, order.rfind('i')), 'b');
    CAPTURE(order);
    CHECK(bulk_meanwhile > 0);
    CHECK(bulk_meanwhile <= 30);
}
