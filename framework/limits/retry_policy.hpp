#pragma once

#include "limit_waiter.hpp"
#include "retry_budget.hpp"

#include <weirline/options.hpp>

#include <random>

namespace weirline::limits {

// What one input asks of its stage's limits, and how its attempts have gone.
struct Ticket {
    bool fails() const { return standing == Standing::fails; }

    std::vector<Demand> demands{};
    std::size_t attempts = 0;  // The calls made.
    std::size_t spent = 0;     // Those that count against Retry::attempts.
    TimePoint first_try{};
    TimePoint not_before = TimePoint::min();
    std::optional<Error> error{};  // The latest.

    enum class Standing {
        calls,           // It wants a call.
        awaits_verdict,  // It has no retry left, unless a breaker opens.
        fails,           // With `error`. Without one it is given up, and stays pending.
    };
    Standing standing = Standing::calls;
    bool is_charged = false;  // Its stage's calls start outside the limits, and this one does not.
    bool pardoned = false;    // A breaker has opened since it first failed.
    // Sums over its breakers, as of its latest call.
    std::uint64_t openings = 0;
    std::uint64_t successes = 0;
};

struct TransientFailure {
    Error error;
    bool may_repeat = true;
};

// Which of a ticket's demands stand for the service that sends a Retry-After.
struct ThrottleScope {
    std::size_t paused = 1;           // This many, from the first, wait for it.
    std::vector<std::size_t> halted;  // The narrowest ones, which refuse calls if it is too long.
};

// Empty if the call may wait.
std::optional<Error> error_of(const LimitWaiter::Refusal& refusal);

// Decides, for one stage, whether and when a failed call is made again.
class RetryPolicy {
public:
    RetryPolicy(const Retry& retry, ThrottleScope scope, std::uint64_t seed)
        : retry_(retry), scope_(std::move(scope)), budget_(retry.budget), random_(seed) {}

    void begin_call(Ticket& ticket, TimePoint now);
    // For the further calls that one permit has stood for.
    void note_first_attempts(std::size_t count, TimePoint now) { budget_.note_first_attempts(count, now); }
    // After a transient error: gives the permit back, and sets the ticket's standing and its time.
    void judge(Ticket& ticket, Permit& permit, TransientFailure failure, TimePoint now, TimePoint deadline);
    // For a ticket whose time has come: takes the breakers' verdict, if they have one.
    void review(Ticket& ticket, TimePoint now) const;
    // For a ticket that a limit has refused: fails it if waiting is of no use.
    void note_refusal(Ticket& ticket, const LimitWaiter::Refusal& refusal, TimePoint now) const;
    const RetryBudget& budget() const { return budget_; }

private:
    bool obey_retry_after(Ticket& ticket, TimePoint now, TimePoint deadline) const;
    void halt(Ticket& ticket, TimePoint until, const std::string& why) const;
    Duration backoff(std::size_t failures);
    TimePoint latest_start(const Ticket& ticket) const { return ticket.first_try + retry_.within; }
    void fail_for_time(Ticket& ticket) const;

    const Retry retry_;
    const ThrottleScope scope_;
    RetryBudget budget_;
    std::minstd_rand random_;
};

bool has_open_breaker(const Ticket& ticket, TimePoint now);

}  // namespace weirline::limits
