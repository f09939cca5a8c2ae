#pragma once

#include <weirline/clock.hpp>
#include <weirline/error.hpp>
#include <weirline/units.hpp>
#include <weirline/value.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace weirline {

struct Cores {};
inline constexpr Cores cores;

// The most calls that a stage has under way at once.
struct Concurrency {
    enum class Rule { stage_default, fixed, cores };

    constexpr Concurrency() = default;
    constexpr Concurrency(std::integral auto calls)
        : rule(Rule::fixed), count(calls > 0 ? static_cast<std::size_t>(calls) : 0) {}
    constexpr Concurrency(Cores /*tag*/) : rule(Rule::cores) {}

    Rule rule = Rule::stage_default;
    std::size_t count = 0;
};

// The bound of the edge into a stage. The half that is not given keeps its default.
struct Buffer {
    constexpr Buffer() = default;
    constexpr Buffer(std::integral auto most_items)
        : items(most_items > 0 ? static_cast<std::size_t>(most_items) : 0) {}
    constexpr Buffer(Bytes most_bytes) : bytes(most_bytes) {}
    constexpr Buffer(std::size_t most_items, Bytes most_bytes) : items(most_items), bytes(most_bytes) {}

    std::size_t items = 64;
    Bytes bytes = mebibytes(16);
};

struct StageOptions {
    // By default `cores` for CPU stages, 16 for blocking and asynchronous ones, 1 for sources and sinks.
    Concurrency concurrency{};
    Buffer buffer{};
    // Outputs leave in the order in which their inputs came.
    bool ordered = false;
    // The body sleeps or waits on I/O, so it gets threads of its own, as many as its cap.
    bool blocking = false;
    // For one attempt. It stops the call's token, and does not count time spent waiting for room.
    std::optional<Duration> timeout{};
};

// A batch is sent when it reaches `items` or `bytes`, `wait` after its first item, or when input ends.
struct BatchOptions {
    std::size_t items = 64;
    Bytes bytes = mebibytes(16);
    Duration wait = std::chrono::milliseconds(100);
};

struct Failure {
    std::string stage;
    Error error;
    std::uint64_t item = 0;  // Which of its source's items it came from, from 0.
    std::size_t attempts = 1;
    std::uint64_t emitted = 0;  // The outputs that a 1→N stage had already made of this input.
    Value input;                // As it entered the stage, unless the body moved from it.

    std::size_t byte_size() const { return sizeof(Failure) + error.message.size(); }
};

enum class FailurePolicy {
    fail_fast,  // Everything else is cancelled.
    partial,    // The rest goes on, and the outputs stand.
};

struct RunOptions {
    FailurePolicy policy = FailurePolicy::fail_fast;
    // Gets every failure, one at a time, on a thread that may block. Only fail_fast may go without.
    std::function<void(Failure&)> on_failure{};
    // Makes every stage ordered.
    bool ordered = false;
    // How long started items may take to finish after Run::stop().
    Duration grace = std::chrono::seconds(10);
    // The threads for CPU work, and what `cores` means. 0 is every core that the process may use.
    std::size_t threads = 0;
    std::shared_ptr<ManualClock> clock{};
};

}  // namespace weirline
