// The end of a turn: what it says about the call, the stage's pace and the run.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

// Long enough to make a trip to the lock cheap, and short enough to keep the cores evenly loaded.
constexpr Duration turn_target = std::chrono::microseconds(200);
constexpr std::size_t most_turn_steps = 256;
constexpr Duration brief_turn = std::chrono::microseconds(100);

}  // namespace

void Dataflow::end_turn(Slot& slot) {
    Stage& stage = slot.stage;
    TurnOutcome& outcome = slot.outcome;
    --running_;
    measure_turn(slot);
    const bool had_room = cut(slot);
    resize_turns(stage, slot);

    if (outcome.fatal) {
        fail(blame(stage, std::move(*outcome.fatal)));
        cancel_stage(stage);
    } else if (outcome.failure && options_.policy == FailurePolicy::fail_fast) {
        fail(std::move(*outcome.failure));
    } else if (outcome.closes_run) {
        ending_.closed = true;
        cancel_stages();
    }
    if (outcome.ends_items) end_items();

    const bool limited_by_step = stage.guard && stage.is_source() && outcome.last == Step::more;
    if (outcome.last == Step::done) {
        end_call(slot);
        slot.phase = Slot::Phase::draining;
    } else if (outcome.last == Step::again || limited_by_step) {
        end_call(slot);
        slot.phase = Slot::Phase::ready;
        slot.needs_admission = true;
        if (outcome.movable && queue_retry(slot)) return;
    } else if (outcome.last == Step::more || slot.woken) {
        if (outcome.began_call) slot.time_left = stage.plan.options.timeout.value_or(Duration());
        stop_clock(slot);
        slot.phase = Slot::Phase::ready;
        slot.needs_admission = outcome.last == Step::more;
        slot.wanted_extra = 0;
    } else {
        wait(slot);
    }
    flush(slot, had_room);
}

void Dataflow::end_items() {
    lineages_.end_items();
    for (const auto& stage : stages_) {
        if (stage->is_above_items && !stage->cancelled) cancel_stage(*stage);
    }
}

void Dataflow::wait(Slot& slot) {
    slot.phase = Slot::Phase::waiting;
    ++slot.stage.gauges.waiting;
    slot.waiting_since = slot.wanted_extra > 0 ? TimePoint::max()
                         : timers_.manual()    ? timers_.now()
                                               : slot.outcome.ended;
    if (slot.outcome.wake_after) timers_.arm(slot.wake_timer, timers_.now() + *slot.outcome.wake_after);
    if (slot.wanted_extra == 0) return;
    stop_clock(slot);
    slot.was_paused = true;
    memory_.pause(slot);
}

// Lets the turn start no further step, and gives back its unstarted inputs and its reservation.
// Says whether it had one, in which case its products may pass the slots that wait for room.
bool Dataflow::cut(Slot& slot) {
    Stage& stage = slot.stage;
    light_turns_ -= std::exchange(slot.light, false) ? 1 : 0;
    brief_turns_ -= std::exchange(slot.brief, false) ? 1 : 0;
    const std::size_t started = slot.cursor.exchange(Slot::cut, std::memory_order_acq_rel);
    while (slot.claimed > started) {
        stage.input.hand_back(std::move(slot.inputs[--slot.claimed]));
        --stage.tally.in;
    }
    const Credit reserved = std::exchange(slot.reserved, {});
    for (Stage* consumer : stage.consumers) consumer->input.unreserve(reserved);
    return reserved.items > 0;
}

void Dataflow::resize_turns(Stage& stage, const Slot& slot) {
    if (slot.outcome.steps == 0) return;
    const Duration took = std::max(slot.outcome.took, Duration(1));
    const auto affordable = static_cast<std::size_t>(turn_target * slot.outcome.steps / took);
    stage.turn_steps =
        std::clamp<std::size_t>(std::min(affordable, 2 * stage.turn_steps), 1, most_turn_steps);
    stage.brief = took < brief_turn * (stage.is_blocking() ? slot.outcome.steps : 1);
    // A short turn says little: most of its time goes to reading the clock and warming the cache.
    const Duration margin = stage.light ? turn_overhead : Duration();
    stage.light = stage.plan.execution == Execution::cpu && took < light_step * slot.outcome.steps + margin;
    if (slot.outcome.began_call) stage.turn_inputs = std::max<std::size_t>(1, 2 * slot.claimed);
}

bool Dataflow::rescue_slow_turns() {
    bool look_again = std::exchange(needs_watching_, false) && running_ > 0;
    for (const auto& stage : stages_) {
        if (stage->relay && rescue_relay(*stage->relay)) look_again = true;
        for (std::size_t index = 0; index < stage->slots.size() && stage->calls > 0; ++index) {
            Slot& slot = *stage->slots[index];
            if (slot.phase != Slot::Phase::running ||
                (slot.reserved.items == 0 && !slot.light && !slot.brief))
                continue;
            if (std::exchange(slot.seen_running, true)) {
                stage->turn_steps = 1;
                stage->light = stage->brief = false;
                flush(slot, cut(slot));
            } else {
                look_again = true;
            }
        }
    }
    return look_again;
}

void Dataflow::end_call(Slot& slot) {
    timers_.disarm(slot.timeout_timer);
    slot.in_call = false;
    --slot.stage.calls;
    ++slot.call_number;
    slot.wakers = 0;
    slot.footprint = slot.extra = slot.wanted_extra = 0;
    if (slot.stage.guard) end_guarded_call(slot);
    const Interrupt interrupt = slot.interrupt.load(std::memory_order_relaxed);
    if (interrupt == Interrupt::timeout ||
        (interrupt != Interrupt::none && slot.outcome.last == Step::done)) {
        slot.interrupt.store(Interrupt::none);
        slot.stop = std::stop_source();
    }
}

void Dataflow::end_guarded_call(Slot& slot) {
    Stage& stage = slot.stage;
    Guard& guard = *stage.guard;
    std::optional<limits::Setback>& setback = slot.outcome.setback;
    const TimePoint now = timers_.now();
    const bool was_paused = std::exchange(slot.was_paused, false);
    if (stage.cancelled || slot.ticket.standing == limits::Ticket::Standing::fails) {
        slot.permit = {};
        return;
    }
    if (slot.outcome.waives_cost && !setback) {
        slot.permit.waive();
    } else if (guard.auto_cap) {
        if (setback) guard.auto_cap->note_overload(slot.call_began, now);
        if (!setback && !was_paused) guard.auto_cap->note_success(slot.call_began, now, stage.calls + 1);
        set_cap(stage, guard.auto_cap->cap());
    }
    if (setback) return guard.retries.judge(slot.ticket, slot.permit, std::move(*setback), now, deadline_);
    slot.permit.end(limits::Evidence::healthy, now);
    slot.ticket = {.demands = std::move(slot.ticket.demands)};
}

// Otherwise the item keeps its slot. In an ordered stage later items would lock it out, and over the
// budget its bytes are its stage's overdraft.
bool Dataflow::queue_retry(Slot& slot) {
    Stage& stage = slot.stage;
    Lobby& lobby = stage.guard->lobby;
    if (stage.is_ordered() || stage.cancelled || memory_.is_overdrawn() || !lobby.takes_retry() ||
        slot.ticket.standing == limits::Ticket::Standing::fails) {
        return false;
    }
    lobby.queue_retry({std::move(slot.inputs.front()), std::move(slot.ticket)});
    slot.claimed = 0;
    vacate(slot);
    return true;
}

}  // namespace weirline::engine
