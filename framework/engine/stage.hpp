#pragma once

#include "lineage.hpp"
#include "merge_order.hpp"

#include <weirline/notes.hpp>
#include <weirline/plan.hpp>

#include <memory>
#include <vector>

namespace weirline::engine {

// One stage of one run, and its neighbours. It is fixed once the run has started, so it needs no lock.
struct Stage {
    Stage(StagePlan stage_plan, std::size_t position) : plan(std::move(stage_plan)), index(position) {}

    bool is_source() const { return plan.role == Role::source; }
    bool is_batch() const { return plan.shape == Shape::batch; }
    bool is_blocking() const { return plan.execution == Execution::blocking; }
    bool is_ordered() const { return plan.options.ordered && !is_source(); }
    bool takes_failures() const { return failures == nullptr; }
    // The stages that it sends to are its consumers, and then the one that takes the failures.
    const Stage& target(std::size_t number) const {
        return number < consumers.size() ? *consumers[number] : *failures;
    }
    std::size_t targets() const { return consumers.size() + (takes_failures() ? 0 : 1); }

    void tell(RunEvent event) const {
        event.stage = plan.wiring.part_of.empty() ? plan.name : plan.wiring.part_of;
        if (on_event) on_event(event);
    }
    // The error as the whole run reports it.
    Error blame(Error error) const;

    const StagePlan plan;
    const std::size_t index;
    std::vector<const Stage*> producers;
    std::vector<const Stage*> consumers;
    const Stage* failures = nullptr;
    bool routes = false;            // Its outputs need sizing, copying, testing or a label on their way.
    bool labels_outputs = false;    // Even one that goes to a single consumer may need a label.
    bool gets_labels = false;       // Its inputs may have one.
    bool is_above_items = false;    // The run's items begin further down.
    bool numbers_its_ways = false;  // Copies of one tracked item may meet here, and must not have one origin.

    std::vector<Limit> limits;   // Empty if its calls are neither limited nor retried.
    bool needs_tickets = false;  // What a call asks of them depends on its input.

    bool gets_requests = false;  // It is below an inlet.
    bool may_be_gathered = false;
    const Stage* opens_groups_for = nullptr;  // The stage that gathers what this one makes.
    std::function<CallEnd(const CallInfo&)> on_call;
    std::function<void(const RunEvent&)> on_event;

    std::unique_ptr<MergeOrder> merge_order;       // If it is a merge that keeps the order.
    std::vector<MergeOrder*> starts_orders;        // The branches of these merges part here.
    std::vector<const MergeOrder*> within_orders;  // It is on a branch of these, or the merge itself.

    LineageNode* anchor = nullptr;  // Of a source.
    mutable Notes notes;
    std::unique_ptr<StageWork> work;
};

// In plan order, so producers come first. The last is the engine's own sink for failures.
using Stages = std::vector<std::unique_ptr<Stage>>;

// `notify` wakes a stage.
Stages wire_stages(Plan& plan, const std::function<void(std::size_t)>& notify);

}  // namespace weirline::engine
