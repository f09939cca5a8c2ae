#pragma once

#include "key_limiter.hpp"

#include <atomic>
#include <functional>
#include <span>
#include <unordered_map>

namespace weirline::limits {

// What one call asks of one limit.
struct Demand {
    std::shared_ptr<KeyLimiter> at;
    double cost = 1;
    bool has_actual = false;
};

// A call's place at each of its limits, given back when it is destroyed.
class Permit {
public:
    Permit() = default;
    Permit(Permit&& other) noexcept
        : places_(std::exchange(other.places_, {})), calls_(std::exchange(other.calls_, 0)) {}
    Permit& operator=(Permit&& other) noexcept;
    ~Permit() { end(Evidence::none, {}); }

    bool held() const { return !places_.empty(); }
    // Whether anyone stands in line for one of its places.
    bool is_awaited() const;
    // Whether a breaker's verdict may depend on how this call ends.
    bool is_on_trial() const;
    // Gives it back, and tells the breakers how the call went.
    void end(Evidence evidence, TimePoint now) noexcept;
    // How many calls, one after another, its rates have been paid for.
    std::size_t calls() const { return calls_; }
    // Gives back the cost of the last of those calls.
    void refund(std::size_t calls) noexcept;
    // Before end(): the call has really cost this much at the limit in this place.
    void settle(std::size_t limit, double actual, TimePoint now) noexcept;
    // The quotas get back all that it has reserved.
    void waive_quotas() noexcept;
    // The same places once more, whatever the bounds, for a call that goes on after it has been judged.
    Permit duplicate() const;

private:
    friend class LimitWaiter;
    friend class Nesting;

    struct Place {
        std::shared_ptr<KeyLimiter> at;
        bool probe = false;
        std::uint64_t number = 0;  // Among the calls there.
        double cost = 0;
        std::optional<QuotaAccount::Reservation> reserved{};
    };

    std::vector<Place> places_;
    std::size_t calls_ = 0;
};

// While it lives, the call that holds `outer` waits for a run that uses `inner`. If every place of a limit is
// held so, that run's calls fail instead of waiting for ever.
class Nesting {
public:
    Nesting(const Permit& outer, std::span<const Limit> inner);
    Nesting(const Nesting&) = delete;
    ~Nesting();

    bool holds(const KeyLimiter* limiter) const;

private:
    std::vector<std::shared_ptr<KeyLimiter>> places_;
};

// One stage, as it competes for limits. It works in rounds, in which it tries its waiting calls until
// one is admitted. Between rounds it stands in line wherever the last round was refused, and holds
// nothing. Its stage's lock guards it, but any thread may notify it.
class LimitWaiter {
public:
    struct Refusal {
        KeyLimiter::Obstacle obstacle;
        const KeyLimiter* at = nullptr;
    };

    // `wake` has the stage make another round. It is called under a limit's lock.
    LimitWaiter(Priority priority, std::function<void()> wake)
        : priority_(priority), wake_(std::move(wake)) {}
    LimitWaiter(const LimitWaiter&) = delete;
    ~LimitWaiter() { withdraw(); }

    // It goes to the back of its new line.
    void set_priority(Priority priority) {
        if (priority == priority_) return;
        withdraw();
        priority_ = priority;
    }
    void nest_in(const Nesting* nesting) { nesting_ = nesting; }

    void begin_round() { ++round_; }
    // Takes all the demands at once into `permit`, or none of them.
    std::optional<Refusal> try_enter(std::span<const Demand> demands, KeyLimiter::Request request,
                                     TimePoint now, Permit& permit);
    // Once a call has started, the stage may have no slot for another, so it leaves every line.
    void end_round(bool started);
    void withdraw() { end_round(true); }

    bool is_in_line() const { return !places_.empty(); }

    // Something has changed where it is first in line, so it owes the others a round.
    void notify() const { wake_(); }

    Priority priority() const { return priority_; }
    std::uint64_t waiting_since() const { return waiting_since_.load(std::memory_order_relaxed); }

private:
    struct Place {
        std::shared_ptr<KeyLimiter> at;
        std::uint64_t round = 0;
    };

    std::optional<Refusal> reserve_quotas(std::span<const Demand> demands, TimePoint now);

    Priority priority_;  // Fixed while it stands in any line.
    const Nesting* nesting_ = nullptr;
    const std::function<void()> wake_;
    std::atomic<std::uint64_t> waiting_since_{no_bound};
    std::uint64_t round_ = 0;

    std::unordered_map<const KeyLimiter*, Place> places_;
    std::vector<KeyLimiter*> locked_;
    std::vector<std::optional<QuotaAccount::Reservation>> reserved_;
};

}  // namespace weirline::limits
