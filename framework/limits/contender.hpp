#pragma once

#include "turnstile.hpp"

#include <atomic>
#include <functional>
#include <span>
#include <unordered_map>

namespace weirline::limits {

// What one call asks of one limit.
struct Demand {
    std::shared_ptr<Turnstile> at;
    double cost = 1;
};

// A call's place at each of its limits, given back when it is destroyed.
class Permit {
public:
    Permit() = default;
    Permit(Permit&& other) noexcept : places_(std::exchange(other.places_, {})), run_(other.run_) {}
    Permit& operator=(Permit&& other) noexcept;
    ~Permit() { end(Evidence::none, {}); }

    bool held() const { return !places_.empty(); }
    // Whether anyone stands in line for one of its places.
    bool is_awaited() const;
    // Whether a breaker's verdict may depend on how this call ends.
    bool is_on_trial() const;
    // Gives it back, and tells the breakers how the call went.
    void end(Evidence evidence, TimePoint now) noexcept;
    // Gives it back, and its cost too.
    void waive() noexcept;

private:
    friend class Contender;

    struct Place {
        std::shared_ptr<Turnstile> at;
        bool probe = false;
        std::uint64_t number = 0;  // Among the calls there.
    };

    std::vector<Place> places_;
    const void* run_ = nullptr;
};

// One stage, as it competes for limits. It works in rounds, in which it tries its waiting calls until
// one is admitted. Between rounds it stands in line wherever the last round was refused, and holds
// nothing. Its run's lock guards it, but any thread may nudge it.
class Contender {
public:
    struct Refusal {
        Turnstile::Obstacle obstacle;
        const Turnstile* at = nullptr;
    };

    // `ring` wakes the stage's run, and takes no lock but its own.
    Contender(Priority priority, const void* run, std::function<void()> ring)
        : priority_(priority), run_(run), ring_(std::move(ring)) {}
    Contender(const Contender&) = delete;
    ~Contender() { withdraw(); }

    void begin_round();
    // Takes all the demands at once into `permit`, or none of them.
    std::optional<Refusal> try_enter(std::span<const Demand> demands, Turnstile::Request request,
                                     TimePoint now, Permit& permit);
    // Once a call has started, the stage may have no slot for another, so it leaves every line.
    void end_round(bool started);
    void withdraw();

    bool is_in_line() const { return !places_.empty(); }

    // Something has changed where it is first in line, so it owes the others a round.
    bool is_nudged() const { return nudged_.load(std::memory_order_acquire); }
    // `from` is the run whose lock the caller holds. That run looks at its own stages anyway.
    void nudge(const void* from);

    Priority priority() const { return priority_; }
    const void* run() const { return run_; }
    std::uint64_t waiting_since() const { return waiting_since_.load(std::memory_order_relaxed); }

private:
    struct Place {
        std::shared_ptr<Turnstile> at;
        std::uint64_t round = 0;
    };

    const Priority priority_;
    const void* const run_;
    const std::function<void()> ring_;
    std::atomic<bool> nudged_{false};
    std::atomic<std::uint64_t> waiting_since_{no_bound};
    std::uint64_t round_ = 0;

    std::unordered_map<const Turnstile*, Place> places_;
    std::vector<Turnstile*> locked_;
};

}  // namespace weirline::limits
