#pragma once

#include <weirline/options.hpp>
#include <weirline/report.hpp>

#include <atomic>
#include <mutex>
#include <stop_token>

namespace weirline::engine {

// Why a run ended early. Several may hold at once.
struct Ending {
    bool is_early() const { return error || deadline || interrupted || closed || spent_limit; }
    Status status() const {
        return error         ? Status::failed
               : deadline    ? Status::deadline
               : interrupted ? Status::interrupted
               : spent_limit ? Status::quota
                             : Status::ok;
    }

    std::optional<Error> error;
    std::optional<std::string> spent_limit;
    bool deadline = false;
    bool interrupted = false;
    bool closed = false;  // Nobody reads its output any more.
};

// Whether and why a run is ending: a stop and its grace, the deadline, a cancellation or a failure.
// It only keeps the record, and its caller cancels the stages.
class RunLifecycle {
public:
    explicit RunLifecycle(const RunOptions& options)
        : time_allowed_(options.deadline), grace_(options.grace), abort_above_(options.abort_above) {}

    void begin(TimePoint now);
    Duration grace() const { return grace_; }
    TimePoint deadline() const { return deadline_; }
    // When the deadline or the grace ends.
    TimePoint next_due() const;

    void interrupt();
    void stop(TimePoint now);
    // Says whether that has cancelled the run.
    [[nodiscard]] bool note_time(TimePoint now);
    void cancel();
    void fail(Error error);
    void close();
    void spend(std::string limit);

    // The error with which to fail the run, if `more` failures at this stage make too many.
    std::optional<Error> judge_failures(std::uint64_t more, const StageReport& stage);

    Ending ending() const;
    bool is_cancelled() const { return is_cancelled_; }
    std::stop_source& cancellation() { return cancellation_; }

private:
    const std::optional<Duration> time_allowed_;
    const Duration grace_;
    const AbortAbove abort_above_;
    std::stop_source cancellation_;
    std::atomic<bool> is_cancelled_{false};
    std::atomic<std::uint64_t> failures_{0};
    std::atomic<TimePoint> deadline_{TimePoint::max()};

    mutable std::mutex mutex_;
    TimePoint grace_ends_ = TimePoint::max();
    Ending ending_;
};

}  // namespace weirline::engine
