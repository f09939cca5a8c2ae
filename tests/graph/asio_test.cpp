#include "support/waiting.hpp"

#include <weirline/asio.hpp>

#include <catch2/catch.hpp>
#include <tl/expected.hpp>

using namespace weirline;
using namespace weirline::testing;
using asio::awaitable;
using asio::use_awaitable;

namespace {

void run_on(asio::io_context& loop, std::function<awaitable<void>()> test) {
    auto done = asio::co_spawn(loop, std::move(test), asio::use_future);
    loop.run_for(patience);
    REQUIRE(done.wait_for(0s) == std::future_status::ready);
    done.get();
}

awaitable<void> pause_for(Duration time) {
    asio::steady_timer timer(co_await asio::this_coro::executor, time);
    co_await timer.async_wait(use_awaitable);
}

}  // namespace

TEST_CASE("one event-loop thread feeds a graph, runs its coroutines, reads it and waits for it") {
    asio::io_context loop;
    Overlap calls;
    const auto home = std::this_thread::get_id();
    const auto square = [&](const int& n) -> awaitable<tl::expected<int, std::string>> {
        calls.enter();
        co_await pause_for(1ms);
        calls.leave();
        co_return std::this_thread::get_id() == home ? n* n : -1;
    };
    int saved = 0;
    const auto save = [&](int) -> awaitable<void> {
        ++saved;
        co_return;
    };
    Graph graph({.ordered = true});
    const auto inlet = graph.inlet<int>("in", 2);
    const Flow<int> squares =
        inlet.map("square", on_executor(loop.get_executor(), square), {.concurrency = 3});
    squares.sink("save", on_executor(loop.get_executor(), save));
    auto outlet = squares.outlet("out");
    const Running running = graph.start();
    run_on(loop, [&]() -> awaitable<void> {
        const RequestOptions plain;
        for (int n = 0; n < 30; ++n) (co_await async_push(inlet, n, plain, use_awaitable)).value();
        for (int n = 0; n < 30; ++n) {
            const auto item = co_await async_next(outlet, use_awaitable);
            CHECK(item.value() == n * n);
        }
        const Result<Report> report = co_await async_drain(running, use_awaitable);
        CHECK(report.value().items.ok == 30);
    });
    CHECK(saved == 30);
    CHECK(calls.peak() <= 3);
}

TEST_CASE("Asio's cancellation of a submit reaches the coroutine that serves it") {
    asio::io_context loop;
    asio::cancellation_signal signal;
    bool has_ended = false;
    const auto wait = [&](int n) -> awaitable<int> {
        const std::shared_ptr<void> at_end(nullptr, [&](void*) { has_ended = true; });
        asio::post(loop, [&] { signal.emit(asio::cancellation_type::terminal); });
        co_await pause_for(1h);
        co_return n;
    };
    Graph graph;
    const auto requests = graph.inlet<int>("requests");
    const auto responder =
        requests.map("wait", on_executor(loop.get_executor(), wait)).respond("answer", requests);
    const Running running = graph.start();
    std::string kind;
    const auto done = [&](const Result<int>& result) { kind = result.error().kind; };
    async_submit(responder, 1, {},
                 asio::bind_executor(loop, asio::bind_cancellation_slot(signal.slot(), done)));
    loop.run_for(patience);
    CHECK(kind == "cancelled");
    CHECK(has_ended);
}

TEST_CASE("a permit and an answer can be awaited through a future") {
    const Limit limit({.concurrency = 1});
    std::optional<Result<Permit>> first = async_acquire(limit, {}, asio::use_future).get();
    auto second = async_acquire(limit, {}, asio::use_future);
    CHECK(limit.waiting() == 1);
    first.reset();
    CHECK(second.get().ok());

    Graph graph;
    const auto requests = graph.inlet<std::unique_ptr<int>>("requests");
    const auto responder = requests.respond("answer", requests);
    const Running running = graph.start();
    CHECK(*async_submit(responder, std::make_unique<int>(4), {}, asio::use_future).get().value() == 4);
}
