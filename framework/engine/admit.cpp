// Which of a stage's waiting calls goes next: the first that the memory budget and its limits admit.
// Slots that have begun come first, then retries that are due, and then new input.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {

using limits::Ticket;
using Obstacle = limits::Turnstile::Obstacle;

// What one look at a stage's waiting calls has found.
struct Dataflow::Round {
    TimePoint now{};
    TimePoint next_look = TimePoint::max();
    bool refused = false;
    bool all_blocked = false;  // By a limit that every call needs.
    // An item that has failed may be at fault itself, so a breaker's probe is a new one where possible.
    bool retries_may_probe = false;
    bool probe_wanted = false;
    bool overdraws = false;  // Of the call that was admitted.
};

Slot* Dataflow::admit(Stage& stage) {
    Round round;
    stage.memory.wanted.reset();
    stage.memory.wants_overdraft = false;
    Slot* slot = nullptr;
    if (!stage.guard) {
        slot = admit_resuming(stage, round);
        if (slot == nullptr && !stage.is_batch()) slot = admit_from_edge(stage, round);
    } else {
        Guard& guard = *stage.guard;
        round.now = timers_.now();
        guard.contender.begin_round();
        guard.waits_for = nullptr;
        guard.backs_off = false;
        slot = admit_resuming(stage, round);
        if (slot == nullptr) slot = admit_retry(stage, round);
        if (slot == nullptr && !stage.is_batch()) slot = admit_from_lobby(stage, round);
        round.retries_may_probe = true;
        if (slot == nullptr && round.probe_wanted) slot = admit_resuming(stage, round);
        if (slot == nullptr && round.probe_wanted) slot = admit_retry(stage, round);
        guard.contender.end_round(slot != nullptr);
        timers_.disarm(guard.timer);
        if (slot == nullptr && round.next_look != TimePoint::max()) timers_.arm(guard.timer, round.next_look);
    }
    stage.refused = slot == nullptr && round.refused;
    if (slot != nullptr && round.overdraws) memory_.overdraw(*slot);
    return slot;
}

bool Dataflow::has_memory(Stage& stage, const Slot* slot, std::size_t bytes, bool is_oldest, Round& round) {
    const Memory::Grant grant = memory_.ask(stage, slot, bytes, is_oldest);
    round.overdraws = grant == Memory::Grant::overdraft;
    round.refused = round.refused || grant == Memory::Grant::refused;
    return grant != Memory::Grant::refused;
}

// A ticket that fails is admitted too, with no permit, for a turn that only records its failure.
bool Dataflow::admit_call(Stage& stage, Applicant applicant, limits::Permit& permit, Round& round) {
    Guard& guard = *stage.guard;
    Ticket& ticket = applicant.ticket;
    round.overdraws = false;
    if (ticket.not_before <= round.now) guard.retries.review(ticket, round.now);
    if (ticket.standing == Ticket::Standing::fails) return true;
    round.refused = true;
    if (ticket.not_before > round.now) {
        round.next_look = std::min(round.next_look, ticket.not_before);
        guard.backs_off = true;
        return false;
    }
    const std::size_t footprint = stage.plan.options.footprint.of(applicant.input_bytes);
    if (round.all_blocked || !has_memory(stage, applicant.slot, footprint, applicant.is_oldest, round))
        return false;

    const bool may_probe = ticket.attempts == 0 || round.retries_may_probe;
    const auto refusal = guard.contender.try_enter(
        ticket.demands, {.may_probe = may_probe, .keeps_place = guard.is_served}, round.now, permit);
    if (!refusal) {
        guard.is_served = true;
        stage.tally.retries += ticket.attempts > 0 ? 1 : 0;
        guard.retries.begin_call(ticket, round.now);
        guard.note_call(ticket);
        return true;
    }
    round.overdraws = false;
    guard.retries.note_refusal(ticket, *refusal, round.now);
    if (ticket.standing == Ticket::Standing::fails) return true;
    guard.note_refusal(ticket, *refusal);
    round.next_look = std::min(round.next_look, refusal->obstacle.until);
    round.probe_wanted = round.probe_wanted || refusal->obstacle.kind == Obstacle::wants_probe;
    round.all_blocked = refusal->obstacle.kind == Obstacle::wait && guard.is_common(ticket, refusal->at);
    return false;
}

bool Dataflow::may_resume(Slot& slot, Round& round) {
    Stage& stage = slot.stage;
    const bool is_oldest = stage.is_oldest(slot);
    if (slot.in_call) {
        if (!has_memory(stage, &slot, 0, is_oldest, round)) {
            slot.permit.end(limits::Evidence::healthy, round.now);
            return false;
        }
        if (!stage.guard || slot.permit.held()) return true;
        round.refused = true;
        const auto refusal =
            stage.guard->contender.try_enter(slot.ticket.demands, {.resumes = true}, round.now, slot.permit);
        if (refusal) stage.guard->note_refusal(slot.ticket, *refusal);
        return !refusal;
    }
    // The cap has been lowered. The other calls may be waiting for this one's place, or its overdraft.
    if (stage.calls >= stage.cap && !(stage.is_ordered() && is_oldest) && stage.memory.overdraft != &slot) {
        round.refused = true;
        return false;
    }
    const std::size_t bytes = slot.input_bytes();
    if (stage.guard) return admit_call(stage, {slot.ticket, &slot, bytes, is_oldest}, slot.permit, round);
    return has_memory(stage, &slot, stage.plan.options.footprint.of(bytes), is_oldest, round);
}

Slot* Dataflow::admit_resuming(Stage& stage, Round& round) {
    for (auto place = stage.resuming.begin(); place != stage.resuming.end(); ++place) {
        Slot& slot = **place;
        if (!may_resume(slot, round)) continue;
        stage.resuming.erase(place);
        return resume(slot);
    }
    return nullptr;
}

Slot* Dataflow::admit_from_edge(Stage& stage, Round& round) {
    if (stage.input.empty() || !stage.has_free_slot()) return nullptr;
    const Item& first = stage.input.peek(0);
    const std::size_t footprint = stage.plan.options.footprint.of(first.bytes);
    return has_memory(stage, nullptr, footprint, stage.is_oldest(first), round)
               ? claim(stage, round.overdraws)
               : nullptr;
}

Slot* Dataflow::admit_retry(Stage& stage, Round& round) {
    Lobby& lobby = stage.guard->lobby;
    if (stage.occupied >= stage.cap) return nullptr;
    for (auto next = lobby.retries().begin(); next != lobby.retries().end();) {
        const auto place = next++;
        const TimePoint due = place->first;
        Lobby::Guest& guest = place->second;
        limits::Permit permit;
        if (admit_call(stage, {guest.ticket, nullptr, guest.item.bytes, true}, permit, round)) {
            return seat(stage, lobby.take(place), std::move(permit));
        }
        if (due > round.now || round.all_blocked) break;
        if (guest.ticket.not_before > round.now) lobby.queue_retry(lobby.take(place));
    }
    return nullptr;
}

Slot* Dataflow::admit_from_lobby(Stage& stage, Round& round) {
    Lobby& lobby = stage.guard->lobby;
    if (!lobby.has_new() || !stage.has_free_slot()) return nullptr;
    for (auto head = lobby.heads().begin(); head != lobby.heads().end(); ++head) {
        Lobby::Guest& guest = Lobby::guest_at(head);
        limits::Permit permit;
        if (admit_call(stage, {guest.ticket, nullptr, guest.item.bytes, stage.is_oldest(guest.item)}, permit,
                       round)) {
            stage.input.release(guest.item);
            ++stage.tally.in;
            return seat(stage, lobby.take(head), std::move(permit));
        }
        if (round.all_blocked || stage.memory.wanted) break;
    }
    return nullptr;
}

Slot* Dataflow::seat(Stage& stage, Lobby::Guest guest, limits::Permit permit) {
    Slot& slot = occupy_slot(stage);
    slot.add_input(std::move(guest.item));
    slot.ticket = std::move(guest.ticket);
    slot.permit = std::move(permit);
    return resume(slot);
}

}  // namespace weirline::engine
