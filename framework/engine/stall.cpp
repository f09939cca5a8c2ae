// Tells a run that cannot go on from one that waits, and says who waits for whom.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

bool holds_permit(const std::unique_ptr<Stage>& stage) {
    return std::ranges::any_of(stage->slots, [](const auto& slot) { return slot->permit.held(); });
}

std::string what_it_waits_for(const Stage& stage) {
    const auto in_phase = [&](Slot::Phase phase) {
        return std::ranges::any_of(stage.slots, [&](const auto& slot) { return slot->phase == phase; });
    };
    if (in_phase(Slot::Phase::waiting)) return "a call that nothing will wake";
    for (const Stage* consumer : stage.consumers) {
        const auto is_mine = [&](const Slot* slot) { return &slot->stage == &stage; };
        if (std::ranges::any_of(consumer->input.waiters, is_mine)) {
            return "room in " + in_quotes(consumer->plan.name);
        }
    }
    if (stage.memory.wanted) return "memory";
    if (stage.guard && stage.guard->contender.is_in_line()) return "a permit";
    if (!stage.out_of_order.empty()) return "an earlier item, to keep the order";
    for (const Stage* producer : stage.producers) {
        if (!producer->finished) return "input from " + in_quotes(producer->plan.name);
    }
    return "a slot";
}

}  // namespace

bool Dataflow::expects_progress() const {
    const auto is_elsewhere = [](const auto& slot) {
        return slot->wanted_extra == 0 && (slot->wakers > 0 || slot->wake_timer.armed());
    };
    const auto is_on_trial = [](const Slot* slot) { return slot->permit.is_on_trial(); };
    bool breaker_waits = false;
    for (const auto& stage : stages_) {
        if (std::ranges::any_of(stage->slots, is_elsewhere)) return true;
        breaker_waits = breaker_waits || std::ranges::any_of(stage->memory.paused, is_on_trial);
    }
    // Timers would only give up on a breaker that waits for a paused call. The deadline and the grace
    // would end a stall, but neither mend nor explain it.
    const std::size_t enders = (deadline_timer_.armed() ? 1 : 0) + (grace_timer_.armed() ? 1 : 0);
    return !breaker_waits && timers_.armed() > enders;
}

bool Dataflow::lend_memory() {
    Slot* const slot = memory_.lend(stages_);
    if (slot != nullptr) wake(*slot);
    return slot != nullptr;
}

// This run has no call under way, so whoever holds the permit is outside it.
bool Dataflow::waits_for_another_run() const {
    const auto is_in_line = [](const auto& stage) {
        return stage->guard && stage->guard->contender.is_in_line();
    };
    return std::ranges::any_of(stages_, is_in_line) && std::ranges::none_of(stages_, holds_permit);
}

std::string Dataflow::describe_stall() const {
    std::string description = "the run has stalled";
    const char* separator = ": ";
    for (const auto& stage : stages_) {
        if (stage->finished || stage->failures == nullptr) continue;
        description += std::exchange(separator, "; ") + in_quotes(stage->plan.name) + " waits for " +
                       what_it_waits_for(*stage);
    }
    return description;
}

std::string Dataflow::describe_leaks() const {
    for (const auto& stage : stages_) {
        if (!stage->input.holds_nothing() || stage->calls > 0 || holds_permit(stage)) {
            return "stage " + in_quotes(stage->plan.name) + " still holds credit, a slot or a permit";
        }
    }
    if (memory_.held() > 0) return "memory is still held";
    return receipts_ == 0 && lineages_.nodes_held() > 0 ? "an item was never settled" : "";
}

}  // namespace weirline::engine
