#pragma once

#include <weirline/bottleneck.hpp>
#include <weirline/error.hpp>
#include <weirline/quota.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weirline {

enum class Status { ok, partial, failed, deadline, interrupted, quota };

std::string_view to_string(Status status);

// Always read = ok + failed + skipped + pending. An item has failed if anything made from it has.
struct ItemCounts {
    std::uint64_t read = 0;
    std::uint64_t ok = 0;
    std::uint64_t failed = 0;
    std::uint64_t skipped = 0;
    std::uint64_t pending = 0;
};

struct ConcurrencyReport {
    std::size_t limit = 0;
    std::size_t peak = 0;
    std::size_t now = 0;
};

struct BufferReport {
    std::size_t limit = 0;
    std::size_t peak = 0;
    std::size_t bytes_limit = 0;
    std::size_t bytes_peak = 0;
    std::size_t now = 0;
    std::size_t bytes_now = 0;
};

struct MemoryReport {
    std::size_t budget = 0;
    std::size_t peak = 0;
    std::size_t now = 0;
};

// The time of one call, without what it waited for room, a limit or memory. Quick calls that ran back to
// back each count for their mean.
struct LatencyReport {
    double p50 = 0;
    double p95 = 0;
    double p99 = 0;
    double mean = 0;
    std::uint64_t calls = 0;
};

// How a stage's slots spent their time until it finished. The shares add up to 1.
struct TimeShares {
    double working = 0;
    double starved = 0;    // No input.
    double blocked = 0;    // No room downstream, or not their place in the order.
    double throttled = 0;  // By a rate, a shared limit, a backoff, memory or the cores.
};

enum class Activity { working, starved, blocked, throttled, done };

std::string_view to_string(Activity activity);

struct RetryReport {
    std::size_t queue_limit = 0;
    std::size_t queue_peak = 0;
    std::size_t queue_now = 0;
    double budget = 0;              // As Retry::budget.
    std::uint64_t over_budget = 0;  // The retries that it refused.
};

// A stage's failures of one kind and code.
struct FailureGroup {
    Error first;
    std::uint64_t count = 0;
};

// A shared limit. Its bounds hold for each key, and its counts are sums over them.
struct LimitReport {
    std::string name;
    std::optional<std::size_t> concurrency;
    std::optional<Rate> rate;
    std::size_t keys = 0;
    std::size_t calls = 0;      // Under way now, in any run.
    double waited_seconds = 0;  // Summed over this run's stages.
    bool has_breaker = false;
    std::size_t open_breakers = 0;
    std::uint64_t breaker_openings = 0;
    std::optional<QuotaReport> quota;
};

struct StageReport {
    std::string name;
    std::string kind;
    std::uint64_t in = 0;
    std::uint64_t out = 0;      // For a sink, the inputs that it took without failing.
    std::uint64_t dropped = 0;  // Inputs that it made nothing of, and outputs that no branch took.
    std::uint64_t failed = 0;
    std::uint64_t retries = 0;
    ConcurrencyReport concurrency;
    BufferReport buffer;
    LatencyReport latency_ms;
    TimeShares time;
    std::optional<RetryReport> retry;
    // Of the last few seconds, if snapshots are taken that often.
    Activity activity = Activity::starved;
    double out_a_second = 0;
    std::optional<Error> first_error;
    std::vector<FailureGroup>
        failures;  // The largest first. Past 15 causes, the rest are of the kind "other".
    std::vector<std::string> warnings;
    std::map<std::string, std::uint64_t> counts;
    std::map<std::string, std::vector<std::string>> examples;  // For some of `counts`.
};

// What a run did to its outputs, counted in items.
struct ItemChanges {
    std::uint64_t added = 0;
    std::uint64_t replaced = 0;
    std::uint64_t removed = 0;
};

// The failed records of one stage and cause that are in the failure file, those of earlier runs included.
struct StandingFailures {
    std::string stage;
    Error first;
    std::uint64_t count = 0;
    std::uint64_t left_input = 0;  // Of those, the ones whose item is no longer in the input.
    bool is_tried_again = false;   // By the next run, without a retry.
};

struct Report {
    Status status = Status::ok;
    std::optional<Error> error;  // Why the status is `failed`.
    std::string spent_limit;     // Whose quota has stopped the run.
    bool published = false;      // Whether the sinks were told that their outputs stand.
    double seconds = 0;
    ItemCounts items;
    // With a state or in a retry: the records in the failure file, those of earlier runs included.
    std::optional<std::uint64_t> standing_failures;
    std::vector<StandingFailures> standing_causes;  // Past 64 causes, the rest are of the kind "other".
    std::optional<ItemChanges> changes;             // With a state, or with `replace_by`.
    // What the state has to say, however quiet the run is: what was pruned, or why nothing was.
    std::vector<std::string> notices;
    // The old outputs and the old state stand, and a plain run does not go on with what this one has built.
    bool has_failed_rebuild = false;
    // If every item was skipped: when the first and the last of them were done.
    std::optional<std::array<std::chrono::system_clock::time_point, 2>> done_between;
    // About how many items there will be, once that can be told.
    std::optional<std::uint64_t> expected_items;
    MemoryReport memory;
    // Empty until the run has taken measurable time. `recent` is of the same time as a stage's `activity`.
    std::optional<Bottleneck> bottleneck;
    std::optional<Bottleneck> recent_bottleneck;
    std::vector<LimitReport> limits;
    std::vector<StageReport> stages;

    // Throws std::out_of_range for an unknown name.
    const StageReport& stage(std::string_view name) const&;
    StageReport stage(std::string_view name) && { return stage(name); }
};

struct ReportFormat {
    // A snapshot speaks of the present, and its status is "running".
    bool is_snapshot = false;
    // Every name and message passes through it, so that it can take secrets out.
    std::function<std::string(const std::string&)> hide{};
};

// One line, as `weirline run --report` writes it.
std::string to_json(const Report& report, const ReportFormat& format = {});
// Prometheus's text format, with `pipeline` as a label of each sample. No label comes from an item.
std::string to_prometheus(const Report& report, const std::string& pipeline = "weirline",
                          const ReportFormat& format = {});

// A run did not come to its end.
class RunError : public std::runtime_error {
public:
    explicit RunError(Report report);
    const Report& report() const { return *report_; }

private:
    std::shared_ptr<const Report> report_;
};

}  // namespace weirline
