#pragma once

// A random graph, and what it should do, worked out one item at a time with no engine.

#include "stress/dice.hpp"

#include <weirline/plan.hpp>

#include <cstdint>
#include <vector>

namespace weirline::testing {

// What a stage does with one input. It depends on nothing but the two, so any schedule gives the same.
struct Fate {
    std::size_t outputs = 1;
    bool fails = false;        // After its outputs.
    std::size_t setbacks = 0;  // Transient errors, each after half of its outputs.
};

struct StageSpec {
    Fate fate_of(std::uint64_t id) const;
    std::uint64_t output_id(std::uint64_t id, std::size_t ordinal) const {
        return mix(mix(id, salt), ordinal);
    }
    bool wants(std::uint64_t id) const { return mix(id, salt + 1) % 3 != 0; }

    StagePlan plan;
    std::vector<std::size_t> consumers{};
    std::uint64_t salt = 0;
    std::vector<std::uint64_t> items{};  // For a source.
    std::size_t failures_in_100 = 0;
    bool filters = false;
    bool conditional = false;
    bool dawdles = false;
    bool flaky = false;
    bool hangs = false;     // Its setbacks are timeouts.
    bool pages = false;     // Each output is a call of its own.
    std::size_t holds = 0;  // Bytes that a call asks for once it has begun.
    std::vector<std::size_t> limits{};
};

enum class Disturbance { none, cancel, stop, drain, fail_fast, deadline };

struct LimitSpec {
    LimitOptions options;
    std::size_t keys = 1;
};

struct GraphSpec {
    std::vector<StageSpec> stages;
    std::vector<LimitSpec> limits;
    Bytes memory = mebibytes(256);
    Disturbance disturbance = Disturbance::none;
    std::size_t disturb_at_call = 0;
    bool turns_knobs = false;  // Caps, buffers and rates change all through the run.
    // The real clock brings the timer thread in. Every wait is then shorter, by this unit.
    bool has_real_clock = false;
    Duration tick = std::chrono::milliseconds(1);
    // One source, no merge and every stage ordered, so each stage's inputs have one right order.
    bool fully_ordered = false;
};

GraphSpec random_graph(std::uint64_t seed);
Rate random_rate(const GraphSpec& graph, Dice& dice);

struct Expectation {
    std::vector<std::vector<std::uint64_t>> inputs;  // For each stage, in order.
    std::vector<std::size_t> failures;
    std::size_t items = 0;
    std::size_t failed_items = 0;
};

Expectation expect(const GraphSpec& graph);

}  // namespace weirline::testing
