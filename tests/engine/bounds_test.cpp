#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/weirline.hpp>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <catch2/catch.hpp>

#include <sys/resource.h>

#include <ctime>
#include <future>

using namespace weirline;
using namespace weirline::testing;
using std::views::iota;

namespace {

auto counting(std::atomic<int>& made, int total) {
    return [&made, total]() -> std::optional<int> {
        return made < total ? std::optional(made++) : std::nullopt;
    };
}

const auto same = [](int n) { return n; };

}  // namespace

TEST_CASE("a blocking stage reaches its cap, far above the cores, and never passes it") {
    const std::size_t cap = GENERATE(1, 3, 200);
    Overlap calls;
    Graph graph;
    const auto call = [&](int) {
        calls.enter();
        eventually([&] { return calls.peak() >= cap; });
        calls.leave();
    };
    graph.source("numbers", iota(0, 1000)).sink("call", call, {.concurrency = cap, .blocking = true});
    CHECK(graph.run().stage("call").concurrency.peak == cap);
    CHECK(calls.peak() == cap);
}

TEST_CASE("a CPU stage uses every core and no more") {
    Overlap calls;
    Graph graph;
    const auto call = [&](int) {
        calls.enter();
        eventually([&] { return calls.peak() >= core_count(); });
        calls.leave();
    };
    graph.source("numbers", iota(0, 10'000)).sink("call", call, {.concurrency = 4 * core_count()});
    graph.run();
    CHECK(calls.peak() == core_count());
}

TEST_CASE("an asynchronous stage holds slots and no threads") {
    std::vector<Reply<int>> waiting;
    std::mutex mutex;
    std::size_t most_waiting = 0;
    const auto call = [&](int, Reply<int> reply) {
        const std::lock_guard lock(mutex);
        waiting.push_back(std::move(reply));
        most_waiting = std::max(most_waiting, waiting.size());
        if (waiting.size() < 5000) return;
        for (Reply<int>& each : std::exchange(waiting, {})) each.send(1);
    };
    int total = 0;
    Graph graph({.threads = 1});
    graph.source("numbers", iota(0, 10'000))
        .map_async<int>("call", call, {.concurrency = 5000})
        .sink("sum", [&](int n) { total += n; });
    CHECK(graph.run().stage("call").concurrency.peak == 5000);
    CHECK(total == 10'000);
}

TEST_CASE("a run that waits neither spins nor polls") {
    const auto used = [] {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        return std::pair(std::clock(), usage.ru_nvcsw);
    };
    std::atomic<int> done = 0;
    Graph graph;
    const auto numbers = graph.inlet<int>("numbers", 1000);
    numbers.map("compute", same).sink("write", [&](int) { ++done; }, {.blocking = true});
    const Running running = graph.start();
    for (int n = 0; n < 1000; ++n) numbers.push(n);
    REQUIRE(eventually([&] { return done == 1000; }));
    // TBB's workers spin for a while before they sleep.
    CHECK(eventually([&] {
        const auto [time, sleeps] = used();
        std::this_thread::sleep_for(300ms);
        return used().first - time < CLOCKS_PER_SEC / 200 && used().second - sleeps < 10;
    }));
}

TEST_CASE("a blocked sink stops the source within the sum of the bounds") {
    std::atomic<int> made = 0;
    int ahead = 0;
    Graph graph;
    // By then the turns have grown to their largest.
    constexpr int blocks_at = usual_or_sanitized(50'000, 5'000);
    const auto sink = [&](int n) {
        if (n == blocks_at) ahead = settled_value([&] { return made.load(); }) - n;
    };
    graph.generate("numbers", counting(made, 2 * blocks_at))
        .map("first", same, {.concurrency = 2, .buffer = 100, .ordered = true})
        .map("second", same, {.concurrency = 1, .buffer = 7})
        .sink("stuck", sink, {.buffer = 30, .blocking = true});
    CHECK(graph.run().items.ok == 2 * blocks_at);
    CHECK(ahead <= 1 + (100 + 2) + (7 + 1) + (30 + 1));
}

TEST_CASE("a generator with a million outputs runs only a buffer ahead") {
    std::atomic<int> made = 0;
    int most_ahead = 0;
    constexpr int outputs = usual_or_sanitized(1'000'000, 20'000);
    const auto million = [&](int) {
        return iota(0, int{outputs}) | std::views::transform([&](int n) { return made = n; });
    };
    Graph graph;
    graph.source("one", iota(0, 1))
        .flat_map("million", million)
        .sink("watch", [&](int n) { most_ahead = std::max(most_ahead, made - n); }, {.buffer = 50});
    CHECK(graph.run().stage("watch").in == outputs);
    CHECK(most_ahead <= 51);
}

TEST_CASE("an edge is bounded in bytes, and a larger item passes alone") {
    const std::size_t largest = GENERATE(1000, 100'000);
    Graph graph;
    graph.source("numbers", iota(0, 2000))
        .map("text", [&](int n) { return std::string(n % 100 == 50 ? largest : 1000, 'x'); })
        .sink("slow", [](const std::string&) { std::this_thread::yield(); },
              {.buffer = kibibytes(8), .blocking = true});
    const Report report = graph.run();
    CHECK(report.items.ok == 2000);
    CHECK(report.stage("slow").buffer.bytes_peak <=
          std::max(kibibytes(8).count, byte_size_of(std::string(largest, 'x'))));
    CHECK(report.stage("slow").buffer.peak <= 8);
}

TEST_CASE("a large item among many small ones waits until it fits") {
    Graph graph;
    const auto text = [](int n) { return std::string(n % 50 == 49 ? 9900 : 10, 'x'); };
    graph.source("texts", iota(0, 5000) | std::views::transform(text))
        .sink("take", [](const std::string&) {}, {.buffer = Buffer{1000, Bytes{10'000}}, .blocking = true});
    CHECK(graph.run().stage("take").buffer.bytes_peak <= 10'000);
}

TEST_CASE("the slower of two branches sets the source's pace") {
    std::atomic<int> made = 0;
    int ahead = 0;
    const auto slow = [&](int n) {
        if (n == 1000) ahead = settled_value([&] { return made.load(); }) - n;
        return n;
    };
    Graph graph;
    const auto numbers = graph.generate("numbers", counting(made, 5000));
    const auto fast = numbers.map("fast", same, {.buffer = 2});
    fast.merge(numbers.map("slow", slow, {.concurrency = 1, .buffer = 5, .blocking = true}))
        .sink("both", [](int) {}, {.buffer = 1});
    CHECK(graph.run().stage("both").in == 10'000);
    CHECK(ahead <= 1 + 5 + 1);
}

TEST_CASE("items claimed together with a slow one do not wait for it") {
    if (core_count() < 2) {
        WARN("skipped: it needs two cores");
        return;
    }
    constexpr int total = usual_or_sanitized(200'000, 20'000);
    const int slow = total / 2 + GENERATE(0, 17, 200);
    std::atomic<int> arrived = 0;
    bool others_arrived = false;
    const auto work = [&](int n) {
        if (n == slow) others_arrived = eventually([&] { return arrived == total - 1; });
        return n;
    };
    Graph graph;
    graph.source("numbers", iota(0, total))
        .map("work", work, {.buffer = 1024})
        .sink("count", [&](int) { ++arrived; }, {.buffer = 1024});
    graph.run();
    CHECK(others_arrived);
}

TEST_CASE("a busy chain of stages does not starve another on one core") {
    std::atomic<bool> other_done = false;
    Graph graph({.threads = 1});
    graph.source("few", iota(0, 1000))
        .map("pass", same, {.buffer = 1, .blocking = true})
        .sink("last", [&](int) { other_done = true; });
    const auto give_up = std::chrono::steady_clock::now() + patience;
    bool starved = false;
    const auto until_done = [&]() -> std::optional<int> {
        starved = std::chrono::steady_clock::now() > give_up;
        return other_done || starved ? std::nullopt : std::optional(0);
    };
    graph.generate("endless", until_done).map("spin", same).sink("drop", [](int) {});
    graph.run();
    CHECK_FALSE(starved);
}

TEST_CASE("caps and buffers can be changed during a run") {
    Overlap calls;
    std::atomic<bool> open = false;
    std::atomic<int> made = 0;
    const auto call = [&](int) {
        calls.enter();
        eventually([&] { return open.load(); });
        calls.leave();
    };
    Graph graph;
    graph.generate("numbers", counting(made, 1000))
        .sink("call", call, {.concurrency = 2, .buffer = 3, .blocking = true});
    Run run(graph.plan());
    auto report = std::async(std::launch::async, [&] { return run.drive(); });

    CHECK(eventually([&] { return calls.now() == 2 && made == 1 + 3 + 2; }));
    run.set_concurrency("call", 6);
    run.set_buffer("call", 20);
    CHECK(eventually([&] { return calls.now() == 6 && made == 1 + 20 + 6; }));
    CHECK(run.snapshot().items.pending == 26);
    open = true;
    CHECK(report.get().items.ok == 1000);
    CHECK(calls.peak() == 6);
}

TEST_CASE("a run finishes when its host allows TBB one thread") {
    const tbb::global_control one(tbb::global_control::max_allowed_parallelism, 1);
    Graph graph;
    graph.source("numbers", iota(0, 5000))
        .map("wait", same, {.buffer = 1, .blocking = true})
        .map("work", same)
        .sink("drop", [](int) {});
    CHECK(graph.run().items.ok == 5000);
}

TEST_CASE("a body may run another graph or a parallel_for") {
    std::atomic<int> total = 0;
    const auto nested = [&](int) {
        Graph inner;
        inner.source("numbers", iota(0, 20)).map("wait", same, {.blocking = true}).sink("count", [&](int) {
            ++total;
        });
        inner.run();
        tbb::parallel_for(0, 1000, [&](int) { ++total; });
    };
    Graph graph;
    graph.source("numbers", iota(0, 40)).sink("nested", nested, {.concurrency = cores});
    graph.run();
    CHECK(total == 40 * 1020);
}
