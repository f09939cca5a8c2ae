#pragma once

#include "limits/auto_cap.hpp"
#include "lobby.hpp"
#include "observe/readings.hpp"
#include "timers.hpp"

#include <weirline/plan.hpp>

namespace weirline::engine {

// What a stage has if its calls are limited, retried or watched. Its slots take one input at a time.
struct Guard {
    struct Run {
        const void* identity;
        std::function<void()> ring;
        Limit hosts;  // Pauses a host for the stages that have no named limit.
        std::uint64_t seed;
    };

    static bool is_needed(const StagePlan& plan);
    Guard(const StagePlan& plan, const Run& run);

    // Runs the user's functions, so no lock may be held. If one throws, the ticket fails with its error.
    limits::Ticket ticket_for(const Value& input, TimePoint now) const;
    // Whether a refusal at this turnstile holds for all the stage's inputs.
    bool is_common(const limits::Ticket& ticket, const limits::Turnstile* turnstile) const;
    // Of a stage that has a rate.
    const Limit& own_limit() const { return limits.back(); }
    void note_call(const limits::Ticket& ticket);
    void note_refusal(const limits::Ticket& ticket, const limits::Contender::Refusal& refusal);

    // The stage will ask for no further call.
    void withdraw(Timers& timers) {
        contender.withdraw();
        timers.disarm(timer);
    }

    const std::vector<Limit> limits;

    // Guarded by the run's lock.
    limits::Contender contender;
    limits::RetryPolicy retries;
    std::optional<limits::AutoCap> auto_cap;
    Lobby lobby;
    Timer timer;
    bool is_served = false;  // It has had a call, and has not been out of work since.

    std::vector<observe::LimitSums> sums = std::vector<observe::LimitSums>(limits.size());
    double* waits_for = nullptr;  // Among `sums`, for what refused it in its last round.
    bool backs_off = false;       // In that round, a retry was not yet due.
};

}  // namespace weirline::engine
