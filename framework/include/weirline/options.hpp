#pragma once

#include <weirline/clock.hpp>
#include <weirline/detail/container.hpp>
#include <weirline/error.hpp>
#include <weirline/limit.hpp>
#include <weirline/runtime.hpp>
#include <weirline/units.hpp>
#include <weirline/value.hpp>

#include <algorithm>
#include <any>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weirline {

namespace detail {
template <class T>
concept Count = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;
}

struct Cores {};
struct Automatic {};
struct Unbounded {};
inline constexpr Cores cores;
inline constexpr Automatic automatic;
inline constexpr Unbounded unbounded;

inline constexpr std::size_t most_automatic_calls = 512;

// The most calls that a stage has under way at once.
struct Concurrency {
    enum class Rule { stage_default, fixed, cores, automatic };

    constexpr Concurrency() = default;
    constexpr Concurrency(detail::Count auto calls)
        : rule(Rule::fixed), count(calls > 0 ? static_cast<std::size_t>(calls) : 0) {}
    constexpr Concurrency(Cores /*tag*/) : rule(Rule::cores) {}
    // `cores` for a CPU stage. Any other finds its cap by itself, up to `most`.
    constexpr Concurrency(Automatic /*tag*/, std::size_t most = most_automatic_calls)
        : rule(Rule::automatic), count(most) {}
    constexpr Concurrency(Unbounded /*tag*/) : rule(Rule::fixed), count(no_bound) {}

    Rule rule = Rule::stage_default;
    std::size_t count = 0;
};

// The bound of the edge into a stage. The half that is not given keeps its default.
struct Buffer {
    constexpr Buffer() = default;
    constexpr Buffer(detail::Count auto most_items)
        : items(most_items > 0 ? static_cast<std::size_t>(most_items) : 0) {}
    constexpr Buffer(Bytes most_bytes) : bytes(most_bytes) {}
    constexpr Buffer(Unbounded /*tag*/) : items(no_bound), bytes{no_bound} {}
    constexpr Buffer(std::size_t most_items, Bytes most_bytes) : items(most_items), bytes(most_bytes) {}

    std::size_t items = 64;
    Bytes bytes = mebibytes(16);
};

// Only transient errors are retried.
struct Retry {
    std::size_t attempts = 1;  // The first try counts.
    // The wait is random, up to a bound that starts at `backoff` and doubles.
    Duration backoff = std::chrono::milliseconds(200);
    Duration max_backoff = std::chrono::seconds(30);
    // The retries allowed for each first attempt of the last ten seconds, beside ten a second.
    double budget = 0.2;
    // How many items may wait for a retry without a slot. By default, as many as the buffer holds.
    std::optional<std::size_t> queue{};
    // No attempt starts later than this after an item's first.
    Duration within = std::chrono::minutes(10);
};

// The working memory of one call, which it takes from the run's budget while it runs.
struct Footprint {
    Bytes fixed{};
    double times_input = 0;

    std::size_t of(std::size_t input_bytes) const {
        if (times_input == 0) return fixed.count;
        constexpr double largest = 0x1p50;
        return fixed.count +
               static_cast<std::size_t>(std::min(times_input * static_cast<double>(input_bytes), largest));
    }
};

using OrderKey = std::function<std::string(const Value&)>;

// For StageOptions::order_by, where the stage's inputs are of type T. The key is text or a number.
template <class T, class KeyOf>
OrderKey key_of(KeyOf key) {
    return [key = std::move(key)](const Value& item) {
        if constexpr (std::is_arithmetic_v<
                          std::remove_cvref_t<std::invoke_result_t<const KeyOf&, const T&>>>) {
            return std::to_string(std::invoke(key, item.as<T>()));
        } else {
            return std::string(std::invoke(key, item.as<T>()));
        }
    };
}

struct StageOptions {
    // By default `cores` for CPU stages, 16 for blocking and asynchronous ones, 1 for sources and sinks.
    Concurrency concurrency{};
    Buffer buffer{};
    // Outputs leave in the order in which their inputs came.
    bool ordered = false;
    // The body sleeps or waits on I/O, so it gets threads of its own, as many as its cap.
    bool blocking = false;
    // For the starts of calls, retries included. For a source, each item is a call.
    std::optional<Rate> rate{};
    // For one attempt. It stops the call's token, and does not count time spent waiting for room.
    std::optional<Duration> timeout{};
    Retry retry{};
    // A call takes all of these at once, and holds none while it waits for another.
    std::vector<Limit> limits{};
    Priority priority = Priority::bulk;
    Footprint footprint{};
    // Inputs with one key are taken one at a time and in order, retries included, and other keys pass them.
    // The stages above become `ordered`, unless they have an `order_by` too.
    OrderKey order_by{};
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
    std::uint64_t emitted = 0;       // The outputs that a 1→N stage had already made of this input.
    std::uint64_t failed_parts = 0;  // The parts of it that had failed alone.
    std::string resume_point;        // Where that stage can go on, in a form of its own, if it can.
    std::string after;  // If not empty, it had left this stage, and failed on the way to the next.
    Value input;        // As it entered the stage, unless the body moved from it.

    std::size_t byte_size() const { return sizeof(Failure) + error.message.size(); }
};

enum class FailurePolicy {
    fail_fast,       // Everything else is cancelled.
    partial,         // The rest goes on, and the outputs stand.
    all_or_nothing,  // The rest goes on, so that every failure is known, and then the run fails.
};

std::string_view to_string(FailurePolicy policy);

// Fails the run once more than `count` items have failed, or more than `share` of one stage's inputs.
struct AbortAbove {
    static constexpr std::uint64_t judged_after = 100;  // A stage's inputs, for `share`.

    std::optional<std::size_t> count{};
    std::optional<double> share{};
};

// One attempt at one input. It is valid only during RunOptions::on_call.
struct CallInfo {
    const std::string& stage;
    const Value& input;
    std::uint64_t item = 0;   // Which of its source's items it came from, from 0.
    std::size_t attempt = 1;  // The first try counts.
    const std::any& context;  // From RequestOptions.
};

// Gets the call's error, or null. It must not throw.
using CallEnd = std::function<void(const Error*)>;

// Something that whoever looks after a run may want to know as it happens.
struct RunEvent {
    enum class Kind {
        failure,
        pause,    // A service has asked for no calls for a while, or cannot be reached.
        breaker,  // It has opened, or closed again.
        prune,
    };

    Kind kind = Kind::failure;
    std::string stage{};
    std::string message{};
    std::optional<Error> error{};
    std::optional<std::uint64_t> items{};  // How many were pruned.
};

struct RunOptions {
    FailurePolicy policy = FailurePolicy::fail_fast;
    // Gets every failure, one at a time, on a thread that may block. Only fail_fast may go without.
    std::function<void(Failure&)> on_failure{};
    AbortAbove abort_above{};
    // For the bytes that items and calls hold. Each stage may pass it by one call, so that any item can
    // finish. By default 256 MiB, or a quarter of the container's limit if that is less.
    Bytes memory = detail::default_memory();
    // For the whole run, waiting included. What is unfinished then is cancelled.
    std::optional<Duration> deadline{};
    // Makes every stage ordered, and keeps the order where the branches of one source merge again.
    bool ordered = false;
    // `interactive` makes every stage so.
    Priority priority = Priority::bulk;
    // How long started items may take to finish after Running::stop().
    Duration grace = std::chrono::seconds(10);
    // The threads for CPU work, and what `cores` means. 0 is the runtime's number.
    std::size_t threads = 0;
    std::shared_ptr<ManualClock> clock{};
    // By default, Runtime::shared().
    std::optional<Runtime> runtime{};
    // For tracing. It is called before each call of a body, on the body's thread, and what it returns is
    // called when that call ends. That is on the same thread unless the call is asynchronous or gives several
    // outputs.
    std::function<CallEnd(const CallInfo&)> on_call{};
    // Any thread may call it, also several at once. It must be brief, and must not throw or use the run.
    std::function<void(const RunEvent&)> on_event{};
};

// The cores that a run with these options uses for CPU work.
std::size_t core_count(const RunOptions& options = {});

}  // namespace weirline
