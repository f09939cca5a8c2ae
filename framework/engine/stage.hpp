#pragma once

#include "gauges.hpp"
#include "guard.hpp"
#include "slot.hpp"

#include <weirline/notes.hpp>
#include <weirline/report.hpp>
#include <weirline/suggest.hpp>

#include <deque>
#include <map>
#include <memory>
#include <vector>

namespace weirline::engine {

struct Relay;

// One stage during one run.
struct Stage {
    Stage(StagePlan stage_plan, std::size_t position)
        : plan(std::move(stage_plan)), index(position), input(plan.options.buffer) {}

    bool is_source() const { return plan.role == Role::source; }
    bool is_batch() const { return plan.shape == Shape::batch; }
    bool is_blocking() const { return plan.execution == Execution::blocking; }
    bool is_ordered() const { return plan.options.ordered && !is_source(); }

    // These need the run's lock.
    bool has_input() const { return guard ? guard->lobby.has_new() : !input.empty(); }
    bool has_retries() const { return guard && guard->lobby.has_retries(); }
    bool must_flush() const { return input_ended || runs_dry || memory.must_flush; }
    const Item& next_input() const { return guard ? guard->lobby.oldest().item : input.peek(0); }
    // Whether no other input has to finish first.
    bool is_oldest(const Item& item) const { return !is_ordered() || item.sequence == next_in_order; }
    bool is_oldest(const Slot& slot) const { return !is_ordered() || is_oldest(slot.inputs[slot.retired]); }
    // For next_input(). After its cap was lowered, an ordered stage's slots may all be waiting for it.
    bool has_free_slot() const { return occupied < cap || (is_ordered() && is_oldest(next_input())); }

    bool is_idle() const { return occupied == 0 && !has_input() && !has_retries(); }

    bool has_work() const {
        if (awaits_items) return false;
        if (!ready.empty() || (guard && guard->contender.is_nudged())) return true;
        if (gathering != nullptr && (has_input() || must_flush())) return true;
        return !refused &&
               (!resuming.empty() || (has_input() && has_free_slot()) || (has_retries() && occupied < cap));
    }

    // Fixed once the run has started.
    const StagePlan plan;
    const std::size_t index;
    std::vector<Stage*> producers;
    std::vector<Stage*> consumers;
    Stage* failures = nullptr;    // Null for the stage that takes the failures itself.
    bool routes = false;          // Its outputs need sizing, copying, testing or a ticket on their way.
    bool is_above_items = false;  // The run's items begin further down.
    std::unique_ptr<Guard> guard;
    std::shared_ptr<Relay> relay;  // That which a source may lead.
    Notes notes;
    std::unique_ptr<StageWork> work;

    // Guarded by the run's lock.
    Edge input;
    std::size_t cap = 1;
    std::vector<std::unique_ptr<Slot>> slots;
    std::vector<Slot*> idle;
    std::deque<Slot*> ready;
    std::deque<Slot*> resuming;  // Ready, once the memory budget and the limits admit them.
    bool refused = false;        // Nothing was admitted, and nothing has changed since.
    StageMemory memory;
    Slot* gathering = nullptr;
    std::size_t occupied = 0;
    std::size_t calls = 0;
    std::uint64_t next_in_order = 0;
    std::map<std::uint64_t, Slot*> out_of_order;
    std::size_t turn_steps = 1;
    std::size_t turn_inputs = 1;
    bool light = false;  // Its steps cost less than handing their items to another core would.
    bool cancelled = false;
    // Its last turn, or each step of a blocking one, took less than waking a thread is worth.
    bool brief = false;
    bool input_ended = false;
    bool runs_dry = false;      // No more input comes until what is under way has settled.
    bool awaits_items = false;  // A source with `follows_items` that may not start yet.
    bool finished = false;
    bool signalled = false;
    TimePoint signalled_at;
    StageReport tally;
    Gauges gauges;
};

// The error as the whole run reports it.
inline Error blame(const Stage& stage, Error error) {
    if (stage.plan.from.empty() && !stage.is_source()) return error;  // The engine's own sink.
    error.message =
        "stage " +
        in_quotes(stage.plan.wiring.part_of.empty() ? stage.plan.name : stage.plan.wiring.part_of) + ": " +
        error.message;
    return error;
}

}  // namespace weirline::engine
