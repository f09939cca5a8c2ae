// Tells a run that cannot go on from one that waits, and says who waits for whom.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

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
    if (!stage.out_of_order.empty()) return "an earlier item, to keep the order";
    for (const Stage* producer : stage.producers) {
        if (!producer->finished) return "input from " + in_quotes(producer->plan.name);
    }
    return "a slot";
}

}  // namespace

bool Dataflow::expects_progress() const {
    if (timers_.armed() > 0) return true;
    return std::ranges::any_of(stages_, [](const auto& stage) {
        return std::ranges::any_of(stage->slots, [](const auto& slot) { return slot->wakers > 0; });
    });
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
        if (!stage->input.holds_nothing() || stage->calls > 0) {
            return "stage " + in_quotes(stage->plan.name) + " still holds credit or a slot";
        }
    }
    return receipts_ == 0 && lineages_.nodes_held() > 0 ? "an item was never settled" : "";
}

}  // namespace weirline::engine
