#pragma once

#include "block.hpp"

namespace weirline::engine {

// Finds how many steps a stage's turn should have, from how long its last ones took.
class TurnSizer {
public:
    std::size_t steps() const { return steps_; }
    // For a 1→N stage, whose steps are its outputs.
    std::size_t inputs() const { return inputs_; }
    // Whether a step takes less than waking a thread does.
    bool has_brief_steps() const { return step_ < brief_step; }
    bool has_slow_steps() const { return step_ > 2 * turn_target && step_ != Duration::max(); }

    void note_turn(std::size_t steps, std::size_t calls_begun, Duration took) {
        if (steps == 0) return;
        step_ = took / steps;
        const auto affordable = static_cast<std::size_t>(turn_target * steps / std::max(took, Duration(1)));
        steps_ = std::clamp<std::size_t>(std::min(affordable, growth * steps_), 1, Block::usual_capacity);
        if (calls_begun > 0) inputs_ = std::max<std::size_t>(1, steps_ * calls_begun / steps);
    }
    void note_stuck_step() {
        steps_ = 1;
        step_ = 4 * turn_target;
    }

private:
    // Long enough to make the way from one turn to the next cheap, and short enough to keep the cores evenly
    // loaded.
    static constexpr Duration turn_target = std::chrono::microseconds(200);
    static constexpr Duration brief_step = std::chrono::microseconds(100);
    static constexpr std::size_t growth = 4;

    std::size_t steps_ = 1;
    std::size_t inputs_ = 1;
    Duration step_ = Duration::max();
};

}  // namespace weirline::engine
