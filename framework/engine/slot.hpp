#pragma once

// A slot is one unit of a stage's concurrency. It works in turns: under the run's lock it claims
// inputs and reserves room, without the lock it runs steps and writes products, and under the lock
// again its products are committed to the edges.

#include "edge.hpp"
#include "limits/retry_policy.hpp"
#include "memory.hpp"
#include "timers.hpp"

#include <weirline/plan.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

namespace weirline::engine {

struct Stage;
class Turn;

// What one step made, on its way to one edge. An output that goes to several branches is several
// products in a row, which share a lineage.
struct Product {
    enum class Descent : std::uint8_t {
        none,     // There is no value: the product only retires an input.
        same,     // The lineage of the product before it.
        inherit,  // The input's own lineage.
        child,    // A new node below the input's, or a root for a source.
        join,     // A new node below all inputs of the batch.
    };
    enum class Tally : std::uint8_t { nothing, out, dropped, done_earlier, failed_earlier };

    struct Marks {
        std::uint32_t retires = 0;  // How many inputs are finished once this is committed.
        Descent descent = Descent::none;
        Tally tally = Tally::nothing;
        bool shares_onward = false;  // The next product is of the same output.
        bool unfinished = false;     // The inputs that it retires stay pending.
    };

    Value value;
    std::size_t bytes = 0;
    Stage* target = nullptr;
    Marks marks;
};

// Goes with a product of a stage that routes its outputs.
struct Label {
    limits::Ticket ticket;
    std::shared_ptr<SharedBytes> shared;
    std::shared_ptr<TrackedItem> item;
};

enum class Interrupt : std::uint8_t { none, timeout, stop, cancel };

// Set by the engine before a turn.
struct TurnQuota {
    std::size_t steps = 1;
    std::size_t bytes = 0;  // The turn ends with the output that passes this.
};

// Left by a turn for the engine.
struct TurnOutcome {
    Step last = Step::done;
    std::size_t steps = 0;
    Duration took{};
    std::size_t calls_ended = 0;
    TimePoint ended;
    bool began_call = false;  // The call that is still under way began in this turn.
    std::optional<Duration> wake_after;
    std::optional<Error> failure;  // The first among its products.
    std::optional<Error> fatal;
    bool closes_run = false;
    bool ends_items = false;
    bool waives_cost = false;
    std::optional<limits::Setback> setback;  // With Step::again: the call had a transient error.
    bool movable = false;                    // Nothing of the failed call is left in the slot but its input.
};

struct Slot {
    enum class Phase {
        idle,
        gathering,  // Collects a batch.
        ready,      // Wants a turn, once its products are committed.
        running,
        waiting,   // For a Waker or a timer.
        draining,  // Has finished its inputs, and still has products.
    };
    // In `cursor`, tells the turn to start no further step.
    static constexpr std::size_t cut = no_bound;

    explicit Slot(Stage& owner);
    ~Slot();

    // Of the input being worked on, or of the whole batch.
    std::size_t input_bytes() const {
        if (retired == claimed) return 0;
        return gathered_bytes > 0 ? gathered_bytes : inputs[retired].bytes;
    }

    void add_input(Item item) {
        if (inputs.size() == claimed) inputs.emplace_back();
        inputs[claimed++] = std::move(item);
    }

    Stage& stage;

    // Shared with the running turn. The engine may commit products below `published`, and take back
    // inputs from `cursor` on, while a slow step is still under way.
    std::vector<Item> inputs;
    std::vector<Product> products;
    std::vector<Label> labels;
    std::atomic<std::size_t> cursor{0};
    std::atomic<std::size_t> published{0};
    std::atomic<Interrupt> interrupt{Interrupt::none};
    std::stop_source stop;

    // The turn's own while it runs.
    std::unique_ptr<Turn> turn;
    TurnQuota quota;
    TurnOutcome outcome;
    std::size_t claimed_at_start = 0;
    limits::Ticket ticket;

    // Guarded by the run's lock.
    Phase phase = Phase::idle;
    std::size_t claimed = 0;
    std::size_t retired = 0;
    std::size_t committed = 0;
    std::size_t gathered_bytes = 0;
    std::uint64_t next_ordinal = 0;
    Lineage* shared_lineage = nullptr;
    Credit reserved;
    bool parked = false;        // Among an edge's waiters, or waiting for its place in the order.
    bool in_call = false;       // Counted among its stage's calls.
    bool woken = false;         // A wake came while the turn was still running.
    bool light = false;         // The running turn is expected to be over in microseconds.
    bool brief = false;         // So is this, and its thread takes up whatever comes meanwhile.
    bool seen_running = false;  // The watchdog has met this turn before.
    std::size_t wakers = 0;     // Those of the present call that have not fired.
    std::uint64_t call_number = 0;
    Timer wake_timer;
    Timer timeout_timer;
    Duration time_left{};
    TimePoint timed_from;

    bool needs_admission = false;  // Its next turn, once it is ready.
    limits::Permit permit;
    TimePoint call_began;
    bool was_paused = false;  // So the call's time says nothing about the service.
    Duration call_took{};     // So far.
    TimePoint waiting_since;  // The end of time, if the wait is not the call's own.
    bool is_first_call = false;

    std::size_t charged = 0;  // Its share of StageMemory::in_slots.
    std::size_t footprint = 0;
    std::size_t extra = 0;  // From Call::hold().
    std::size_t wanted_extra = 0;
};

}  // namespace weirline::engine
