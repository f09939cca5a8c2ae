#pragma once

// What the engine has measured of a run. Sums are in seconds, and only grow, so two readings of one run
// give those of the time between them.

#include <weirline/plan.hpp>
#include <weirline/report.hpp>

#include <array>

namespace weirline::observe {

struct StageSums {
    TimeShares time;    // In seconds.
    double calls = 0;   // Summed over the calls at work.
    double cap = 0;     // Each moment counts for the share of the cap that was in use.
    double active = 0;  // With any call at work.
    double cpu = 0;     // On one of the flow graph's threads.

    double backing_off = 0;
    double byte_seconds = 0;  // Held by calls at work.
    double outputs = 0;
    double attempts = 0;
    double retries = 0;
};

// One stage at one limit.
struct LimitSums {
    double cost = 0;
    double at_cap = 0;
    double at_rate = 0;
    double paused = 0;  // By a Retry-After or a breaker.

    double waited() const { return at_cap + at_rate + paused; }
};

struct LimitUse {
    Limit limit;
    bool is_shared = false;  // It is neither the stage's own rate, nor that of the hosts.
    LimitSums sums{};
    LimitReport now{};
};

struct StageReadings {
    std::string name;
    Role role = Role::inner;
    Execution execution = Execution::cpu;
    bool has_row = true;     // In the report.
    bool is_lister = false;  // It decides when the next stage, which is the source that users see, may call.
    bool adapts = false;
    bool finished = false;
    std::size_t cap = 1;
    // If it is above 1, calls took this much longer with the cap full than the first few did.
    double slowdown = 1;
    StageSums sums{};
    std::vector<LimitUse> limits{};
};

struct Readings {
    double seconds = 0;
    double process_cpu = 0;
    double short_of_memory = 0;  // With any stage waiting for it.
    std::size_t cores = 1;
    std::size_t memory_budget = 0;
    std::vector<StageReadings> stages;
};

// `earlier` may be empty, which stands for the start of the run.
Readings since(const Readings& earlier, Readings now);
std::optional<Bottleneck> find_bottleneck(const Readings& readings);
// Adds what the readings of the whole run and those of its last seconds say.
void complete(Report& report, const Readings& whole, const Readings& recent);

}  // namespace weirline::observe
