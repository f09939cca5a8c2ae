#include "retry_policy.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <cmath>

namespace weirline::limits {
namespace {

using Standing = Ticket::Standing;

constexpr Duration verdict_interval = std::chrono::milliseconds(50);
// A wait is at least the time already spent waiting, divided by this. So endless short waits grow, and the
// calls that they cost are few.
constexpr int wait_growth_divisor = 10;

KeyLimiter::BreakerView breakers_of(const Ticket& ticket, TimePoint now) {
    KeyLimiter::BreakerView all;
    for (const Demand& demand : ticket.demands) {
        if (!demand.at->options().breaker) continue;
        const KeyLimiter::BreakerView one = demand.at->view_breaker(now);
        all = {all.open || one.open, all.undecided || one.undecided, all.openings + one.openings,
               all.successes + one.successes};
    }
    return all;
}

bool take_pardon(Ticket& ticket, const KeyLimiter::BreakerView& breakers) {
    if (!breakers.open && breakers.openings == ticket.openings) return false;
    ticket.openings = breakers.openings;
    ticket.pardoned = true;
    ticket.spent = 0;
    ticket.standing = Standing::calls;
    return true;
}

void fail(Ticket& ticket, const std::string& why = "") {
    ticket.standing = Standing::fails;
    ticket.not_before = TimePoint::min();
    if (!why.empty()) ticket.error->message += "; " + why;
}

}  // namespace

bool has_open_breaker(const Ticket& ticket, TimePoint now) { return breakers_of(ticket, now).open; }

void RetryPolicy::begin_call(Ticket& ticket, TimePoint now) {
    const KeyLimiter::BreakerView breakers = breakers_of(ticket, now);
    if (ticket.attempts++ == 0) {
        ticket.first_try = now;
        ticket.openings = breakers.openings;
        budget_.note_first_attempts(1, now);
    } else {
        take_pardon(ticket, breakers);
    }
    ++ticket.spent;
}

void RetryPolicy::judge(Ticket& ticket, Permit& permit, TransientFailure failure, TimePoint now,
                        TimePoint deadline) {
    ticket.error = std::move(failure.error);
    ticket.error->may_have_taken_effect = !failure.may_repeat;
    ticket.not_before = now + std::max(backoff(ticket.spent), ticket.error->least_backoff);
    const bool told_to_wait = ticket.error->retry_after.has_value();
    const bool waits_too_long = told_to_wait && !obey_retry_after(ticket, now, deadline);
    // Items that fail again after an outage may be at fault themselves, and would keep the breaker
    // opening for ever.
    const bool suspect = ticket.pardoned && !breakers_of(ticket, now).open;
    permit.end(suspect ? Evidence::none : Evidence::failing, now);
    if (waits_too_long) return;
    if (!failure.may_repeat) {
        return fail(ticket, retry_.attempts > 1 ? "not repeated, since it may have taken effect" : "");
    }

    // A stage with one attempt never repeats a call.
    if (told_to_wait && retry_.attempts > 1) --ticket.spent;
    const KeyLimiter::BreakerView breakers = breakers_of(ticket, now);
    const bool pardoned = take_pardon(ticket, breakers);
    const bool has_attempts = ticket.spent < retry_.attempts;
    if (ticket.not_before > latest_start(ticket) && has_attempts) return fail_for_time(ticket);
    if (pardoned || (has_attempts && (told_to_wait || budget_.try_spend(now)))) return;
    if (!breakers.undecided) return fail(ticket, has_attempts ? "the retry budget is spent" : "");
    ticket.standing = Standing::awaits_verdict;
    ticket.successes = breakers.successes;
    ticket.not_before = now + verdict_interval;
}

bool RetryPolicy::obey_retry_after(Ticket& ticket, TimePoint now, TimePoint deadline) const {
    const Duration asked = std::clamp(*ticket.error->retry_after, Duration(), forever);
    const std::string within = "retry.within, " + to_string(retry_.within);
    if (now + asked > deadline || asked > retry_.within) {
        halt(ticket, now + asked,
             "its Retry-After of " + to_string(asked) + " would pass " +
                 (now + asked > deadline ? "the deadline" : within));
        return false;
    }
    const auto after = [&](Duration waited) {
        return now + std::max(asked, std::min(waited / wait_growth_divisor, retry_.max_backoff));
    };
    TimePoint until = now;
    for (const std::size_t index : scope_.halted) {
        KeyLimiter& service = *ticket.demands[index].at;
        until = std::max(until, after(service.throttled_for()));
        if (service.note_throttle(now, until) <= retry_.within) continue;
        halt(ticket, now + retry_.within, "the service has done nothing but ask for waits for " + within);
        return false;
    }
    for (const Demand& demand : std::span(ticket.demands).first(scope_.paused)) demand.at->pause_until(until);
    ticket.not_before = std::max({ticket.not_before, until, after(now - ticket.first_try)});
    return true;
}

void RetryPolicy::halt(Ticket& ticket, TimePoint until, const std::string& why) const {
    fail(ticket, why);
    for (const std::size_t index : scope_.halted)
        ticket.demands[index].at->halt_until(until, ticket.error->message);
}

void RetryPolicy::review(Ticket& ticket, TimePoint now) const {
    if (ticket.standing == Standing::fails || ticket.attempts == 0) return;
    if (now > latest_start(ticket)) return fail_for_time(ticket);
    if (ticket.standing != Standing::awaits_verdict) return;
    const KeyLimiter::BreakerView breakers = breakers_of(ticket, now);
    if (take_pardon(ticket, breakers)) return;
    if (breakers.undecided && breakers.successes == ticket.successes) {
        ticket.not_before = now + verdict_interval;
    } else {
        fail(ticket, ticket.spent < retry_.attempts ? "the retry budget is spent" : "");
    }
}

std::optional<Error> error_of(const LimitWaiter::Refusal& refusal) {
    using Obstacle = KeyLimiter::Obstacle;
    const LimitOptions& options = refusal.at->options();
    const auto limit = [&] { return "the limit " + in_quotes(options.name); };
    switch (refusal.obstacle.kind) {
        case Obstacle::given_up:
            return Error{"breaker",
                         "the breaker of " + limit() + " gave up after " +
                             to_string(options.breaker->give_up) + " of failures",
                         Severity::transient};
        case Obstacle::halted:
            return Error{"rate_limit",
                         "not called, because of an earlier answer: " + refusal.at->halt_reason(),
                         Severity::transient};
        case Obstacle::queue_full:
            return Error{"overloaded",
                         limit() + " is busy, and its queue of " + std::to_string(options.queue) + " is full",
                         Severity::transient};
        case Obstacle::deadlock:
            return Error{"deadlock", "this call waits for " + limit() +
                                         ", whose places are all held by calls that wait for calls like this "
                                         "one; use the limit at one level only"};
        case Obstacle::quota_spent:
            return Error{"quota", "the quota of " + limit() + " is spent", Severity::transient};
        case Obstacle::above_quota:
            return Error{"quota", "the call costs more than the whole quota of " + limit()};
        case Obstacle::quota_broken: return Error{"quota", refusal.at->quota()->trouble(), Severity::fatal};
        default: return std::nullopt;
    }
}

void RetryPolicy::note_refusal(Ticket& ticket, const LimitWaiter::Refusal& refusal, TimePoint now) const {
    const KeyLimiter::Obstacle& obstacle = refusal.obstacle;
    if (std::optional<Error> error = error_of(refusal)) {
        if (ticket.error && obstacle.kind == KeyLimiter::Obstacle::given_up)
            error->message += ", last: " + ticket.error->message;
        ticket.error = std::move(error);
        fail(ticket);
    } else if (ticket.error &&
               (obstacle.until == TimePoint::max() ? now : obstacle.until) > latest_start(ticket)) {
        fail_for_time(ticket);
    }
}

void RetryPolicy::fail_for_time(Ticket& ticket) const {
    fail(ticket, "another attempt would start after retry.within, " + to_string(retry_.within));
}

// Full jitter: items that failed together do not come back together.
Duration RetryPolicy::backoff(std::size_t failures) {
    const int doublings = static_cast<int>(std::clamp<std::size_t>(failures, 1, 64)) - 1;
    const double longest = std::min(std::ldexp(static_cast<double>(retry_.backoff.count()), doublings),
                                    static_cast<double>(retry_.max_backoff.count()));
    return Duration(static_cast<Duration::rep>(std::generate_canonical<double, 30>(random_) * longest));
}

}  // namespace weirline::limits
