#pragma once

#include "slot.hpp"

#include <weirline/notes.hpp>
#include <weirline/report.hpp>
#include <weirline/suggest.hpp>

#include <deque>
#include <map>
#include <memory>
#include <vector>

namespace weirline::engine {

// One stage during one run.
struct Stage {
    Stage(StagePlan stage_plan, std::size_t position)
        : plan(std::move(stage_plan)), index(position), input(plan.options.buffer) {}

    bool is_source() const { return plan.role == Role::source; }
    bool is_batch() const { return plan.shape == Shape::batch; }
    bool is_blocking() const { return plan.execution == Execution::blocking; }
    bool is_ordered() const { return plan.options.ordered && !is_source(); }

    // Fixed once the run has started.
    const StagePlan plan;
    const std::size_t index;
    std::vector<Stage*> producers;
    std::vector<Stage*> consumers;
    Stage* failures = nullptr;  // Null for the stage that takes the failures itself.
    bool routes = false;        // Its outputs need copying or testing on their way.
    Notes notes;
    std::unique_ptr<StageWork> work;

    // Guarded by the run's lock.
    Edge input;
    std::size_t cap = 1;
    std::vector<std::unique_ptr<Slot>> slots;
    std::vector<Slot*> idle;
    std::deque<Slot*> ready;
    Slot* gathering = nullptr;
    std::size_t occupied = 0;
    std::size_t calls = 0;
    std::uint64_t next_in_order = 0;
    std::map<std::uint64_t, Slot*> out_of_order;
    std::size_t turn_steps = 1;
    std::size_t turn_inputs = 1;
    bool light = false;  // Its steps cost less than handing their items to another core would.
    bool cancelled = false;
    bool input_ended = false;
    bool finished = false;
    bool signalled = false;
    TimePoint signalled_at;
    StageReport tally;
};

// The error as the whole run reports it.
inline Error blame(const Stage& stage, Error error) {
    error.message = "stage " + in_quotes(stage.plan.name) + ": " + error.message;
    return error;
}

}  // namespace weirline::engine
