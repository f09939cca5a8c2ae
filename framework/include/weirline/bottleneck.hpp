#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weirline {

enum class LimitKind { concurrency, rate, cpu, memory, source, sink };

std::string_view to_string(LimitKind kind);

// How much of one limit a run used.
struct LimitLoad {
    std::string stage;
    LimitKind limit = LimitKind::concurrency;
    std::string shared;  // The name of the shared limit, if it is one.
    double share = 0;    // At 1, this limit alone accounts for the run's time.
};

// "fetch: concurrency", or "fetch: rate of api".
std::string to_string(const LimitLoad& load);

// The limit that held a run back.
struct Bottleneck : LimitLoad {
    std::string advice;
    // In calls, calls a second, or bytes. Empty if no setting would help.
    std::optional<double> suggested;
    double predicted_speedup = 1;
    // The busiest of the other limits, from the one that would bind next.
    std::vector<LimitLoad> next;
};

}  // namespace weirline
