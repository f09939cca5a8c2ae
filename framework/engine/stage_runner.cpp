#include "stage_runner.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/port.hpp>

namespace weirline::engine {
namespace {

// A turn has one timer for all its inputs, which is exact enough only for a timeout this long.
constexpr Duration shortest_shared_timeout = std::chrono::seconds(1);
// A node goes on with turns of single steps for this long, so that the next stage gets a block.
constexpr Duration longest_visit = std::chrono::microseconds(50);

// Where calls overlap by waiting, a slot with several inputs would make them wait for each other.
bool may_run_blocks(const Stage& stage) {
    const StageOptions& options = stage.plan.options;
    const bool is_timed_closely =
        options.timeout && *options.timeout < shortest_shared_timeout && !stage.plan.wiring.times_itself;
    const bool feeds_ordered_merge =
        std::ranges::any_of(stage.consumers, [](const Stage* one) { return one->merge_order != nullptr; });
    return stage.plan.execution != Execution::asynchronous && !stage.is_batch() && !is_timed_closely &&
           !feeds_ordered_merge;
}

}  // namespace

StageRunner::StageRunner(const Stage& stage, RunContext& run, std::uint64_t seed)
    : stage_(stage),
      run_(run),
      may_run_blocks_(may_run_blocks(stage)),
      edge_(stage.plan.options.buffer),
      open_producers_(stage.producers.size()),
      flowing_producers_(open_producers_),
      awaits_settling_(stage.plan.wiring.follows_items),
      parked_(stage.targets()),
      alarm_(run.threads.timers, [this] { catch_up(); }),
      straggler_alarm_(run.threads.timers, [this] { forget_lost_stragglers(); }) {
    const StagePlan& plan = stage.plan;
    meter_.tally.name = plan.name;
    meter_.tally.kind = plan.kind;
    if (!stage.limits.empty()) {
        policy_ = std::make_unique<CallPolicy>(
            plan, stage.limits, [this] { run_.dispatcher.notify(stage_.index); }, seed);
        waiting_ =
            std::make_unique<AdmissionQueue>(plan.options.retry.queue.value_or(plan.options.buffer.items));
    }
    if (plan.options.order_by) key_order_ = std::make_unique<KeyOrder>();
    if (!plan.gathers.empty()) groups_ = std::make_unique<CompleteGroups>(stage.is_ordered());
    set_cap((policy_ ? policy_->cap() : std::nullopt).value_or(concurrency_of(plan, run.cores)));
    if (!stage.is_source()) return;
    Slot& slot = occupy(spare_slot());
    slot.phase = Slot::Phase::queued;
    if (policy_) slot.ticket = CallPolicy::ticket_for(stage.limits, {}, now());
    resuming_.push_back(&slot);
}

void StageRunner::begin(TimePoint now) {
    const std::lock_guard lock(*this);
    meter_.begin(now);
}

void StageRunner::start(bool may_run) {
    update([&](Effects&) { is_started_ = may_run; });
}

void StageRunner::serve(TimePoint real_now) {
    Effects effects{run_.now(real_now)};
    lock();
    sample(effects.now);
    has_looked_ = false;
    if (is_cancelled_) wind_down(effects);
    deliver_parked(effects);
    while (Slot* const slot = claim(effects)) {
        const bool is_single_step = slot->quota.steps == 1;
        const bool is_slow = sizer_.has_slow_steps();
        release(effects);

        run_.dispatcher.run_turn([slot] { slot->run(); }, is_slow);
        const TimePoint ended = slot->outcome.ended;
        end_run_if_told(*slot);

        effects.now = run_.now(ended);
        lock();
        sample(effects.now);
        end_turn(*slot, effects);
        if (stage_.is_blocking() ? run_.dispatcher.is_short_of_threads()
                                 : !is_single_step || ended - real_now > longest_visit)
            break;
        if (is_cancelled_) wind_down(effects);
    }
    release(effects);
}

// Before the turn is committed, so that no stage starts anything on the strength of it.
void StageRunner::end_run_if_told(Slot& slot) {
    TurnOutcome& outcome = slot.outcome;
    const auto unanswered = std::ranges::find(outcome.failures, false, &TurnOutcome::Failed::is_answered);
    if (outcome.fatal) {
        run_.fail(stage_.blame(std::move(*outcome.fatal)));
        const std::lock_guard lock(*this);
        mark_cancelled();  // The run's end spares the stage that takes the failures, unless it is the cause.
    } else if (unanswered != outcome.failures.end() && run_.policy == FailurePolicy::fail_fast) {
        run_.fail(unanswered->at->blame(unanswered->error));
    } else if (outcome.closes_run) {
        run_.close();
    }
    if (outcome.ends_items) run_.end_items();
}

// The run can be told only once the lock is free. No other thread may start a call here in between.
void StageRunner::abort_run(Error error, Effects& effects) {
    is_aborting_ = true;
    effects.abort = std::move(error);
}

// Every change ends here. It releases the lock, and then does what could not be done under it.
void StageRunner::release(Effects& effects) {
    if (is_cancelled_) wind_down(effects);
    publish(stage_.index, effects);
    run_.memory.apply(effects.memory);
    const bool has_acks = run_.acks->commit(effects.acks);
    unlock();

    // A file's writer is left to doze only while more is on its way.
    for (Dispatcher::Wake& wake : effects.wakes) {
        if (!wake.may_wait || wake.to < wake.from) continue;
        wake.may_wait = std::ranges::any_of(std::span(run_.runners).first(wake.to), [](const auto& runner) {
            return runner->is_busy_.load(std::memory_order_relaxed);
        });
    }
    run_.dispatcher.send(effects.wakes);
    effects.wakes.clear();
    for (std::stop_source& stop : effects.stops) stop.request_stop();
    effects.stops.clear();
    effects.discarded.clear();
    if (has_acks) run_.acks->deliver();
    if (std::exchange(effects.rings_port, false)) stage_.plan.wiring.port->ring(effects.now);
    if (effects.spent_limit) run_.stop_for_quota(stage_, *std::exchange(effects.spent_limit, std::nullopt));
    if (effects.abort) run_.fail(*std::exchange(effects.abort, std::nullopt));
}

void StageRunner::publish_memory(Effects& effects) {
    const std::size_t retry_bytes = waiting_ ? waiting_->retry_bytes() : 0;
    run_.memory.set_levels(stage_.index,
                           {edge_.held().items, edge_.held().bytes, slot_bytes_ + retry_bytes + port_bytes_},
                           effects.memory);
}

// Tells the neighbours what this hold of the lock means for them. `cause` is the stage whose change it is.
void StageRunner::publish(std::size_t cause, Effects& effects) {
    if (groups_) queue_complete_groups(effects);
    const bool is_idle = this->is_idle();
    if (const auto& port = stage_.plan.wiring.port) {
        // What an outlet holds at the end is its reader's.
        port_bytes_ = is_cancelled_ || (is_idle && open_producers_ == 0) ? 0 : port->held_bytes.load();
        if (const TimePoint due = port->due; due != port_timer_.due()) timers_.arm(port_timer_, due);
    }
    publish_memory(effects);
    if (is_busy_.load(std::memory_order_relaxed) != (occupied_ > 0) && !stage_.is_source())
        is_busy_.store(occupied_ > 0, std::memory_order_relaxed);

    const bool is_dry = stage_.is_source() ? awaits_settling_ : is_idle && flowing_producers_ == 0;
    const Supply supply = is_idle && open_producers_ == 0 ? Supply::ended
                          : is_dry                        ? Supply::dry
                                                          : Supply::flowing;
    if (const Supply before = std::exchange(supply_, supply); before != supply) {
        for (std::size_t target = 0; target < stage_.targets(); ++target)
            runner_of(stage_.target(target)).note_supply(stage_.index, before, supply, effects);
    }

    // A file's reader or writer is better woken once half a buffer is there for it.
    const auto may_doze = [this](const StageRunner& runner) {
        return runner.may_doze_.load(std::memory_order_relaxed) && !is_cancelled_ &&
               !run_.memory.is_strained();
    };
    if (const std::optional<std::size_t> producer = edge_.waiter_with_room()) {
        effects.wakes.push_back(
            {stage_.index, *producer,
             may_doze(*run_.runners[*producer]) && edge_.is_half_full() && edge_.held().items > 1});
    }
    if (has_work()) {
        effects.wakes.push_back({cause, stage_.index,
                                 cause != stage_.index && may_doze(*this) && flowing_producers_ > 0 &&
                                     !edge_.is_half_full() && !edge_.has_waiters()});
    }
    if (!run_.clock && timers_.next_due() < alarm_due_) alarm_.set(alarm_due_ = timers_.next_due());
}

void StageRunner::note_supply(std::size_t producer, Supply before, Supply after, Effects& effects) {
    const std::lock_guard lock(*this);
    sample(effects.now);
    flowing_producers_ += (after == Supply::flowing ? 1 : 0) - (before == Supply::flowing ? 1 : 0);
    open_producers_ -= after == Supply::ended ? 1 : 0;
    publish(producer, effects);
}

// Of a cancelled stage. What waits is dropped, and each slot gets a last turn in which its call is abandoned.
void StageRunner::wind_down(Effects& effects) {
    if (!std::exchange(is_wound_down_, true)) {
        if (policy_) policy_->withdraw();
        timers_.disarm(next_look_);
        for (const auto& slot : slots_) interrupt(*slot, Interrupt::cancel, effects);
        if (std::exchange(is_short_of_memory_, false)) run_.memory.wait(stage_.index, {});
        commit(nullptr, effects);
        deliver_parked(effects);
    }
    for (Block inputs; !edge_.empty(); inputs.drop_front(inputs.size())) {
        edge_.take(Block::usual_capacity, inputs);
        edge_.release({inputs.size(), inputs.bytes()});
        abandon(inputs.first(inputs.size()), effects);
    }
    const auto any = [](Item&) { return true; };
    const auto never = [] { return false; };
    while (waiting_ && !waiting_->empty()) {
        const bool is_new = waiting_->has_new();
        Item input =
            *(is_new ? waiting_->take_new(any, never) : waiting_->take_retry(effects.now, any, never));
        if (is_new) edge_.release({1, input.bytes});
        abandon({&input, 1}, effects);
    }
}

bool StageRunner::stop_source() {
    bool was_running = false;
    update([&](Effects& effects) {
        Slot& slot = *slots_.front();
        was_running = slot.phase != Slot::Phase::idle && slot.phase != Slot::Phase::draining;
        if (!was_running) return;
        if (stage_.plan.drains) {
            effects.stops.push_back(slot.interrupt(Interrupt::none));
            return wake(slot, effects);
        }
        interrupt(slot, Interrupt::stop, effects);
        if (policy_) policy_->withdraw();
        timers_.disarm(next_look_);
    });
    return was_running;
}

void StageRunner::catch_up() {
    update([this](Effects& effects) {
        // Also if it is not due: the alarm keeps only its earliest time, and may have rung for an older one.
        alarm_due_ = TimePoint::max();
        while (const StageEvent* const event = timers_.take_due(effects.now)) {
            if (event->is_for_port) {
                effects.rings_port = true;
            } else if (event->slot == nullptr) {
                has_looked_ = false;
            } else if (event->is_timeout) {
                time_out(*event->slot, effects);
            } else {
                wake(*event->slot, effects);
            }
        }
    });
}

// A turn that two looks in a row have met is stuck in a slow step.
bool StageRunner::rescue_slow_turns() {
    bool looks_again = false;
    if (!may_run_blocks_) return false;
    update([&](Effects& effects) {
        for (std::size_t index = 0; index < slots_.size() && working_ > 0; ++index) {
            Slot& slot = *slots_[index];
            if (slot.phase != Slot::Phase::running || slot.quota.steps == 1) continue;
            if (slot.times_seen++ == 0) {
                looks_again = true;
            } else if (slot.cut_short()) {
                slot.quota.steps = 1;
                sizer_.note_stuck_step();
                take_stock(slot, 1);
                commit(&slot, effects);
            }
        }
    });
    return looks_again;
}

void StageRunner::give_up_calls() {
    update([this](Effects&) {
        if (policy_) policy_->give_up_calls();
        has_looked_ = false;
    });
}

void StageRunner::set_concurrency(std::size_t calls) {
    update([&](Effects&) {
        if (policy_) policy_->fix_cap();
        set_cap(calls);
    });
}

void StageRunner::set_buffer(Buffer buffer) {
    update([&](Effects&) { edge_.resize(buffer); });
}

void StageRunner::set_cap(std::size_t calls) {
    has_looked_ = false;
    meter_.tally.concurrency.limit = calls;
    cap_ = stage_.plan.execution == Execution::cpu ? std::min(calls, run_.cores) : calls;
}

void StageRunner::end_workers() {
    for (const auto& slot : slots_) slot->end_worker();
}

}  // namespace weirline::engine
