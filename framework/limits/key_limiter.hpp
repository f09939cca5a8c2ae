#pragma once

#include "circuit.hpp"
#include "gate.hpp"
#include "pacer.hpp"
#include "quota_account.hpp"

#include <weirline/rate_sharing.hpp>
#include <weirline/report.hpp>

#include <mutex>
#include <vector>

namespace weirline::limits {

class LimitWaiter;

// The part of a limit that can be turned.
struct Bounds {
    std::size_t concurrency = no_bound;
    std::optional<Rate> rate;
};

// One limit's state for one key: its calls, its rate, its pause, its breaker, and who waits for it.
// Runs share it, so it has a lock of its own, under which no stage's lock is ever taken.
class KeyLimiter {
public:
    // Why a call cannot start.
    struct Obstacle {
        enum Kind {
            none,
            wait,
            wants_probe,
            given_up,
            queue_full,
            halted,
            deadlock,
            quota_spent,
            above_quota,
            quota_broken
        };
        Kind kind = none;
        TimePoint until = TimePoint::max();  // Without a time, the first in line is notified.
        enum Cause { cap, rate, pause };
        Cause cause = pause;
    };

    struct Request {
        double cost = 1;
        std::size_t calls = 1;  // The most that it may make, one after another, in its one place.
        bool resumes = false;   // The call has begun, and only wants its place back.
        bool may_probe = true;
        bool keeps_place = true;  // It waits even if the queue is full.
        bool is_nested = false;   // A call that holds a place here waits for this one.
    };

    struct BreakerView {
        bool open = false;
        bool undecided = false;
        std::uint64_t openings = 0;
        std::uint64_t successes = 0;
    };

    KeyLimiter(std::shared_ptr<const LimitOptions> options, const Bounds& bounds, const std::string& key,
               std::shared_ptr<QuotaAccount> quota = {});
    ~KeyLimiter();

    const LimitOptions& options() const { return *options_; }
    QuotaAccount* quota() const { return quota_.get(); }
    void retune(const Bounds& bounds);
    void pause_until(TimePoint time);
    // The service has asked for a wait until then. Gives the sum of such waits since a call last went well.
    Duration note_throttle(TimePoint now, TimePoint until);
    Duration throttled_for() const;
    // Until then calls do not wait: they fail, with this reason.
    void halt_until(TimePoint time, std::string reason);
    std::string halt_reason() const;
    BreakerView view_breaker(TimePoint now) const;
    std::size_t calls() const;
    std::size_t waiting() const;
    // Adds its counts.
    void describe(LimitReport& report) const;
    // Whether forgetting it would let a call start sooner than its rate or a pause allows.
    bool is_owed(TimePoint now) const;
    bool remembers_failures() const;

private:
    // These hold `mutex_` around the functions below.
    friend class LimitWaiter;
    friend class Permit;
    friend class Nesting;

    Obstacle obstacle_for(const LimitWaiter& waiter, const Request& request, TimePoint now);
    std::size_t calls_available(std::size_t wanted, TimePoint now) const;
    // Says whether the call is the breaker's probe.
    bool enter(const LimitWaiter& waiter, const Request& request, TimePoint now);
    void leave(Evidence evidence, bool probe, TimePoint now);
    bool has_place_for(const LimitWaiter& waiter) const;
    void join_line(LimitWaiter& waiter);
    void leave_line(const LimitWaiter& waiter);

    bool goes_before(const LimitWaiter& one, const LimitWaiter& other) const;
    LimitWaiter* first_in_line() const;

    const std::shared_ptr<const LimitOptions> options_;
    const std::shared_ptr<QuotaAccount> quota_;
    mutable std::mutex mutex_;
    std::size_t calls_ = 0;
    std::size_t nesting_calls_ = 0;  // Those of them that wait for a run which uses this limit.
    std::uint64_t entered_ = 0;
    std::size_t concurrency_;
    std::optional<Rate> new_rate_;  // Taken up by the next caller, who brings the time.
    std::optional<Pacer> pacer_;
    std::shared_ptr<SharedRate> shared_rate_;
    std::shared_ptr<Gate> gate_;  // Through which it is told of that.
    std::optional<Circuit> circuit_;
    TimePoint paused_until_ = TimePoint::min();
    Duration throttled_for_{};
    TimePoint throttled_until_ = TimePoint::min();
    TimePoint halted_until_ = TimePoint::min();
    std::string halt_reason_;
    std::vector<LimitWaiter*> line_;
    std::size_t bulk_passed_over_ = 0;
};

}  // namespace weirline::limits
