#pragma once

#include "timer_queue.hpp"
#include "turn.hpp"

namespace weirline::engine {

struct Slot;

// What one of a stage's timers is for. Without a slot, the stage looks at its waiting calls again.
struct StageEvent {
    Slot* slot = nullptr;
    bool is_timeout = false;
    bool is_for_port = false;
};
using StageTimers = TimerQueue<StageEvent>;

// One unit of a stage's concurrency. Only its StageRunner touches it, under the stage's lock.
struct Slot final : Turn {
    enum class Phase {
        idle,
        gathering,   // It collects a batch.
        queued,      // For its next turn.
        running,     // A turn, without the lock.
        waiting,     // For a Waker, a timer or memory.
        continuing,  // It wants another turn, once its outputs are delivered.
        draining,    // It has finished its inputs, and still has outputs.
    };

    // One attempt at one input. The calls of a block count as one, since they never overlap.
    struct Attempt {
        bool is_under_way = false;
        bool is_new = false;    // This is its first turn.
        bool is_first = false;  // Among the stage's first few.
        bool is_woken = false;  // While its turn was still running.
        bool was_paused = false;
        std::size_t wakers = 0;  // Those that have not fired.
        TimePoint began;
        Duration took{};
        TimePoint waiting_since;  // The end of time, if the wait is not the call's own.
        Duration time_left{};
        std::size_t footprint = 0;
        std::size_t extra = 0;  // From Call::hold().
        std::size_t wanted_extra = 0;
        std::shared_ptr<std::atomic<bool>> has_progressed;
    };

    using Turn::Turn;

    // A running turn may be writing to the outbox of failures.
    std::span<Outbox> open_outboxes(const Stage& stage) {
        return std::span(outboxes).first(phase == Phase::running ? stage.consumers.size() : outboxes.size());
    }

    Phase phase = Phase::idle;
    bool needs_admission = false;  // For its next turn.
    bool awaits_order = false;
    std::uint8_t times_seen = 0;  // By the watchdog, in this turn.
    Attempt attempt;
    std::uint64_t attempt_number = 0;
    StageTimers::Timer wake_timer{{this, false}};
    StageTimers::Timer timeout_timer{{this, true}};

    TurnQuota quota;
    std::size_t progress_seen = 0;
    std::size_t finished = 0;  // Its first inputs, which wait for their outputs to be delivered.
    Credit credit;             // What its inputs hold of the stage's edge.
    std::size_t charged = 0;   // To the memory budget.
    std::size_t promised = 0;  // By that budget, to its turn's outputs.
};

}  // namespace weirline::engine
