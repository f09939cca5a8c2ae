// The start of a turn: its inputs, and its room downstream.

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
    const bool limited_by_step = stage.guard && stage.is_source();
    return computes && !timed_closely && !limited_by_step && !stage.is_batch() ? stage.turn_steps : 1;
}

// No room can be promised to a generator whose outputs have to wait for their place in the order.
bool runs_ahead(const Stage& stage, const Item& input) {
    return stage.plan.shape == Shape::one_to_many && !stage.is_oldest(input);
}

bool is_doomed(const limits::Ticket& ticket) { return ticket.standing == limits::Ticket::Standing::fails; }

}  // namespace

void Dataflow::mark_if_brief(Slot& slot) {
    if (!slot.stage.brief || (slot.stage.relay && slot.stage.relay->holds_all)) return;
    slot.brief = true;
    ++brief_turns_;
}

bool Dataflow::leave_to_running_turn(const Stage& stage) {
    if (stage.is_blocking() || (brief_turns_ == 0 && (!stage.light || light_turns_ == 0))) return false;
    needs_watching_ = true;
    return true;
}

bool Dataflow::lets_work_gather(const Stage& stage) {
    if (!stage.is_blocking() || stage.cap > 1 || !stage.brief || stage.guard ||
        stage.plan.options.priority != Priority::bulk || cancelled_ || timers_.manual() ||
        memory_.is_strained())
        return false;
    const auto has_backlog = [](const Stage* consumer) {
        return consumer->input.is_half_full() && consumer->input.held().items > 1;
    };
    const auto is_at_work = [&](const auto& other) {
        return other->index < stage.index && !other->is_source() && other->occupied > 0;
    };
    const bool more_comes =
        !stage.is_source() && !stage.input.is_half_full() && std::ranges::any_of(stages_, is_at_work);
    if (!more_comes && (stage.consumers.empty() || !std::ranges::all_of(stage.consumers, has_backlog)))
        return false;
    needs_watching_ = true;
    return true;
}

Slot* Dataflow::begin_turn(Stage& stage) {
    if (!stage.has_work()) return nullptr;
    if (stage.is_batch() && stage.ready.empty()) gather(stage);
    if (stage.ready.empty()) return admit(stage);
    Slot& slot = *stage.ready.front();
    stage.ready.pop_front();
    return resume(slot);
}

Slot* Dataflow::resume(Slot& slot) {
    const Stage& stage = slot.stage;
    if (stage.relay && begin_relay(slot)) return &slot;
    const bool generates = stage.plan.shape == Shape::one_to_many &&
                           (stage.is_source() || !runs_ahead(stage, slot.inputs[slot.retired]));
    reserve(slot, generates ? steps_wanted(stage) : 1);
    slot.cursor.store(slot.claimed, std::memory_order_relaxed);
    start(slot, slot.input_bytes());
    return &slot;
}

Slot* Dataflow::claim(Stage& stage, bool alone) {
    Slot& slot = occupy_slot(stage);
    const bool generates = stage.plan.shape == Shape::one_to_many;
    std::size_t steps = alone || runs_ahead(stage, stage.input.peek(0)) ? 1 : steps_wanted(stage);
    if (!generates) steps = std::min(steps, stage.input.queued());
    reserve(slot, steps);

    std::size_t wanted =
        std::min({slot.quota.steps, generates ? stage.turn_inputs : steps, stage.input.queued()});
    std::size_t largest = stage.input.peek(0).bytes;
    const Footprint& footprint = stage.plan.options.footprint;
    for (std::size_t index = 1; footprint.times_input > 0 && index < wanted; ++index) {
        const std::size_t bytes = stage.input.peek(index).bytes;
        if (bytes > largest && !memory_.fits(stage, footprint.of(bytes))) wanted = index;
        if (index < wanted) largest = std::max(largest, bytes);
    }
    if (slot.inputs.size() < wanted) slot.inputs.resize(wanted);
    slot.claimed = stage.input.claim_run(std::span(slot.inputs).first(wanted));
    stage.tally.in += slot.claimed;
    stage.input.release(slot.inputs.front());
    slot.cursor.store(1, std::memory_order_relaxed);
    start(slot, largest);
    return &slot;
}

// A batch gathers in its slot, not in the edge, so it may be larger than the buffer.
void Dataflow::gather(Stage& stage) {
    const BatchOptions& batch = stage.plan.batch;
    if (stage.gathering == nullptr) {
        // While one batch waits for a limit, the next can only grow by waiting too.
        const bool one_waits = !stage.resuming.empty() && stage.resuming.back()->ticket.attempts == 0;
        if (!stage.has_input() || !stage.has_free_slot() || one_waits) return;
        stage.gathering = &occupy_slot(stage);
        stage.gathering->phase = Slot::Phase::gathering;
        timers_.arm(stage.gathering->wake_timer, timers_.now() + batch.wait);
    }
    Slot& slot = *stage.gathering;
    const auto full = [&] {
        if (slot.claimed == 0) return false;
        if (slot.claimed >= batch.items || is_doomed(slot.ticket)) return true;
        if (!stage.has_input()) return slot.gathered_bytes > batch.bytes.count;
        return slot.gathered_bytes + stage.next_input().bytes > batch.bytes.count ||
               (stage.guard && is_doomed(stage.guard->lobby.oldest().ticket));
    };
    while (stage.has_input() && !full()) gather_one(slot);
    Memory::recharge(slot);
    if (full() || stage.must_flush()) wake(slot);
}

void Dataflow::gather_one(Slot& slot) {
    Stage& stage = slot.stage;
    Item item;
    if (stage.guard) {
        Lobby::Guest guest = stage.guard->lobby.take(stage.guard->lobby.heads().begin());
        item = std::move(guest.item);
        if (slot.claimed == 0) slot.ticket = std::move(guest.ticket);
        for (std::size_t index = 0; slot.claimed > 0 && index < slot.ticket.demands.size(); ++index) {
            if (!stage.guard->limits[index].is_weighed()) continue;
            slot.ticket.demands[index].cost += guest.ticket.demands[index].cost;
        }
    } else {
        stage.input.claim(0, item);
    }
    stage.input.release(item);
    ++stage.tally.in;
    slot.gathered_bytes += item.bytes;
    slot.add_input(std::move(item));
}

void Dataflow::reserve(Slot& slot, std::size_t steps) {
    Credit credit{steps - 1, no_bound};
    for (const Stage* consumer : slot.stage.consumers) {
        const Credit room = consumer->input.waiters.empty() ? consumer->input.room() : Credit();
        // Only a part, so that the edge's other producers and the other stages are not left without any.
        credit.bytes =
            std::min({credit.bytes, room.bytes / 2, memory_.room() / 4 / slot.stage.consumers.size()});
        credit.items = credit.bytes == 0 ? 0 : std::min(credit.items, room.items);
    }
    slot.quota = {credit.items + 1, credit.bytes};
    if (credit.items == 0) return;
    slot.reserved = credit;
    for (Stage* consumer : slot.stage.consumers) consumer->input.reserve(credit);
}

void Dataflow::start(Slot& slot, std::size_t input_bytes) {
    Stage& stage = slot.stage;
    const std::size_t outputs = stage.is_batch() ? slot.claimed + 1 : slot.quota.steps;
    const std::size_t products = outputs * std::max<std::size_t>(1, stage.consumers.size());
    if (slot.products.size() < products) slot.products.resize(products);
    if (stage.routes && slot.labels.size() < products) slot.labels.resize(products);
    slot.published.store(0, std::memory_order_relaxed);
    slot.committed = 0;
    slot.claimed_at_start = slot.claimed;
    slot.outcome = {};
    slot.phase = Slot::Phase::running;
    slot.woken = false;
    slot.seen_running = false;

    ++running_;
    ++stage.gauges.running;
    slot.light = stage.light;
    light_turns_ += slot.light ? 1 : 0;
    needs_watching_ = needs_watching_ || slot.quota.steps > 1;

    if (!slot.in_call) {
        slot.in_call = true;
        slot.time_left = stage.plan.options.timeout.value_or(Duration());
        ++stage.calls;
        slot.is_first_call = stage.gauges.calls_begun++ < std::max<std::size_t>(2, stage.cap / 4);
        if (!is_doomed(slot.ticket) && !stage.cancelled) {
            slot.footprint = stage.plan.options.footprint.of(input_bytes);
            stage.tally.concurrency.peak = std::max(stage.tally.concurrency.peak, stage.calls);
        }
        if (stage.guard) slot.call_began = timers_.now();
    }
    Memory::recharge(slot);
    start_clock(slot);
}

// A call's time runs while it computes or waits for its answer, and not while it waits for the run.
void Dataflow::start_clock(Slot& slot) {
    if (!slot.stage.plan.options.timeout || slot.stage.plan.wiring.times_itself) return;
    slot.timed_from = timers_.now();
    timers_.arm(slot.timeout_timer, slot.timed_from + slot.time_left);
}

void Dataflow::stop_clock(Slot& slot) {
    if (!slot.timeout_timer.armed()) return;
    timers_.disarm(slot.timeout_timer);
    slot.time_left -= timers_.now() - slot.timed_from;
}

}  // namespace weirline::engine
