// The end of a turn: its outputs go to the edges as there is room, and its finished inputs are released.

#include "stage_runner.hpp"

namespace weirline::engine {
namespace {

using Phase = Slot::Phase;

std::size_t most_undelivered(std::span<const Outbox> outboxes) {
    std::size_t most = 0;
    for (const Outbox& outbox : outboxes) most = std::max(most, outbox.items.size());
    return most;
}

}  // namespace

void StageRunner::end_turn(Slot& slot, Effects& effects) {
    const TurnOutcome& outcome = slot.outcome;
    const Step last = outcome.last;
    slot.phase = Phase::continuing;
    --working_;
    take_stock(slot, last == Step::done ? 0 : 1);
    count_turn(slot, effects);

    if (last == Step::done && is_cancelled_ && !stage_.is_source()) {
        abandon({slot.inputs.begin() + slot.finished, slot.inputs.end()}, effects);
        slot.finished = slot.inputs.size();
    }
    // For a source with limits, each step is a call.
    if (last == Step::done || last == Step::again || (last == Step::more && stage_.is_source() && policy_)) {
        end_attempt(slot, effects.now);
        slot.needs_admission = true;
        if (last == Step::done && slot.finished >= slot.inputs.size()) slot.phase = Phase::draining;
    } else if (last == Step::more || slot.attempt.is_woken) {
        stop_clock(slot, effects.now);
        // The calls before this one in the turn must not have used up its time.
        if (outcome.calls_ended > 0)
            slot.attempt.time_left = stage_.plan.options.timeout.value_or(Duration());
        slot.needs_admission = last == Step::more;
        slot.attempt.wanted_extra = 0;
    } else {
        wait(slot, effects.now);
    }
    commit(&slot, effects);
}

void StageRunner::count_turn(Slot& slot, Effects& effects) {
    const TurnOutcome& outcome = slot.outcome;
    Slot::Attempt& attempt = slot.attempt;
    meter_.tally.out += outcome.out;
    meter_.tally.dropped += outcome.dropped;
    effects.memory.held -= static_cast<std::int64_t>(outcome.shared_bytes);
    effects.memory.held += static_cast<std::int64_t>(outcome.group_bytes);
    effects.acks.add(slot.acks);

    sizer_.note_turn(outcome.steps, outcome.calls_begun, outcome.took);
    if (stage_.is_blocking()) {
        const StageOptions& options = stage_.plan.options;
        may_doze_.store(cap_ == 1 && sizer_.has_brief_steps() && options.priority == Priority::bulk &&
                            !options.rate && options.limits.empty() && !run_.clock,
                        std::memory_order_relaxed);
    }
    if (!run_.clock) attempt.took += outcome.took;
    if (!run_.clock && !stage_.is_blocking()) meter_.add_cpu(outcome.took);
    if (outcome.calls_ended > 0 && !is_cancelled_)
        meter_.end_calls(outcome.calls_ended, std::exchange(attempt.took, {}),
                         std::exchange(attempt.is_first, false));
    if (std::exchange(attempt.is_new, false) && slot.permit.held())
        policy_->note_calls_begun(slot.ticket, slot.permit, outcome.calls_begun, effects.now);

    const auto judge = [&](std::uint64_t more, const StageReport& tally) {
        if (auto error = run_.lifecycle.judge_failures(more, tally)) abort_run(std::move(*error), effects);
    };
    for (const auto& [at, error, is_answered] : outcome.failures) {
        StageRunner& blamed = runner_of(*at);
        std::unique_lock lock(blamed, std::defer_lock);
        if (&blamed != this) lock.lock();
        blamed.meter_.tally.in += &blamed != this ? 1 : 0;
        blamed.meter_.note_failure(error);
        if (at->on_event) at->tell({.error = error});
        judge(1, blamed.meter_.tally);
    }
    if (meter_.tally.failed > 0) judge(0, meter_.tally);
}

// Takes in what the turn has done so far, and gives back the inputs that it will not start.
// `started` is 1 if it is at work on the input after those that it has finished.
void StageRunner::take_stock(Slot& slot, std::size_t started) {
    const std::size_t progress = slot.progress();
    slot.finished += progress - std::exchange(slot.progress_seen, progress);
    for (Outbox& outbox : slot.open_outboxes(stage_)) outbox.take_in();

    // The first input has given up its credit, so it stays even if it has not been started.
    const std::size_t kept = std::max<std::size_t>(slot.finished + started, 1);
    if (stage_.is_batch() || slot.inputs.size() <= kept) return;
    Block unstarted = slot.inputs.split_after(kept);
    slot.credit.items -= unstarted.size();
    slot.credit.bytes -= unstarted.bytes();
    meter_.tally.in -= unstarted.size();
    edge_.put_back(std::move(unstarted));
}

// Moves the slot on as far as it can go, and then those that it was holding up. It may be null.
void StageRunner::commit(Slot* slot, Effects& effects) {
    has_looked_ = false;
    const auto next_in_order = [this] {
        Slot* const next = order_.take_next(is_cancelled_);
        if (next != nullptr) next->awaits_order = false;
        return next;
    };
    for (slot = slot != nullptr ? slot : next_in_order(); slot != nullptr; slot = next_in_order()) {
        const std::span<Outbox> outboxes = slot->open_outboxes(stage_);
        if (!slot->awaits_order && !is_cancelled_ && !is_oldest(slot->inputs) &&
            (slot->finished > 0 || most_undelivered(outboxes) > 0)) {
            slot->awaits_order = true;
            order_.hold(slot->inputs.sequence(), *slot);
        }
        for (std::size_t target = 0; target < outboxes.size() && !slot->awaits_order; ++target) {
            Outbox& outbox = outboxes[target];
            if (outbox.is_parked || outbox.items.empty()) continue;
            if (outbox.reserved.items > 0 || parked_[target].empty())
                runner_of(stage_.target(target))
                    .receive(stage_.index, outbox, parked_[target].empty(), slot->phase == Phase::running,
                             effects);
            outbox.is_parked = !outbox.items.empty();
            if (outbox.is_parked) parked_[target].push_back(slot);
        }
        return_room(*slot, effects);
        if (!slot->awaits_order) retire(*slot, effects);
        move_on(*slot, effects);
    }
}

void StageRunner::deliver_parked(Effects& effects) {
    for (std::size_t target = 0; target < parked_.size(); ++target) {
        for (bool has_room = true; has_room && !parked_[target].empty();) {
            Slot& slot = *parked_[target].front();
            Outbox& outbox = slot.outboxes[target];
            runner_of(stage_.target(target))
                .receive(stage_.index, outbox, true, slot.phase == Phase::running, effects);
            has_room = outbox.items.empty();
            outbox.is_parked = !has_room;
            if (has_room) parked_[target].take();
            commit(&slot, effects);
        }
    }
}

// On the consumer. Only the first of a producer's slots waits at the edge. A slot with reserved room passes
// all.
void StageRunner::receive(std::size_t producer, Outbox& outbox, bool is_first, bool is_in_use,
                          Effects& effects) {
    const std::lock_guard lock(*this);
    sample(effects.now);
    Block& items = outbox.items;
    const std::size_t offered = items.size();
    const bool may_push = outbox.reserved.items > 0 || edge_.is_next(producer);
    edge_.unreserve(std::exchange(outbox.reserved, {}));
    const MergeOrder* const merge = groups_ ? nullptr : stage_.merge_order.get();
    const auto is_in_order = [&] {
        return merge == nullptr || !items.front().label || merge->lets_in(items.front().label->order);
    };

    if (is_cancelled_) {
        abandon(items.first(offered), effects);
        items.drop_front(offered);
    } else if (groups_) {
        if (may_push && edge_.admits(items.front().bytes)) absorb(items, effects);
    } else if (merge == nullptr && stage_.gets_requests && std::ranges::any_of(items, &Item::request)) {
        if (may_push) receive_requests(items, effects);
    } else if (merge == nullptr) {
        if (may_push) edge_.push(items, offered, is_in_use);
    } else {
        while (may_push && !items.empty() && edge_.admits(items.front().bytes) && is_in_order()) {
            if (items.front().label) merge->note_entry(items.front().label->order);
            edge_.push(items, 1, true);
        }
    }
    if (is_first && items.size() < offered) edge_.stop_waiting(producer);
    if (is_first && !items.empty() && is_in_order()) edge_.wait(producer, items.front().bytes);
    if (items.size() < offered && (!policy_ || !policy_->blocks_every_call() || stage_.is_batch()))
        has_looked_ = false;
    publish(producer, effects);
}

void StageRunner::return_room(Slot& slot, Effects& effects) {
    effects.memory.promised -= static_cast<std::int64_t>(std::exchange(slot.promised, 0));
    for (std::size_t target = 0; target < stage_.consumers.size(); ++target) {
        if (slot.outboxes[target].reserved.items == 0) continue;
        StageRunner& consumer = runner_of(stage_.target(target));
        const std::lock_guard lock(consumer);
        consumer.edge_.unreserve(std::exchange(slot.outboxes[target].reserved, {}));
        consumer.publish(stage_.index, effects);
    }
}

// An input stays for each output that is still in the slot, so that waiting outputs are within the bounds
// too.
void StageRunner::retire(Slot& slot, Effects& effects) {
    const std::size_t undelivered = most_undelivered(slot.open_outboxes(stage_));
    std::size_t count =
        stage_.is_batch() && undelivered > 0 ? 0 : slot.finished - std::min(slot.finished, undelivered);
    // A running turn may yet hand in a failure, so its last input stays and keeps its place in the order.
    if (slot.phase == Phase::running && !stage_.is_source()) count = std::min(count, slot.inputs.size() - 1);
    if (count == 0) return;
    slot.finished -= count;
    if (stage_.is_source()) {
        meter_.tally.in += count;
        return;
    }
    const std::span<Item> finished = slot.inputs.first(count);
    if (stage_.gets_labels) {
        for (Item& input : finished) {
            if (input.label) end_label(input, effects);
        }
    }
    run_.acks->release(finished, effects.acks);
    slot.inputs.drop_front(count);
    order_.advance_to(slot.inputs.sequence());
    release_credit(slot);
}

void StageRunner::move_on(Slot& slot, Effects& effects) {
    const bool is_parked = slot.awaits_order || most_undelivered(slot.open_outboxes(stage_)) > 0;
    if (slot.phase == Phase::draining && !is_parked) {
        vacate(slot);
    } else if (slot.phase == Phase::continuing && is_parked) {
        // The stage that it waits for may need the same limit.
        slot.needs_admission = slot.needs_admission || slot.permit.held();
        slot.permit.end(limits::Evidence::healthy, effects.now);
    } else if (slot.phase == Phase::continuing && may_queue_retry(slot)) {
        slot.inputs.front().own_label().ticket = std::exchange(slot.ticket, {});
        waiting_->add_retry(slot.inputs.take_front());
        vacate(slot);
    } else if (slot.phase == Phase::continuing) {
        slot.phase = Phase::queued;
        const bool asks =
            std::exchange(slot.needs_admission, false) && slot.interruption() == Interrupt::none;
        (asks ? resuming_ : ready_).push_back(&slot);
    }
    recharge(slot);
    if (run_.memory.has_overdraft(stage_.index, &slot))
        run_.memory.note_overdraft_use(stage_.index, slot.phase == Phase::idle);
}

// Otherwise the input keeps its slot. In an ordered stage later ones would lock it out, and over the budget
// its bytes are its stage's overdraft.
bool StageRunner::may_queue_retry(const Slot& slot) const {
    return slot.outcome.is_movable && !stage_.is_ordered() && !is_cancelled_ && !slot.ticket.fails() &&
           slot.interruption() == Interrupt::none && waiting_->takes_retry() && !run_.memory.is_overdrawn();
}

// All of a slot's inputs but the first hold credit.
void StageRunner::release_credit(Slot& slot) {
    const Block& inputs = slot.inputs;
    const Credit kept = inputs.empty() || stage_.is_batch()
                            ? Credit()
                            : Credit{inputs.size() - 1, inputs.bytes() - inputs.front().bytes};
    edge_.release({slot.credit.items - kept.items, slot.credit.bytes - kept.bytes});
    slot.credit = kept;
}

// The edge counts the inputs that hold credit.
void StageRunner::recharge(Slot& slot) {
    const std::size_t input = slot.inputs.bytes() - slot.credit.bytes;
    std::size_t outputs = 0;
    if (slot.phase != Phase::running || !stage_.is_batch()) {
        for (const Outbox& outbox : slot.open_outboxes(stage_)) outputs += outbox.items.bytes();
    }
    // A finished call's input has become its output.
    const std::size_t items = slot.phase == Phase::draining ? std::max(input, outputs) : input + outputs;
    const std::size_t charge = items + slot.attempt.footprint + slot.attempt.extra;
    slot_bytes_ += charge - std::exchange(slot.charged, charge);
}

void StageRunner::vacate(Slot& slot) {
    slot.phase = Phase::idle;
    slot.needs_admission = false;
    for (Outbox& outbox : slot.outboxes) outbox.items.recycle();
    slot.inputs.recycle();
    idle_.insert(0, &slot);
    --occupied_;
    if (!policy_) return;
    // Where all tickets are alike, the next input has this one.
    slot.ticket = {.demands =
                       stage_.needs_tickets ? std::vector<limits::Demand>() : std::move(slot.ticket.demands)};
    if (is_idle()) policy_->note_idle();
}

void StageRunner::end_label(Item& item, Effects& effects) {
    const std::unique_ptr<Label> label = std::move(item.label);
    if (label->shared && --label->shared->copies > 0)
        effects.memory.held += static_cast<std::int64_t>(label->shared->bytes);
    if (!label->holds_key) return;
    if (std::optional<Item> next = key_order_->end(*label->order_key)) waiting_->add_new(std::move(*next));
    has_looked_ = false;
}

void StageRunner::abandon(std::span<Item> items, Effects& effects) {
    for (Item& item : items) {
        if (item.label) end_label(item, effects);
        if (item.lineage.parent != nullptr)
            run_.acks->release(std::exchange(item.lineage, {}), true, effects.acks);
        effects.discarded.push_back(std::move(item.value));
    }
}

}  // namespace weirline::engine
