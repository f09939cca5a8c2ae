// The start of a turn: which slot runs, on which inputs, and with how much room.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

// A turn has one timer for all its inputs, which is exact enough only for a timeout this long.
constexpr Duration shortest_shared_timeout = std::chrono::seconds(1);

// Where calls overlap by waiting, a slot with several inputs would make them wait for each other.
std::size_t steps_wanted(const Stage& stage) {
    const StagePlan& plan = stage.plan;
    const bool computes = plan.execution == Execution::cpu || (stage.is_blocking() && stage.cap == 1);
    const bool timed_closely = plan.options.timeout && *plan.options.timeout < shortest_shared_timeout;
    return computes && !timed_closely && !stage.is_batch() ? stage.turn_steps : 1;
}

// No room can be promised to a generator whose outputs have to wait for their place in the order.
bool runs_ahead(const Stage& stage, const Item& input) {
    return stage.is_ordered() && stage.plan.shape == Shape::one_to_many &&
           input.sequence != stage.next_in_order;
}

bool has_free_slot(const Stage& stage) {
    // After its cap was lowered, an ordered stage's slots may all be waiting for this very item.
    return stage.occupied < stage.cap ||
           (stage.is_ordered() && stage.input.peek(0).sequence == stage.next_in_order);
}

}  // namespace

bool Dataflow::has_work(const Stage& stage) {
    if (!stage.ready.empty()) return true;
    if (stage.gathering != nullptr) return !stage.input.empty() || stage.input_ended;
    return !stage.input.empty() && has_free_slot(stage);
}

bool Dataflow::leave_to_light_turn(const Stage& stage) {
    if (!stage.light || light_turns_ == 0) return false;
    needs_watching_ = true;
    return true;
}

Slot* Dataflow::begin_turn(Stage& stage) {
    if (!has_work(stage)) return nullptr;
    if (stage.ready.empty() && !stage.is_batch()) return claim(stage);
    if (stage.ready.empty() && gather(stage) == nullptr) return nullptr;

    Slot& slot = *stage.ready.front();
    stage.ready.pop_front();
    const bool generates = stage.plan.shape == Shape::one_to_many &&
                           (stage.is_source() || !runs_ahead(stage, slot.inputs[slot.retired]));
    reserve(slot, generates ? steps_wanted(stage) : 1);
    slot.cursor.store(slot.claimed, std::memory_order_relaxed);
    start(slot);
    return &slot;
}

Slot* Dataflow::claim(Stage& stage) {
    Slot& slot = occupy_slot(stage);
    const bool generates = stage.plan.shape == Shape::one_to_many;
    std::size_t steps = runs_ahead(stage, stage.input.peek(0)) ? 1 : steps_wanted(stage);
    if (!generates) steps = std::min(steps, stage.input.queued());
    reserve(slot, steps);

    const std::size_t wanted = std::min(slot.quota.steps, generates ? stage.turn_inputs : steps);
    take_inputs(slot, wanted);
    stage.input.release(slot.inputs.front());
    slot.cursor.store(1, std::memory_order_relaxed);
    start(slot);
    return &slot;
}

// A batch gathers in its slot, not in the edge, so it may be larger than the buffer.
Slot* Dataflow::gather(Stage& stage) {
    const BatchOptions& batch = stage.plan.batch;
    if (stage.gathering == nullptr) {
        stage.gathering = &occupy_slot(stage);
        stage.gathering->phase = Slot::Phase::gathering;
        timers_.arm(stage.gathering->wake_timer, timers_.now() + batch.wait);
    }
    Slot& slot = *stage.gathering;
    const auto full = [&] {
        const std::size_t next_bytes = stage.input.empty() ? 0 : stage.input.peek(0).bytes;
        return slot.claimed >= batch.items ||
               (slot.claimed > 0 && slot.gathered_bytes + next_bytes > batch.bytes.count);
    };
    while (!stage.input.empty() && !full()) {
        take_inputs(slot, 1);
        stage.input.release(slot.inputs[slot.claimed - 1]);
        slot.gathered_bytes += slot.inputs[slot.claimed - 1].bytes;
    }
    if (!full() && !stage.input_ended) return nullptr;
    wake(slot);
    return &slot;
}

void Dataflow::take_inputs(Slot& slot, std::size_t most) {
    if (slot.inputs.size() < slot.claimed + most) slot.inputs.resize(slot.claimed + most);
    const std::size_t taken = slot.stage.input.claim_run(std::span(slot.inputs).subspan(slot.claimed, most));
    slot.claimed += taken;
    slot.stage.tally.in += taken;
}

void Dataflow::reserve(Slot& slot, std::size_t steps) {
    Credit credit{steps - 1, no_bound};
    for (const Stage* consumer : slot.stage.consumers) {
        const Credit room = consumer->input.waiters.empty() ? consumer->input.room() : Credit();
        credit.items = std::min(credit.items, room.items);
        // Half, so that the edge's other producers are not left without any.
        credit.bytes = std::min(credit.bytes, room.bytes / 2);
    }
    slot.quota = {credit.items + 1, credit.bytes};
    if (credit.items == 0) return;
    slot.reserved = credit;
    for (Stage* consumer : slot.stage.consumers) consumer->input.reserve(credit);
}

void Dataflow::start(Slot& slot) {
    Stage& stage = slot.stage;
    const std::size_t outputs = stage.is_batch() ? slot.claimed + 1 : slot.quota.steps;
    const std::size_t products = outputs * std::max<std::size_t>(1, stage.consumers.size());
    if (slot.products.size() < products) slot.products.resize(products);
    slot.published.store(0, std::memory_order_relaxed);
    slot.committed = 0;
    slot.claimed_at_start = slot.claimed;
    slot.outcome = {};
    slot.phase = Slot::Phase::running;
    slot.woken = false;
    slot.seen_running = false;
    ++running_;
    slot.light = stage.light;
    light_turns_ += slot.light ? 1 : 0;
    needs_watching_ = needs_watching_ || slot.quota.steps > 1;

    if (!slot.in_call) {
        slot.in_call = true;
        slot.time_left = stage.plan.options.timeout.value_or(Duration());
        stage.tally.concurrency.peak = std::max(stage.tally.concurrency.peak, ++stage.calls);
    }
    start_clock(slot);
}

// A call's time runs while it computes or waits for its answer, and not while it waits for the run.
void Dataflow::start_clock(Slot& slot) {
    if (!slot.stage.plan.options.timeout) return;
    slot.timed_from = timers_.now();
    timers_.arm(slot.timeout_timer, slot.timed_from + slot.time_left);
}

void Dataflow::stop_clock(Slot& slot) {
    if (!slot.timeout_timer.armed()) return;
    timers_.disarm(slot.timeout_timer);
    slot.time_left -= timers_.now() - slot.timed_from;
}

}  // namespace weirline::engine
