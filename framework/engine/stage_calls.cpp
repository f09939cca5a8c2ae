// A call between its turns: its wakers, its clock, its memory, and the ways in which it ends.

#include "stage_runner.hpp"

namespace weirline::engine {

using Phase = Slot::Phase;

// At the start of each turn. A call's time runs while it computes or waits for its answer, and not while it
// waits for the run.
void StageRunner::begin_attempt(Slot& slot, TimePoint now) {
    Slot::Attempt& attempt = slot.attempt;
    const std::optional<Duration>& timeout = stage_.plan.options.timeout;
    attempt.is_woken = false;
    if (!std::exchange(attempt.is_under_way, true)) {
        attempt.is_new = true;
        attempt.is_first = meter_.begin_call(cap_);
        attempt.began = now;
        attempt.time_left = timeout.value_or(Duration());
        ++calls_;
        std::size_t& peak = meter_.tally.concurrency.peak;
        if (!slot.ticket.fails() && !is_cancelled_) peak = std::max(peak, calls_);
    }
    if (timeout && !stage_.plan.wiring.times_itself)
        timers_.arm(slot.timeout_timer, now + std::min(attempt.time_left, forever));
}

void StageRunner::stop_clock(Slot& slot, TimePoint now) {
    if (!slot.timeout_timer.armed()) return;
    slot.attempt.time_left = slot.timeout_timer.due() - now;
    timers_.disarm(slot.timeout_timer);
}

void StageRunner::end_attempt(Slot& slot, TimePoint now) {
    const Slot::Attempt attempt = std::exchange(slot.attempt, {});
    TurnOutcome& outcome = slot.outcome;
    timers_.disarm(slot.timeout_timer);
    if (attempt.wakers > 0 && stage_.plan.wiring.outlives_timeout && !is_cancelled_) keep_straggler(slot);
    ++slot.attempt_number;
    if (policy_ && (is_cancelled_ || slot.ticket.fails() ||
                    (slot.interruption() == Interrupt::cancel && !outcome.transient))) {
        if (slot.billing.waives_quota) slot.permit.waive_quotas();
        slot.permit = {};
    } else if (policy_) {
        policy_->end_call(slot.ticket, slot.permit,
                          {outcome.waived, std::move(outcome.transient), attempt.began, calls_,
                           attempt.was_paused, &slot.billing,
                           stage_.on_event ? [this](RunEvent event) { stage_.tell(std::move(event)); }
                                           : std::function<void(RunEvent)>()},
                          now, run_.lifecycle.deadline());
        if (const std::optional<std::size_t> cap = policy_->cap()) set_cap(*cap);
    }
    slot.billing = {};
    --calls_;
    const Interrupt interrupt = slot.interruption();
    if (interrupt == Interrupt::timeout || (interrupt != Interrupt::none && outcome.last == Step::done))
        slot.clear_interrupt();
}

void StageRunner::keep_straggler(Slot& slot) {
    const Duration patience =
        stage_.plan.wiring.heeds_stop ? run_.lifecycle.grace() : stage_.plan.options.retry.within;
    const TimePoint lost_at = std::chrono::steady_clock::now() + std::min(patience, forever);
    stragglers_.emplace(std::pair(&slot, slot.attempt_number), Straggler{slot.permit.duplicate(), lost_at});
    straggler_alarm_.set(lost_at);
}

void StageRunner::forget_lost_stragglers() {
    update([this](Effects&) {
        const TimePoint now = std::chrono::steady_clock::now();
        const std::size_t lost =
            std::erase_if(stragglers_, [&](const auto& entry) { return entry.second.lost_at <= now; });
        if (lost > 0)
            stage_.notes.count("calls whose reply had still not come long after their timeout", lost);
        for (const auto& [call, straggler] : stragglers_) straggler_alarm_.set(straggler.lost_at);
        has_looked_ = false;
    });
}

void StageRunner::wait(Slot& slot, TimePoint now) {
    Slot::Attempt& attempt = slot.attempt;
    slot.phase = Phase::waiting;
    ++working_;
    attempt.waiting_since = attempt.wanted_extra > 0 ? TimePoint::max() : now;
    if (slot.outcome.wake_after)
        timers_.arm(slot.wake_timer, now + std::min(*slot.outcome.wake_after, forever));
    if (attempt.wanted_extra == 0) return;
    stop_clock(slot, now);
    attempt.was_paused = true;
    paused_.push_back(&slot);
}

void StageRunner::wake(Slot& slot, Effects& effects) {
    Slot::Attempt& attempt = slot.attempt;
    if (slot.phase == Phase::running) attempt.is_woken = true;
    if (slot.phase == Phase::gathering) {
        gathering_ = nullptr;
        slot.needs_admission = true;
    } else if (slot.phase == Phase::waiting) {
        --working_;
        if (attempt.waiting_since == TimePoint::max()) {
            paused_.remove(&slot);
        } else {
            attempt.took += effects.now - attempt.waiting_since;
        }
    } else {
        return;
    }
    attempt.wanted_extra = 0;
    timers_.disarm(slot.wake_timer);
    stop_clock(slot, effects.now);
    slot.phase = Phase::continuing;
    commit(&slot, effects);
}

void StageRunner::interrupt(Slot& slot, Interrupt reason, Effects& effects) {
    if (slot.phase == Phase::idle || slot.phase == Phase::draining) return;
    effects.stops.push_back(slot.interrupt(reason));
    if (slot.phase == Phase::queued && resuming_.remove(&slot)) ready_.push_back(&slot);
    wake(slot, effects);
}

Waker StageRunner::make_waker(Turn& turn) {
    auto& slot = static_cast<Slot&>(turn);
    const std::lock_guard lock(*this);
    ++slot.attempt.wakers;
    return Waker([this, gate = run_.gate, &slot, attempt = slot.attempt_number] {
        gate->pass([&] {
            update([&](Effects& effects) {
                if (stragglers_.erase({&slot, attempt}) > 0) has_looked_ = false;
                if (slot.attempt_number != attempt) return;
                --slot.attempt.wakers;
                wake(slot, effects);
            });
        });
    });
}

Receipt StageRunner::make_receipt(Lineage lineage) {
    run_.acks->hold_receipt();
    return Receipt([this, gate = run_.gate, acks = run_.acks, lineage](bool is_confirmed) {
        AckBatch batch;
        acks->release(lineage, !is_confirmed, batch);
        gate->pass([&] {
            if (acks->commit(batch)) acks->deliver();
            if (!is_confirmed && !run_.lifecycle.is_cancelled())
                run_.fail(stage_.blame({"dropped", "a receipt was destroyed unconfirmed", Severity::fatal}));
            acks->end_receipt();
        });
    });
}

void StageRunner::extend_timeout_on(Turn& turn, std::shared_ptr<std::atomic<bool>> has_progressed) {
    const std::lock_guard lock(*this);
    static_cast<Slot&>(turn).attempt.has_progressed = std::move(has_progressed);
}

void StageRunner::time_out(Slot& slot, Effects& effects) {
    const auto& has_progressed = slot.attempt.has_progressed;
    if (!has_progressed || !has_progressed->exchange(false))
        return interrupt(slot, Interrupt::timeout, effects);
    timers_.arm(slot.timeout_timer, effects.now + stage_.plan.options.timeout.value_or(forever));
}

bool StageRunner::restart_timeout(Turn& turn) {
    auto& slot = static_cast<Slot&>(turn);
    bool has_timed_out = false;
    update([&](Effects& effects) {
        has_timed_out = slot.interruption() == Interrupt::timeout;
        if (!has_timed_out) return;
        slot.clear_interrupt();
        slot.attempt.is_woken = false;
        timers_.arm(slot.timeout_timer, effects.now + stage_.plan.options.timeout.value_or(forever));
    });
    return has_timed_out;
}

void StageRunner::await_settling(bool awaits) {
    update([&](Effects&) { awaits_settling_ = awaits; });
}

bool StageRunner::hold(Turn& turn, std::size_t bytes, bool only_if_plentiful) {
    auto& slot = static_cast<Slot&>(turn);
    if (only_if_plentiful && !run_.memory.has_plenty_for(bytes)) return false;
    const std::lock_guard lock(*this);
    Effects effects{};
    Round round{effects};
    slot.attempt.wanted_extra = bytes > slot.attempt.extra ? std::min(bytes, no_bound >> 16U) : 0;
    const bool is_granted = slot.attempt.wanted_extra == 0 || grant_extra(slot, paused_.empty(), round);
    if (only_if_plentiful) slot.attempt.wanted_extra = 0;
    publish_memory(effects);
    run_.memory.apply(effects.memory);
    return is_granted;
}

bool StageRunner::grant_extra(Slot& slot, bool may_fit, Round& round) {
    Slot::Attempt& attempt = slot.attempt;
    const std::size_t more = attempt.wanted_extra - attempt.extra;
    // A call that has the overdraft must be able to finish.
    if (!run_.memory.has_overdraft(stage_.index, &slot)) {
        const MemoryPool::Grant grant =
            run_.memory.ask(stage_.index, {more, &slot, may_fit, is_oldest(slot.inputs)}, round.shortage);
        if (grant == MemoryPool::Grant::refused) return false;
        if (grant == MemoryPool::Grant::overdraft) run_.memory.overdraw(stage_.index, &slot);
        round.effects.memory.promised -= static_cast<std::int64_t>(more);
    }
    attempt.extra = std::exchange(attempt.wanted_extra, 0);
    recharge(slot);
    return true;
}

// The first in line goes on if it fits. One further back may have the overdraft, or be the only one that can
// get it.
void StageRunner::resume_paused(Round& round) {
    while (!paused_.empty()) {
        Slot* slot = paused_.front();
        if (!grant_extra(*slot, true, round)) {
            const std::size_t place = paused_.find_if([&](const Slot* one) {
                return stage_.is_ordered() ? is_oldest(one->inputs)
                                           : run_.memory.has_overdraft(stage_.index, one);
            });
            if (place == 0 || place == paused_.size()) return;
            slot = paused_[place];
            if (!grant_extra(*slot, false, round)) return;
        }
        wake(*slot, round.effects);
    }
}

// Not as the stage's overdraft, which its oldest item may yet need.
void StageRunner::lend_memory(const Slot* paused) {
    update([&](Effects& effects) {
        const std::size_t place = paused_.find_if([&](const Slot* one) { return one == paused; });
        if (place == paused_.size()) return;
        Slot& slot = *paused_[place];
        slot.attempt.extra = slot.attempt.wanted_extra;
        wake(slot, effects);
    });
}

}  // namespace weirline::engine
