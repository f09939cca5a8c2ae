// Callbacks, and one request's own stop token, timeout and priority.

#include "stress/dice.hpp"
#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

using namespace weirline;
using namespace weirline::testing;
using std::views::iota;

namespace {

// What callbacks were given, in order: a number, or an error's kind.
class Outcomes {
public:
    auto callback() {
        return [this, move_only = std::unique_ptr<int>()](const auto& result) { add(result); };
    }
    std::vector<std::string> all() const {
        const std::lock_guard lock(mutex_);
        return all_;
    }
    std::vector<std::string> await(std::size_t count) const {
        eventually([&] { return all().size() >= count; });
        return all();
    }

private:
    template <class T>
    void add(const Result<T>& result) {
        const std::lock_guard lock(mutex_);
        std::string& text = all_.emplace_back(result.ok() ? "ok" : result.error().kind);
        if constexpr (std::is_same_v<T, int>) {
            if (result.ok()) text = std::to_string(result.value());
        } else if constexpr (std::is_same_v<T, std::optional<int>>) {
            if (result.ok()) text = result.value() ? std::to_string(result.value().value_or(0)) : "end";
        }
    }

    mutable std::mutex mutex_;
    std::vector<std::string> all_;
};

using Words = std::vector<std::string>;

int same_number(int number) { return number; }

}  // namespace

TEST_CASE("a submit with a callback never blocks, and says why it was refused") {
    Outcomes outcomes;
    Graph graph;
    const auto requests = graph.inlet<int>("requests", 1);
    const auto responder = requests.map("double", [](int n) { return 2 * n; }).respond("answer", requests);
    std::stop_source gone;
    gone.request_stop();
    responder.submit(1, {.stop = gone.get_token()}, outcomes.callback());
    responder.submit(21, {}, outcomes.callback());
    responder.submit(2, {}, outcomes.callback());
    CHECK(outcomes.all() == Words{"cancelled", "overloaded"});
    graph.start().drain();
    responder.submit(3, {}, outcomes.callback());
    CHECK(outcomes.all() == Words{"cancelled", "overloaded", "42", "closed"});
}

TEST_CASE("under the default policy a failed request fails alone, and a failed push ends the run") {
    Graph graph;
    const auto requests = graph.inlet<int>("requests");
    const auto responder =
        requests.map("check", [](int n) { return n > 0 ? n : throw std::runtime_error("bad"); })
            .respond("answer", requests);
    const Running running = graph.start();
    CHECK_THROWS_WITH(responder.submit(0).get(), "bad");
    CHECK(responder.submit(1).get() == 1);
    if (GENERATE(false, true)) {
        CHECK(running.drain().items.failed == 1);
    } else {
        requests.push(0);
        CHECK_THROWS_AS(running.wait(), RunError);
    }
}

TEST_CASE("cancelled requests leave every queue at once, and pay no limit") {
    const int form = GENERATE(0, 1, 2, 3);
    CAPTURE(form);
    const Limit limit({.concurrency = 1});
    std::optional<Permit> taken;
    limit.acquire({.key = form == 2 ? std::optional<std::string>("all") : std::nullopt},
                  [&](Result<Permit> permit) { taken = std::move(permit).value(); });
    StageOptions options{.buffer = 8,
                         .ordered = form == 1,
                         .limits = {form == 2 ? limit.per<int>([](int) { return "all"; }) : limit}};
    if (form == 3) options.order_by = key_of<int>([](int n) { return n % 2; });

    Outcomes outcomes;
    std::vector<int> called;
    Graph graph;
    const auto requests = graph.inlet<int>("requests", 100);
    const auto responder = requests.map("first", same_number, {.buffer = 8})
                               .map(
                                   "call", [&](int n) { return called.emplace_back(n); }, options)
                               .respond("answer", requests);
    const Running running = graph.start();
    std::stop_source clients;
    for (int id = 0; id < 60; ++id)
        responder.submit(id, {.stop = id == 3 ? std::stop_token() : clients.get_token()},
                         outcomes.callback());
    REQUIRE(eventually([&] { return running.snapshot().stage("call").buffer.now == 8; }));
    clients.request_stop();
    CHECK(outcomes.all() == Words(59, "cancelled"));
    CHECK(eventually([&] {
        const Report report = running.snapshot();
        return report.stage("call").buffer.now == 1 && report.stage("first").buffer.now == 0 &&
               report.stage("requests").buffer.now == 0;
    }));
    auto live = responder.submit(99);
    taken.reset();
    CHECK(live.get() == 99);
    const Report report = running.drain();
    std::ranges::sort(called);
    CHECK(called == std::vector{3, 99});
    CHECK(report.items.ok == 2);
    CHECK(report.items.pending == 59);
}

TEST_CASE("cancelling a request stops its call's token and its retries, and no other's") {
    std::atomic<int> calls = 0;
    Graph graph;
    const auto requests = graph.inlet<int>("requests");
    const auto body = [&](int n, const std::stop_token& stop) {
        ++calls;
        if (n == 0) eventually([&] { return stop.stop_requested(); });
        if (n == 1) throw StageError({.kind = "busy", .severity = Severity::transient});
        return n;
    };
    const auto responder =
        requests
            .map("call", body,
                 {.concurrency = 1,
                  .ordered = GENERATE(false, true),
                  .blocking = true,
                  .retry = {.attempts = 2, .backoff = 24h, .max_backoff = 24h, .within = 48h}})
            .respond("answer", requests);
    const Running running = graph.start();
    for (const int kind : {0, 1}) {
        std::stop_source client;
        auto answer = responder.submit(kind, {.stop = client.get_token()});
        REQUIRE(eventually([&] { return calls == 2 * kind + 1; }));
        client.request_stop();
        CHECK_THROWS_WITH(answer.get(), "the request was cancelled");
        CHECK(responder.submit(7).get() == 7);
    }
    CHECK(running.drain().items.ok == 2);
}

TEST_CASE("a request's timeout counts its waiting, on the run's clock") {
    const auto clock = std::make_shared<ManualClock>();
    Outcomes outcomes;
    Graph graph({.clock = clock});
    const auto requests = graph.inlet<int>("requests");
    const auto responder =
        requests.map("call", same_number, {.rate = Rate{1, 10s}}).respond("answer", requests);
    responder.submit(1, {.timeout = 1s}, outcomes.callback());
    responder.submit(2, {.timeout = 5s}, outcomes.callback());
    responder.submit(3, {.timeout = 15s}, outcomes.callback());
    graph.start().drain();
    CHECK(outcomes.all() == Words{"1", "timeout", "3"});
    CHECK(clock->elapsed() == 10s);
}

TEST_CASE("an interactive request passes bulk ones, which still get one call in five") {
    std::vector<int> called;
    Graph graph({.clock = std::make_shared<ManualClock>()});
    const auto requests = graph.inlet<int>("requests");
    const Limit limit({.concurrency = 1});
    std::optional<Permit> taken;
    limit.acquire({}, [&](Result<Permit> permit) { taken = std::move(permit).value(); });
    const auto responder =
        requests.map("call", [&](int n) { return called.emplace_back(n); }, {.limits = {limit}})
            .respond("answer", requests);
    const Running running = graph.start();
    for (const int id : {1, 2, 3, 11, 12, 13, 14, 15}) {
        responder.submit(id, {.priority = id > 10 ? Priority::interactive : Priority::bulk},
                         [](const Result<int>&) {});
    }
    REQUIRE(eventually([&] { return running.snapshot().stage("call").buffer.now == 8; }));
    taken.reset();
    running.drain();
    CHECK(called == std::vector{11, 12, 13, 14, 1, 15, 2, 3});
}

TEST_CASE("pushing, reading and waiting by callback move every item with no thread of the host's") {
    constexpr int count = usual_or_sanitized(50'000, 2000);
    Graph graph({.ordered = true});
    const auto inlet = graph.inlet<int>("in", 4);
    auto outlet = inlet.map("same", same_number).outlet("out", 4);
    std::optional<Running> running = graph.start();
    std::function<void(int)> push_from = [&](int next) {
        if (next == count) return inlet.close();
        inlet.push(next, {}, [&, next](const Result<std::monostate>& done) {
            push_from(done.ok() ? next + 1 : count);
        });
    };
    int in_order = 0;
    std::promise<std::uint64_t> ended;
    std::function<void()> read = [&] {
        outlet.next({}, [&](const Result<std::optional<int>>& item) {
            if (item.value() == in_order) {
                ++in_order;
                return read();
            }
            running->wait([&](const Result<Report>& report) { ended.set_value(report.value().items.ok); });
        });
    };
    read();
    push_from(0);
    CHECK(ended.get_future().get() == count);
    CHECK(in_order == count);
}

TEST_CASE("a push or a read that waits can be given up, and loses no item") {
    Outcomes outcomes;
    Graph graph;
    const auto inlet = graph.inlet<int>("in", 1);
    auto outlet = inlet.outlet("out");
    std::stop_source stop;
    inlet.push(1, {.stop = stop.get_token()}, outcomes.callback());
    inlet.push(2, {.stop = stop.get_token()}, outcomes.callback());
    inlet.push(3, {}, outcomes.callback());
    outlet.next(stop.get_token(), outcomes.callback());
    stop.request_stop();
    const Running running = graph.start();
    CHECK(outcomes.await(4) == Words{"ok", "cancelled", "cancelled", "ok"});
    running.drain();
    for (int read = 0; read < 3; ++read) outlet.next({}, outcomes.callback());
    CHECK(outcomes.all() == Words{"ok", "cancelled", "cancelled", "ok", "1", "3", "end"});
}

TEST_CASE("the callback for a run's end gets its error, and may destroy the handle") {
    Outcomes outcomes;
    Graph graph;
    const auto inlet = graph.inlet<int>("in");
    inlet.sink("fail", [](int) { throw StageError("mine", "no"); });
    std::optional<Running> running = graph.start();
    running->wait([&, tell = outcomes.callback()](const Result<Report>& report) {
        running.reset();
        tell(report);
    });
    inlet.push(1);
    CHECK(outcomes.await(1) == Words{"mine"});
}

TEST_CASE("a permit is waited for in the limit's line, and the wait can end early") {
    const Limit limit({.name = "db", .concurrency = 1, .queue = 3});
    Outcomes outcomes;
    std::optional<Permit> taken;
    limit.acquire({}, [&](Result<Permit> permit) { taken = std::move(permit).value(); });
    CHECK(limit.calls() == 1);
    std::stop_source stop;
    limit.acquire({.stop = stop.get_token()}, outcomes.callback());
    limit.acquire({}, outcomes.callback());
    limit.acquire({}, outcomes.callback());
    limit.acquire({}, outcomes.callback());
    stop.request_stop();
    outcomes.await(2);
    limit.acquire({.timeout = 1ms}, outcomes.callback());
    outcomes.await(3);
    taken.reset();
    CHECK(outcomes.await(5) == Words{"overloaded", "cancelled", "timeout", "ok", "ok"});
    CHECK(eventually([&] { return limit.calls() + limit.waiting() == 0; }));
}

TEST_CASE("permits that fail open the limit's breaker") {
    const Limit limit({.breaker = Breaker{.after = 2, .pause = 1h}});
    for (int call = 0; call < 2; ++call)
        limit.acquire({}, [](Result<Permit> permit) { std::move(permit).value().fail(); });
    Outcomes outcomes;
    limit.acquire({.timeout = 1ms}, outcomes.callback());
    CHECK(outcomes.await(1) == Words{"timeout"});
}

TEST_CASE("requests that are cancelled at random each get one answer, and never another's") {
    for (std::uint64_t seed = 0; seed < usual_or_sanitized(60U, 12U); ++seed) {
        CAPTURE(seed);
        Dice dice(seed);
        const auto options = [&] {
            StageOptions made{.concurrency = 1 + dice.below(4),
                              .buffer = 1 + dice.below(20),
                              .ordered = dice.one_in(3),
                              .blocking = dice.one_in(3)};
            if (dice.one_in(2)) made.retry = {.attempts = 9, .backoff = 20us, .budget = 100};
            if (dice.one_in(3))
                made.limits = {
                    Limit({.concurrency = 1}).per<int>([](int n) { return std::to_string(n % 3); })};
            if (dice.one_in(3)) made.order_by = key_of<int>([](int n) { return n % 5; });
            return made;
        };
        std::atomic<int> calls = 0;
        const auto flaky = [&](int n) {
            return ++calls % 7 == 0 ? throw StageError("busy", "", Severity::transient) : n;
        };
        constexpr int count = 300;
        std::vector<std::atomic<int>> answers(count);
        Graph graph({.memory = dice.one_in(3) ? kibibytes(8) : mebibytes(1), .ordered = dice.one_in(4)});
        const auto requests = graph.inlet<int>("requests", count);
        const auto responder =
            requests.map("first", flaky, options())
                .flat_map(
                    "parts", [](int n) { return std::vector(n % 4, n); }, options())
                .map("each", flaky, options())
                .gather<int>("join", "parts",
                             [](int whole, const std::vector<int>& parts) {
                                 return parts == std::vector(whole % 4, whole) ? whole : -1;
                             })
                .respond("answer", requests);
        const Running running = graph.start();
        std::vector<std::stop_source> clients(count);
        for (int id = 0; id < count; ++id) {
            RequestOptions own{.priority = dice.one_in(4) ? Priority::interactive : Priority::bulk};
            if (dice.one_in(2)) own.stop = clients[id].get_token();
            if (dice.one_in(8)) own.timeout = 100us;
            responder.submit(id, own, [&, id](const Result<int>& result) {
                answers[id] += !result.ok() || result.value() == id ? 1 : 100;
            });
            clients[id - dice.below(std::min(id, 30) + 1)].request_stop();
        }
        const Report report = running.drain();
        CHECK(report.items.ok > 0);
        CHECK(eventually(
            [&] { return std::ranges::all_of(answers, [](const auto& one) { return one == 1; }); }));
    }
}
