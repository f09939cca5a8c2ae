// What a stage says of itself, for the report and for a run that cannot go on.

#include "stage_runner.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/detail/port.hpp>
#include <weirline/suggest.hpp>

namespace weirline::engine {

BlockedOn StageRunner::blocked_on() const {
    // A reader or a writer that is left to doze waits for its neighbours.
    if (has_work() && !run_.dispatcher.is_dozing(stage_.index)) return BlockedOn::thread;
    if (policy_ && policy_->is_at_limit() && has_looked_) return BlockedOn::limit;
    if (is_short_of_memory_) return BlockedOn::memory;
    // While it could take new input, a retry that waits holds nothing up.
    if (policy_ && policy_->is_backing_off() && has_looked_ && (has_input() || open_producers_ == 0))
        return BlockedOn::backoff;
    if (working_ > 0 || (!stragglers_.empty() && has_input())) return BlockedOn::call;
    if (std::ranges::any_of(parked_, [](const Ring<Slot*>& slots) { return !slots.empty(); }))
        return BlockedOn::room;
    return order_.size() > 0 ? BlockedOn::order : BlockedOn::input;
}

std::string StageRunner::describe_wait() const {
    switch (blocked_on()) {
        case BlockedOn::thread: return "a thread";
        case BlockedOn::memory: return "memory";
        case BlockedOn::limit: return "a permit";
        case BlockedOn::backoff: return "a retry";
        case BlockedOn::call: return "a call that nothing will wake";
        case BlockedOn::order: return "an earlier item, to keep the order";
        case BlockedOn::room: {
            const auto full = std::ranges::find_if_not(parked_, &Ring<Slot*>::empty);
            return "room in " +
                   in_quotes(stage_.target(static_cast<std::size_t>(full - parked_.begin())).plan.name);
        }
        case BlockedOn::input: break;
    }
    const auto open = std::ranges::find_if(
        stage_.producers, [this](const Stage* one) { return !runner_of(*one).is_finished(); });
    return open == stage_.producers.end() ? "a slot" : "input from " + in_quotes((*open)->plan.name);
}

bool StageRunner::has_missed_wake_up() const { return has_work() || edge_.waiter_with_room(); }

// Whether a timer or another thread may yet wake one of its calls.
bool StageRunner::awaits_outside() const {
    if (port_bytes_ > 0 || (!stragglers_.empty() && !is_idle())) return true;
    return occupied_ > 0 && std::ranges::any_of(slots_, [](const auto& slot) {
               return slot->attempt.wanted_extra == 0 &&
                      (slot->attempt.wakers > 0 || slot->wake_timer.armed());
           });
}

// An inlet that waits for its host has no call that could make room.
std::size_t StageRunner::live_calls() const {
    const bool may_go_on = has_missed_wake_up() || next_look_.armed() || gathering_ != nullptr ||
                           port_bytes_ > 0 || !stragglers_.empty();
    return (may_go_on ? 1 : 0) +
           (stage_.is_source() && stage_.plan.wiring.port ? 0 : working_ - paused_.size());
}

bool StageRunner::awaits_reader() const {
    const auto& port = stage_.plan.wiring.port;
    return port && port->lacks_reader() && (working_ > 0 || (port_bytes_ > 0 && run_.memory.is_strained()));
}

bool StageRunner::holds_permit() const {
    return std::ranges::any_of(slots_, [](const auto& slot) { return slot->permit.held(); });
}

bool StageRunner::has_leaked() const { return !edge_.holds_nothing() || calls_ > 0 || holds_permit(); }

std::pair<const Slot*, StageRunner::Need> StageRunner::neediest_paused() const {
    std::pair<const Slot*, Need> neediest{nullptr, Need::none};
    for (std::size_t place = 0; place < paused_.size(); ++place) {
        const limits::Permit& permit = paused_[place]->permit;
        const Need need = permit.is_on_trial()  ? Need::verdict
                          : permit.is_awaited() ? Need::permit
                                                : Need::slot;
        if (need > neediest.second) neediest = {paused_[place], need};
    }
    return neediest;
}

std::size_t StageRunner::highest_cap() const {
    return policy_ && policy_->cap() ? stage_.plan.options.concurrency.count : cap_;
}

void StageRunner::take_sample(TimePoint now) {
    StageMeter::Occupancy occupancy{blocked_on(),   cap_, occupied_,     working_ - paused_.size(),
                                    paused_.size(), 0,    order_.size(), slot_bytes_};
    for (const Ring<Slot*>& slots : parked_)
        occupancy.without_room = std::max(occupancy.without_room, slots.size());
    const double seconds = meter_.sample(now, is_finished() ? nullptr : &occupancy);
    if (occupancy.blocked_on == BlockedOn::limit && !is_finished()) policy_->note_wait(seconds);
}

StageReport StageRunner::row() const {
    StageReport row = meter_.tally;
    row.concurrency.now = calls_ + stragglers_.size();
    if (!stage_.is_source()) row.buffer = edge_.report();
    row.latency_ms = meter_.latency();
    if (policy_) row.retries = policy_->retries();
    if (policy_ && may_retry(stage_.plan.options)) {
        row.retry = waiting_->report();
        row.retry->budget = stage_.plan.options.retry.budget;
        row.retry->over_budget = policy_->retries_over_budget();
    }
    row.warnings = stage_.notes.warnings();
    row.counts = stage_.notes.counts();
    row.examples = stage_.notes.examples();
    return row;
}

observe::StageReadings StageRunner::readings() const {
    const StagePlan& plan = stage_.plan;
    const bool is_lister =
        plan.wiring.is_hidden && stage_.is_source() && stage_.target(0).plan.kind == plan.kind;
    observe::StageReadings readings{
        .name = is_lister                     ? stage_.target(0).plan.name
                : plan.wiring.part_of.empty() ? plan.name
                                              : plan.wiring.part_of,
        .role = plan.role,
        .execution = plan.execution,
        .has_row = plan.wiring.part_of.empty() && !plan.wiring.is_hidden && !stage_.takes_failures(),
        .is_lister = is_lister,
        .adapts = policy_ && policy_->cap(),
        .finished = is_finished(),
        .cap = cap_,
        .slowdown = plan.execution == Execution::cpu ? 1 : meter_.slowdown(),
        .sums = meter_.sums()};
    readings.sums.retries = policy_ ? static_cast<double>(policy_->retries()) : 0;
    for (std::size_t index = 0; index < stage_.limits.size(); ++index)
        readings.limits.push_back(
            {stage_.limits[index], index < plan.options.limits.size(), policy_->sums()[index]});
    return readings;
}

}  // namespace weirline::engine
