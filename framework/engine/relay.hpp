#pragma once

// Where a whole chain from a source to a sink is light, its edges cost more than its work. In a relay one
// thread holds a slot of each stage, and carries item after item through all of them. No edge is used, and
// one item is in flight, so every cap and bound holds.
//
// A relay ends in one slot, whose last step is then recorded by an ordinary turn. That is how a failure or
// a cancellation is dealt with. If a step is slow, the watchdog gives the other slots back meanwhile.

#include "turn.hpp"

#include <array>

namespace weirline::engine {

struct Relay {
    static constexpr std::size_t most_stages = 64;
    static constexpr std::size_t most_items = 4096;

    // Null unless the stages from this source on can form one.
    static std::unique_ptr<Relay> from(Stage& source);
    // Without the run's lock.
    void run() noexcept;
    // Whether the source should let the rest of the chain run dry first, so that one can begin.
    bool awaits_empty_edges() const;

    std::vector<Stage*> stages;

    // Set before it runs.
    std::vector<Slot*> slots;
    std::array<Turn*, most_stages> turns{};
    std::size_t end_place = 0;

    // The item and the stage at work, as item * most_stages + stage. The thread moves it on and then looks at
    // `recalled`, and the watchdog does the reverse, with a heavy fence between. So the watchdog finds the
    // thread's last step, or else the next, which the thread will not take.
    std::atomic<std::size_t> place{0};
    std::atomic<bool> recalled{false};
    // Written before `place` moves past them. Stage n has its input in cell n % 2, and its output in the
    // other.
    std::array<std::uint8_t, most_items> ended_at{};
    std::array<std::size_t, 2> bytes{};

    // The running thread's own.
    std::array<Value, 2> cells;
    std::size_t last_step = 0;  // A place.
    TimePoint ended;

    // Guarded by the run's lock.
    std::size_t quota = 1;  // Items for its next run.
    TimePoint began;
    std::size_t last_place = 0;
    bool holds_all = false;
    bool seen_running = false;
};

}  // namespace weirline::engine
