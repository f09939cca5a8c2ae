#pragma once

#include "limits/auto_cap.hpp"
#include "limits/retry_policy.hpp"
#include "observe/readings.hpp"

#include <weirline/plan.hpp>

namespace weirline::engine {

// Decides when one stage's calls may start, and what follows a failed one. Its layers are the limits, the
// retries and the automatic cap. The stage's lock guards it.
//
// The stage asks in rounds, in which it offers its waiting calls until one is admitted. A call's Ticket says
// what it asks of the limits and how its attempts have gone, and its Permit is its place there.
class CallPolicy {
public:
    // What a call has said of its cost.
    struct Billing {
        std::vector<std::optional<double>> actual{};  // For each limit.
        bool waives_quota = false;
        bool charges_next = false;
    };

    // How a turn has gone for the calls that one permit stands for.
    struct Result {
        std::size_t waived = 0;
        std::optional<limits::TransientFailure> failure{};
        TimePoint began{};
        std::size_t calls_under_way = 1;  // This one included.
        bool was_paused = false;          // So its time says nothing about the service.
        const Billing* billing = nullptr;
        // Hears of a pause or a breaker that this call has brought about. It may be empty.
        std::function<void(RunEvent)> tell{};
    };

    // Empty if the stage needs no policy. `hosts` is made when it is first needed, and is the whole run's.
    static std::vector<Limit> limits_for(const StagePlan& plan, std::optional<Limit>& hosts);
    // Runs the limits' functions on the input. If one throws, the ticket fails with its error.
    static limits::Ticket ticket_for(const std::vector<Limit>& limits, const Value& input, TimePoint now);

    // `notify` wakes the stage when a limit that has refused it changes.
    CallPolicy(const StagePlan& plan, const std::vector<Limit>& limits, std::function<void()> notify,
               std::uint64_t seed);

    void nest_in(const limits::Nesting* nesting) { waiter_.nest_in(nesting); }

    // With `is_urgent`, the stage has an interactive request to start.
    void begin_round(TimePoint now, bool is_urgent = false);
    // Whether the call is worth offering now. A ticket that fails is: it needs a turn to record its failure.
    bool is_due(limits::Ticket& ticket);
    // Takes a permit for up to `calls` calls, one after another. It also says yes if the ticket now fails.
    bool enter(limits::Ticket& ticket, limits::Permit& permit, std::size_t calls);
    // For a call that has begun, and gave its place back while it waited for room.
    bool reenter(const limits::Ticket& ticket, limits::Permit& permit);
    // An item that has failed may be at fault itself, so a breaker's probe is a new one where possible.
    // Says whether retries are worth offering again, now that there is no new one.
    bool let_retries_probe();
    // Returns when to look again.
    TimePoint end_round(bool has_started);
    // A stage that has been out of work queues at a limit like any new caller.
    void note_idle() { is_served_ = false; }
    // The stage will ask for no further call.
    void withdraw() { waiter_.withdraw(); }

    // No further call starts, and the inputs that are left stay pending.
    void give_up_calls() { gives_up_ = true; }
    // The name of the limit whose quota has just turned out to be spent, once.
    std::optional<std::string> take_spent_limit() { return std::exchange(spent_limit_, std::nullopt); }

    // Of the last round.
    bool blocks_every_call() const { return round_.blocks_every_call && !starts_outside_; }
    bool is_at_limit() const { return round_.waited != nullptr; }
    bool is_backing_off() const { return round_.is_backing_off; }
    bool is_in_line() const { return waiter_.is_in_line(); }
    void note_wait(double seconds) const { *round_.waited += seconds; }

    // After the permit's first turn, which has begun so many calls.
    void note_calls_begun(const limits::Ticket& ticket, limits::Permit& permit, std::size_t calls,
                          TimePoint now);
    // Gives the permit back. After a failure the ticket says whether and when the call is made again.
    void end_call(limits::Ticket& ticket, limits::Permit& permit, Result result, TimePoint now,
                  TimePoint deadline);

    // A batch costs what its items do.
    void add_to_batch(limits::Ticket& batch, const limits::Ticket& item) const;
    // Empty unless the cap is automatic.
    std::optional<std::size_t> cap() const {
        return auto_cap_ ? std::optional(auto_cap_->cap()) : std::nullopt;
    }
    void fix_cap() { auto_cap_.reset(); }

    std::uint64_t retries() const { return retries_made_; }
    std::uint64_t retries_over_budget() const { return retries_.budget().refused(); }
    const std::vector<observe::LimitSums>& sums() const { return sums_; }

private:
    struct Round {
        TimePoint now{};
        TimePoint next_look = TimePoint::max();
        double* waited = nullptr;  // Among `sums_`, for the first refusal.
        bool blocks_every_call = false;
        bool is_backing_off = false;
        bool wants_probe = false;
        bool retries_may_probe = false;
    };

    bool is_free(const limits::Ticket& ticket) const { return starts_outside_ && !ticket.is_charged; }
    void judge_call(limits::Ticket& ticket, limits::Permit& permit, Result& result, TimePoint now,
                    TimePoint deadline);
    void note_refusal(const limits::Ticket& ticket, const limits::LimitWaiter::Refusal& refusal);

    const std::vector<Limit>& limits_;
    const Priority priority_;
    const bool starts_outside_;
    bool gives_up_ = false;
    std::optional<std::string> spent_limit_;
    TimePoint told_of_pause_until_{};
    limits::LimitWaiter waiter_;
    limits::RetryPolicy retries_;
    std::optional<limits::AutoCap> auto_cap_;
    Round round_;
    bool is_served_ = false;  // It has had a call, and has not been out of work since.
    std::uint64_t retries_made_ = 0;
    std::vector<observe::LimitSums> sums_;
};

}  // namespace weirline::engine
