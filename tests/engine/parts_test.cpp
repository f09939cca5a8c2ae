// The engine's parts, each by itself and with no thread.

#include "engine/ack_tracker.hpp"
#include "engine/admission_queue.hpp"
#include "engine/call_policy.hpp"
#include "engine/edge.hpp"
#include "engine/memory_pool.hpp"
#include "engine/reorder_buffer.hpp"
#include "engine/run_lifecycle.hpp"

#include <catch2/catch.hpp>

using namespace std::chrono_literals;

namespace weirline::engine {
namespace {

Block numbers_block(int first, int count, std::size_t bytes = 1) {
    Block block;
    for (int number = first; number < first + count; ++number)
        block.push_back({Value::of(number), {}, bytes, nullptr});
    return block;
}

std::vector<int> numbers_in(const Block& block) {
    std::vector<int> numbers;
    for (const Item& item : block) numbers.push_back(item.value.as<int>());
    return numbers;
}

// A source, a middle stage and the sink of failures, with a budget of 1,000 bytes.
struct PoolRig {
    PoolRig() { pool.connect(0, 1); }

    void hold(std::size_t stage, const MemoryPool::Levels& levels) {
        MemoryPool::Change change;
        pool.set_levels(stage, levels, change);
        pool.apply(change);
    }

    std::vector<std::size_t> woken;
    MemoryPool pool{Bytes{1000}, 3, [this](std::size_t stage) { woken.push_back(stage); },
                    [] { return TimePoint(); }};
    MemoryPool::Shortage shortage;
};

struct PolicyRig {
    explicit PolicyRig(StageOptions options)
        : plan{.options = std::move(options)},
          all(CallPolicy::limits_for(plan, hosts)),
          policy(
              plan, all, [this] { ++notified; }, 1) {}

    // One round for one call. Returns when to look again, or nothing if the call may start.
    std::optional<Duration> offer(limits::Ticket& ticket, limits::Permit& permit, Duration time,
                                  std::size_t calls = 1) {
        policy.begin_round(TimePoint(time));
        const bool starts = policy.is_due(ticket) && policy.enter(ticket, permit, calls);
        const TimePoint next = policy.end_round(starts);
        return starts ? std::nullopt : std::optional(next.time_since_epoch());
    }
    limits::Ticket ticket(int input = 0) const { return CallPolicy::ticket_for(all, Value::of(input), {}); }

    StagePlan plan;
    std::optional<Limit> hosts;
    std::vector<Limit> all;
    int notified = 0;
    CallPolicy policy;
};

}  // namespace

TEST_CASE("an edge counts queued, claimed and reserved items against one capacity") {
    Edge edge(10);
    Block offered = numbers_block(0, 12);
    const Credit reserved = edge.reserve({4, 100});
    CHECK(edge.push(offered, 12, false) == 6);
    Block claimed;
    edge.take(3, claimed);
    CHECK_FALSE(edge.admits(1));
    edge.release({3, 3});
    edge.unreserve(reserved);
    CHECK(edge.push(offered, 6, false) == 6);
    CHECK(edge.report().peak == 9);
}

TEST_CASE("an edge reserves nothing while a producer waits, and admits a large item once it is empty") {
    Edge edge(Buffer{10, Bytes{100}});
    Block small = numbers_block(0, 1);
    Block large = numbers_block(1, 1, 500);
    edge.push(small, 1, false);
    CHECK(edge.push(large, 1, false) == 0);
    edge.wait(7, 500);
    CHECK(edge.reserve({2, 2}).items == 0);
    CHECK_FALSE(edge.waiter_with_room());
    edge.take(1, small);
    edge.release({1, 1});
    CHECK(edge.waiter_with_room() == 7U);
    CHECK(edge.push(large, 1, false) == 1);
}

TEST_CASE("items that go back to an edge are taken first, and never across a gap") {
    Edge edge(100);
    Block offered = numbers_block(0, 30);
    edge.push(offered, 30, false);
    Block first;
    Block second;
    Block third;
    edge.take(4, first);
    edge.take(4, second);
    edge.put_back(first.split_after(2));
    edge.take(20, third);
    CHECK(numbers_in(third) == std::vector{2, 3});
    CHECK(edge.front().sequence() == 8);
}

TEST_CASE("a reorder buffer gives a slot only when every earlier input has left") {
    ReorderBuffer<int> order;
    int early = 0;
    order.hold(3, early);
    order.advance_to(2);
    CHECK(order.take_next(false) == nullptr);
    order.advance_to(3);
    CHECK(order.take_next(false) == &early);
}

TEST_CASE("only the oldest token enters a merge, and its end wakes the producers") {
    int notified = 0;
    MergeOrder order([&] { ++notified; });
    const auto token = [&](std::uint64_t rank) {
        return MergeOrder::Tokens{
            std::make_shared<const MergeOrder::Token>(order, MergeOrder::Rank(rank, 0))};
    };
    MergeOrder::Tokens first = token(0);
    MergeOrder::Tokens part_of_first = first;
    const MergeOrder::Tokens second = token(1);
    order.note_entry(first);
    CHECK_FALSE(order.lets_in(second));
    part_of_first.clear();
    CHECK(order.lets_in(second));
    CHECK(notified == 1);
}

TEST_CASE("an item is acknowledged once, after its last part, with the worst fate of any") {
    std::vector<Settlement> told;
    AckTracker tracker([&](const Ack& ack) { told.push_back(ack.settlement); });
    Lineage item{&tracker.add_source(0, true, true), 5};
    Offspring parts;
    const Lineage first = parts.next(item, 0);
    const Lineage second = parts.next(item, 1);
    parts.end();
    CHECK(origin_of(second).path == std::vector<std::uint64_t>{1});

    AckBatch batch;
    tracker.release(item, false, batch);
    tracker.release(tracker.fail(first, {"wrong", "no"}, batch), false, batch);
    CHECK_FALSE(tracker.commit(batch));
    tracker.release(second, true, batch);
    CHECK(tracker.commit(batch));
    tracker.deliver();
    REQUIRE(told.size() == 1);
    CHECK((told[0].item == 5 && told[0].outcome == ItemOutcome::failed && !told[0].complete));
    CHECK(tracker.counts().failed == 1);
}

TEST_CASE("the memory pool wakes a stage once when what it was refused fits") {
    PoolRig rig;
    rig.hold(1, {1, 100, 800});
    CHECK(rig.pool.ask(0, {.bytes = 300}, rig.shortage) == MemoryPool::Grant::refused);
    rig.pool.wait(0, rig.shortage);
    rig.hold(1, {1, 100, 700});
    CHECK(rig.woken.empty());
    rig.hold(1, {1, 100, 600});
    rig.hold(1, {1, 100, 500});
    CHECK(rig.woken == std::vector<std::size_t>{0});
}

TEST_CASE("the memory pool lends a stage one overdraft, and the next when nothing below holds bytes") {
    PoolRig rig;
    const MemoryPool::Request request{.slot = &rig};
    rig.hold(0, {0, 0, 2000});
    REQUIRE(rig.pool.ask(0, request, rig.shortage) == MemoryPool::Grant::overdraft);
    rig.pool.overdraw(0, &rig);
    rig.hold(1, {0, 0, 10});
    CHECK(rig.pool.ask(0, request, rig.shortage) == MemoryPool::Grant::refused);
    rig.hold(1, {});
    CHECK(rig.pool.ask(0, request, rig.shortage) == MemoryPool::Grant::overdraft);
}

TEST_CASE("a call policy gives a block the rate's tokens that are there, and takes back the unused ones") {
    PolicyRig rig({.rate = Rate{10, 1s, 5}});
    limits::Ticket ticket = rig.ticket();
    limits::Permit permit;
    CHECK_FALSE(rig.offer(ticket, permit, 0s, 100));
    CHECK(permit.calls() == 5);
    rig.policy.note_calls_begun(ticket, permit, 3, {});
    rig.policy.end_call(ticket, permit, {}, {}, TimePoint::max());
    CHECK_FALSE(rig.offer(ticket, permit, 0s, 100));
    CHECK(permit.calls() == 2);
    rig.policy.end_call(ticket, permit, {}, {}, TimePoint::max());
    CHECK(rig.offer(ticket, permit, 0s) == 100ms);
}

TEST_CASE("a call policy wakes its stage when a permit comes back, and fails a ticket with no attempt left") {
    PolicyRig rig({.retry = {.attempts = 1}, .limits = {Limit({.concurrency = 1})}});
    limits::Ticket first = rig.ticket();
    limits::Ticket second = rig.ticket();
    limits::Permit held;
    limits::Permit wanted;
    CHECK_FALSE(rig.offer(first, held, 0s));
    CHECK(rig.offer(second, wanted, 0s));
    CHECK(rig.policy.blocks_every_call());
    rig.policy.end_call(first, held, {.failure = limits::TransientFailure{{"down", "", Severity::transient}}},
                        {}, TimePoint::max());
    CHECK(first.fails());
    CHECK(rig.notified == 1);
    CHECK_FALSE(rig.offer(second, wanted, 0s));
}

TEST_CASE("an admission queue offers one input for each key, the oldest first") {
    const PolicyRig rig({.limits = {Limit({.concurrency = 1}).per<int>([](int input) {
                             return std::to_string(input % 2);
                         })}});
    AdmissionQueue queue(0);
    for (const int number : {1, 3, 2, 4}) {
        Item input = numbers_block(number, 1).take_front();
        input.own_label().ticket = rig.ticket(number);
        queue.add_new(std::move(input));
    }
    std::vector<int> offered;
    const auto admits_even = [&](Item& input) {
        return offered.emplace_back(input.value.as<int>()) % 2 == 0;
    };
    while (queue.take_new(admits_even, [] { return false; })) continue;
    CHECK(offered == std::vector{1, 2, 1, 4, 1});
}

TEST_CASE("a run's lifecycle keeps the first error, and tells a deadline from the end of a grace") {
    RunLifecycle run({.deadline = 10s, .grace = 2s});
    run.begin({});
    const bool is_stopped = GENERATE(false, true);
    if (is_stopped) run.stop(TimePoint(1s));
    CHECK(run.next_due() == TimePoint(is_stopped ? 3s : 10s));
    CHECK_FALSE(run.note_time(TimePoint(2s)));
    CHECK(run.note_time(TimePoint(10s)));
    CHECK(run.ending().status() == (is_stopped ? Status::interrupted : Status::deadline));
    run.fail({"first", ""});
    run.fail({"second", ""});
    CHECK(run.ending().error.value_or(Error()).kind == "first");
}

}  // namespace weirline::engine
