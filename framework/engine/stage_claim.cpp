// The start of a turn: which call goes next, its inputs, and its room downstream. Slots that have begun come
// first, then retries that are due, and then new input. Each needs memory, and then its limits' permit.

#include "stage_runner.hpp"

#include <ranges>

namespace weirline::engine {

using Grant = MemoryPool::Grant;

bool StageRunner::has_work() const {
    if (!is_started_) return false;
    if (!ready_.empty() || (gathering_ != nullptr && (has_input() || must_flush()))) return true;
    if (has_looked_) return false;
    // Whoever waits for memory or stands in a limit's line owes the others another look.
    return (has_input() && has_free_slot()) || !resuming_.empty() || !paused_.empty() ||
           is_short_of_memory_ ||
           (policy_ && ((waiting_->has_retries() && occupied_ < free_cap()) || policy_->is_in_line()));
}

// After its cap was lowered, an ordered stage's slots may all be waiting for the next input.
bool StageRunner::has_free_slot() const {
    return occupied_ < free_cap() ||
           (stage_.is_ordered() && stragglers_.empty() && !edge_.empty() && is_oldest(edge_.front()));
}

// No room can be promised to a generator whose outputs have to wait for their place in the order.
std::size_t StageRunner::steps_for(const Block& inputs) const {
    const bool runs_ahead = stage_.plan.shape == Shape::one_to_many && !is_oldest(inputs);
    const bool overlaps = stage_.is_blocking() && (cap_ > 1 || (policy_ && policy_->cap()));
    return may_run_blocks_ && !runs_ahead && !overlaps ? sizer_.steps() : 1;
}

Slot* StageRunner::claim(Effects& effects) {
    if (!is_started_) return nullptr;
    // Far from the budget, the totals can wait for the end of this hold.
    publish_memory(effects);
    if (!run_.memory.has_plenty_for(static_cast<std::size_t>(std::max<std::int64_t>(effects.memory.held, 0))))
        run_.memory.apply(effects.memory);
    Round round{effects};
    resume_paused(round);
    if (stage_.is_batch() && ready_.empty()) gather(effects);

    Slot* slot = nullptr;
    if (!ready_.empty()) {
        slot = ready_.take();
        reserve_room(*slot, stage_.plan.shape == Shape::one_to_many && !(stage_.is_source() && policy_)
                                ? steps_for(slot->inputs)
                                : 1);
    } else if (!is_aborting_ && !is_cancelled_) {
        slot = admit_next(round);
    }
    has_looked_ = slot == nullptr;
    if (slot != nullptr) begin_turn(*slot, effects);
    if (std::exchange(is_short_of_memory_, round.shortage.any()) || is_short_of_memory_)
        run_.memory.wait(stage_.index, round.shortage);
    return slot;
}

Slot* StageRunner::admit_next(Round& round) {
    if (!policy_) {
        Slot* const slot = admit_resuming(round);
        return slot != nullptr ? slot : admit_from_edge(round);
    }
    policy_->begin_round(round.effects.now = now(), edge_.has_urgent());
    Slot* slot = admit_resuming(round);
    if (slot == nullptr) slot = admit_waiting(true, round);
    if (slot == nullptr) slot = admit_waiting(false, round);
    if (slot == nullptr) slot = admit_from_edge(round);
    if (slot == nullptr && policy_->let_retries_probe()) {
        slot = admit_resuming(round);
        if (slot == nullptr) slot = admit_waiting(true, round);
    }
    if (auto spent = policy_->take_spent_limit()) round.effects.spent_limit = std::move(spent);
    timers_.arm(next_look_, policy_->end_round(slot != nullptr));
    return slot;
}

Slot* StageRunner::admit_resuming(Round& round) {
    for (std::size_t place = 0; place < resuming_.size(); ++place) {
        Slot& slot = *resuming_[place];
        const bool is_oldest = this->is_oldest(slot.inputs);
        const std::size_t steps = stage_.plan.shape == Shape::one_to_many ? steps_for(slot.inputs) : 1;
        if (slot.attempt.is_under_way) {
            const Grant grant = ask_memory(slot, 0, is_oldest, round);
            // Whoever has the memory may need the same limit.
            if (grant == Grant::refused) slot.permit.end(limits::Evidence::healthy, round.effects.now);
            if (grant == Grant::refused ||
                (policy_ && !slot.permit.held() && !policy_->reenter(slot.ticket, slot.permit)))
                continue;
            if (grant == Grant::overdraft) run_.memory.overdraw(stage_.index, &slot);
            reserve_room(slot, grant == Grant::overdraft ? 1 : steps);
            return resuming_.take(place);
        }
        if (!stragglers_.empty() && calls_ >= free_cap() && !slot.ticket.fails()) continue;
        // The cap has been lowered. The other calls may be waiting for this one's place, or its overdraft.
        if (calls_ >= cap_ && !(stage_.is_ordered() && is_oldest) &&
            !run_.memory.has_overdraft(stage_.index, &slot))
            continue;
        if (!admit(slot, {slot.ticket, slot.inputs.bytes(), is_oldest, steps, stage_.is_source() ? steps : 1},
                   round))
            continue;
        if (stage_.is_source() && policy_)
            slot.quota.steps = std::clamp<std::size_t>(slot.permit.calls(), 1, slot.quota.steps);
        return resuming_.take(place);
    }
    return nullptr;
}

Slot* StageRunner::admit_waiting(bool retries, Round& round) {
    if (occupied_ >= free_cap() || !(retries ? waiting_->has_retries() : waiting_->has_new())) return nullptr;
    Slot& slot = spare_slot();
    const auto admits = [&](Item& input) { return admit(slot, {input.label->ticket, input.bytes}, round); };
    const auto is_hopeless = [&] {
        return policy_->blocks_every_call() || (!retries && round.shortage.any());
    };
    std::optional<Item> input = retries ? waiting_->take_retry(round.effects.now, admits, is_hopeless)
                                        : waiting_->take_new(admits, is_hopeless);
    if (!input) return nullptr;
    if (!retries) {
        edge_.release({1, input->bytes});
        ++meter_.tally.in;
    }
    slot.ticket = std::move(input->label->ticket);
    slot.inputs.push_back(std::move(*input));
    return &occupy(slot);
}

Slot* StageRunner::admit_from_edge(Round& round) {
    while (!stage_.is_batch() && !edge_.empty() && has_free_slot()) {
        Slot& slot = spare_slot();
        const Block& next = edge_.front();
        Item& first = next.front();
        const bool generates = stage_.plan.shape == Shape::one_to_many;
        if (key_order_ && !key_order_->is_free(first)) {
            if (stage_.is_ordered()) break;
            key_order_->hold_back(take_from_edge(slot));
            continue;
        }
        std::size_t most =
            stage_.needs_tickets ? 1 : std::min(edge_.queued(), generates ? sizer_.inputs() : no_bound);
        if (stage_.gets_requests) most = inputs_to_share(std::min(most, sizer_.steps()));
        const std::size_t steps = std::min(steps_for(next), generates ? no_bound : most);
        if (policy_ && !stage_.needs_tickets && slot.ticket.demands.empty())
            slot.ticket = CallPolicy::ticket_for(stage_.limits, {}, round.effects.now);
        limits::Ticket& ticket = stage_.needs_tickets ? first.label->ticket : slot.ticket;

        const bool is_behind_its_key = stage_.needs_tickets && waiting_->has_lane_for(first);
        if (!is_behind_its_key && admit(slot, {ticket, first.bytes, is_oldest(next), steps, most}, round)) {
            if (stage_.needs_tickets) slot.ticket = std::move(ticket);
            if (key_order_) key_order_->begin(first);
            claim_block(slot,
                        std::min({most, slot.quota.steps,
                                  policy_ ? std::max<std::size_t>(slot.permit.calls(), 1) : most}),
                        round.effects);
            return &occupy(slot);
        }
        // Only where its own key is in the way may others pass it.
        if (!stage_.needs_tickets || stage_.is_ordered() || policy_->blocks_every_call() ||
            round.shortage.any())
            break;
        if (key_order_) key_order_->begin(first);
        waiting_->add_new(take_from_edge(slot));
    }
    return nullptr;
}

// It keeps its credit.
Item StageRunner::take_from_edge(Slot& spare) {
    edge_.take(1, spare.inputs);
    return spare.inputs.take_front();
}

MemoryPool::Grant StageRunner::ask_memory(const Slot& slot, std::size_t bytes, bool is_oldest, Round& round) {
    if (bytes == 0 && stage_.plan.role == Role::sink) return Grant::within_budget;
    return run_.memory.ask(stage_.index, {bytes, &slot, paused_.empty(), is_oldest}, round.shortage);
}

// Sets the slot's quota and its permit.
bool StageRunner::admit(Slot& slot, const Applicant& applicant, Round& round) {
    limits::Ticket& ticket = applicant.ticket;
    slot.quota = {};
    if (policy_ && !policy_->is_due(ticket)) return false;
    if (ticket.fails()) return true;
    const std::size_t footprint = stage_.plan.options.footprint.of(applicant.bytes);
    const Grant grant = ask_memory(slot, footprint, applicant.is_oldest, round);
    if (grant == Grant::refused) return false;

    MemoryPool::Change promise{.promised = -static_cast<std::int64_t>(footprint)};
    reserve_room(slot, grant == Grant::overdraft ? 1 : applicant.steps);
    const bool is_admitted =
        !policy_ || policy_->enter(ticket, slot.permit, std::min(applicant.calls, slot.quota.steps));
    if (!is_admitted || ticket.fails()) {
        promise.promised -= static_cast<std::int64_t>(std::exchange(slot.promised, 0));
        return_room(slot, round.effects);
        slot.quota = {};
        run_.memory.apply(promise);
        return is_admitted;
    }
    // The footprint is charged to the slot in the same step in which its promise goes back.
    round.effects.memory.promised += promise.promised;
    slot.attempt.footprint = footprint;
    if (grant == Grant::overdraft) run_.memory.overdraw(stage_.index, &slot);
    return true;
}

// A turn of one step needs no room, since its output can wait in the slot.
void StageRunner::reserve_room(Slot& slot, std::size_t steps) {
    const std::size_t consumers = stage_.consumers.size();
    Credit credit{steps, no_bound};
    for (std::size_t target = 0; target < consumers && credit.items > 1; ++target) {
        StageRunner& consumer = runner_of(stage_.target(target));
        const std::lock_guard lock(consumer);
        credit = slot.outboxes[target].reserved = consumer.edge_.reserve(credit);
    }
    if (consumers > 0 && credit.items > 1) {
        slot.promised = run_.memory.promise_up_to(std::min(credit.bytes, no_bound / consumers) * consumers);
        credit.bytes = slot.promised / consumers;
    }
    slot.quota = {std::max<std::size_t>(credit.items, 1), credit.bytes};
}

// A turn's footprint is that of its largest input.
void StageRunner::claim_block(Slot& slot, std::size_t most, Effects& effects) {
    const Footprint& footprint = stage_.plan.options.footprint;
    if (footprint.times_input > 0 && most > 1) {
        most = std::min(most, edge_.front().size());
        const std::size_t more =
            footprint.of(std::ranges::max(edge_.front().first(most) | std::views::transform(&Item::bytes))) -
            slot.attempt.footprint;
        MemoryPool::Shortage ignored;
        if (run_.memory.ask(stage_.index, {.bytes = more, .may_overdraw = false}, ignored) ==
            Grant::refused) {
            most = 1;
        } else {
            effects.memory.promised -= static_cast<std::int64_t>(more);
            slot.attempt.footprint += more;
        }
    }
    edge_.take(most, slot.inputs);
    slot.credit = {slot.inputs.size(), slot.inputs.bytes()};
    meter_.tally.in += slot.inputs.size();
    release_credit(slot);
}

// A batch gathers in its slot, not in the edge, so it may be larger than the buffer.
void StageRunner::gather(Effects& effects) {
    const BatchOptions& batch = stage_.plan.batch;
    if (gathering_ == nullptr) {
        // While one batch waits for a limit, the next can only grow by waiting too.
        const bool one_waits = !resuming_.empty() && resuming_.back()->ticket.attempts == 0;
        if (edge_.empty() || !has_free_slot() || one_waits) return;
        gathering_ = &occupy(spare_slot());
        gathering_->phase = Slot::Phase::gathering;
        if (policy_ && !stage_.needs_tickets)
            gathering_->ticket = CallPolicy::ticket_for(stage_.limits, {}, effects.now);
    }
    Slot& slot = *gathering_;
    const Credit before{slot.inputs.size(), slot.inputs.bytes()};
    bool is_full = false;
    while (!edge_.empty() && !is_full) {
        std::size_t count = 0;
        std::size_t bytes = slot.inputs.bytes();
        for (Item& item : edge_.front()) {
            // An item whose ticket fails is a batch of its own.
            const bool is_first = slot.inputs.size() + count == 0;
            is_full = !is_first &&
                      (slot.inputs.size() + count == batch.items || bytes + item.bytes > batch.bytes.count ||
                       (stage_.needs_tickets && (slot.ticket.fails() || item.label->ticket.fails())));
            if (is_full) break;
            if (stage_.needs_tickets && is_first) slot.ticket = std::move(item.label->ticket);
            if (stage_.needs_tickets && !is_first) policy_->add_to_batch(slot.ticket, item.label->ticket);
            bytes += item.bytes;
            ++count;
        }
        edge_.take(count, slot.inputs);
    }
    edge_.release({slot.inputs.size() - before.items, slot.inputs.bytes() - before.bytes});
    meter_.tally.in += slot.inputs.size() - before.items;
    recharge(slot);
    if (is_full || slot.inputs.size() == batch.items || slot.inputs.bytes() > batch.bytes.count ||
        slot.ticket.fails() || must_flush()) {
        wake(slot, effects);
    } else if (!slot.wake_timer.armed()) {
        timers_.arm(slot.wake_timer, effects.now + std::min(batch.wait, forever));
    }
}

Slot& StageRunner::spare_slot() {
    if (idle_.empty()) {
        CallServices& services = *this;
        idle_.push_back(slots_
                            .emplace_back(std::make_unique<Slot>(stage_, services, *run_.acks,
                                                                 run_.lifecycle.cancellation().get_token()))
                            .get());
    }
    return *idle_.front();
}

Slot& StageRunner::occupy(Slot& slot) {
    idle_.remove(&slot);
    ++occupied_;
    return slot;
}

void StageRunner::begin_turn(Slot& slot, Effects& effects) {
    // What little room it has got is of more use to others.
    if (slot.quota.steps == 1 || slot.quota.bytes == 0) {
        slot.quota = {};
        return_room(slot, effects);
    }
    slot.begin(slot.quota);
    slot.phase = Slot::Phase::running;
    slot.progress_seen = 0;
    slot.times_seen = 0;
    ++working_;
    begin_attempt(slot, effects.now);
    recharge(slot);
    // A manual clock tells nobody that it was advanced.
    if (slot.quota.steps > 1 || run_.clock) run_.dispatcher.watch();
}

}  // namespace weirline::engine
