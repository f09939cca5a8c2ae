// Limits and order where items move in blocks.

#include "support/effort.hpp"
#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>

#include <random>

namespace weirline::testing {

using std::views::iota;

namespace {

// Fails every fifth number, and then holds its turn up for longer than the watchdog waits.
class SlowToEnd final : public Worker {
public:
    Step step(Call& call) override {
        const int number = call.input().as<int>();
        has_failed_ = number % 5 == 0;
        has_failed_ ? call.fail({"planned", "a fifth"}) : call.emit(number);
        return Step::done;
    }
    void pause(Call& /*call*/) override {
        if (has_failed_) std::this_thread::sleep_for(8ms);
    }

private:
    bool has_failed_ = false;
};

class SlowToEndWork final : public StageWork {
public:
    std::unique_ptr<Worker> make_worker() override { return std::make_unique<SlowToEnd>(); }
};

}  // namespace

TEST_CASE("a turn that is held up after its last step keeps its place in the order") {
    std::vector<int> seen;
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}, .ordered = true});
    graph.source("numbers", iota(0, 300))
        .then<int>({.name = "check",
                    .options = {.concurrency = 2, .buffer = GENERATE(2, 3, 4, 8)},
                    .make_work = [] { return std::make_unique<SlowToEndWork>(); }})
        .sink("keep", [&](int n) { seen.push_back(n); });
    CHECK(graph.run().items.failed == 60);
    CHECK(seen.size() == 240);
    CHECK(std::ranges::is_sorted(seen));
}

TEST_CASE("a call that fails in the middle of a block is retried alone") {
    constexpr int items = usual_or_sanitized(100'000, 10'000);
    std::vector<std::atomic<int>> calls(items);
    const auto flaky = [&](int n) {
        if (++calls[n] == 1 && n % 997 == 0) throw StageError("down", "once", Severity::transient);
        return n;
    };
    long sum = 0;
    Graph graph({.ordered = GENERATE(false, true)});
    graph.source("numbers", iota(0, items))
        .map("flaky", flaky, {.buffer = 1024, .retry = {.attempts = 2, .backoff = 1us}})
        .sink("sum", [&](int n) { sum += n; }, {.buffer = 1024});
    const Report report = graph.run();
    CHECK(sum == long{items} * (items - 1) / 2);
    CHECK(report.stage("flaky").retries == items / 997 + 1);
    CHECK(std::count(calls.begin(), calls.end(), 2) == items / 997 + 1);
}

TEST_CASE("a high rate holds for blocks, at a source and below it") {
    const auto clock = std::make_shared<ManualClock>();
    const StageOptions paced{.rate = Rate{1'000'000}};
    const bool at_source = GENERATE(false, true);
    Graph graph({.clock = clock});
    graph.source("numbers", iota(0, 20'000), at_source ? paced : StageOptions())
        .sink(
            "take", [](int) {}, at_source ? StageOptions() : paced);
    CHECK(graph.run().items.ok == 20'000);
    CHECK(clock->elapsed() >= 20ms - 100us);
}

TEST_CASE("an ordered run keeps its order through branches that drop, multiply, batch and merge") {
    std::mt19937 random(GENERATE(range(0, usual_or_sanitized(40, 8))));
    const auto options = [&](bool may_block = true) {
        return StageOptions{.concurrency = 1 + random() % 4,
                            .buffer = 1 + random() % 8,
                            .blocking = may_block && random() % 3 == 0};
    };
    const auto tens = [](int n) { return iota(10 * n, 10 * n + n % 4); };
    const auto same = [](int n) { return n; };
    const auto times_ten = [](int n) { return 10 * n; };
    const auto unbatch = [](const std::vector<int>& batch) {
        return std::vector<Result<int>>(batch.begin(), batch.end());
    };
    const auto has_remainder = [](int remainder) {
        return [remainder](int n) { return n % 3 == remainder; };
    };

    Graph graph({.memory = Bytes{random() % 2 == 0 ? 16U : 100'000U}, .ordered = true});
    const auto fork = graph.source("hundreds", iota(0, 2))
                          .flat_map(
                              "numbers", [](int n) { return iota(100 * n, 100 * n + 100); }, options());
    const auto many = fork.when(has_remainder(0)).flat_map("many", tens, options());
    const auto few = fork.when(has_remainder(1))
                         .filter(
                             "few", [](int n) { return n % 2 == 0; }, options())
                         .map("ten", times_ten, options());
    const auto rest = fork.otherwise()
                          .map("rest", times_ten, options())
                          .map_batch("batched", {.items = 3, .wait = 100us}, unbatch, options(false));
    std::vector<int> seen;
    many.merge(few).map("inner merge", same, options()).merge(rest).sink("merge", [&](int n) {
        seen.push_back(n);
    });
    graph.run();

    std::vector<int> expected;
    for (const int n : iota(0, 200)) {
        if (n % 3 == 0) std::ranges::copy(tens(n), std::back_inserter(expected));
        if (n % 3 == 2 || (n % 3 == 1 && n % 2 == 0)) expected.push_back(10 * n);
    }
    CHECK(seen == expected);
}

}  // namespace weirline::testing
