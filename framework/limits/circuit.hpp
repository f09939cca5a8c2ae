#pragma once

#include <weirline/limit.hpp>

#include <cstdint>

namespace weirline::limits {

// What a call's end says about the service behind it.
enum class Evidence {
    none,
    healthy,  // It answered, if only to say that the request was wrong.
    failing,
};

// A circuit breaker's state.
class Circuit {
public:
    explicit Circuit(const Breaker& breaker) : breaker_(breaker) {}

    bool is_open() const { return open_; }
    bool is_clean() const { return !open_ && streak_ == 0; }
    bool has_given_up(TimePoint now) const { return open_ && now >= gives_up_at(); }
    bool wants_probe(TimePoint now) const { return open_ && !probing_ && now >= probe_at_; }
    // When an open circuit changes next by itself. A probe's end is announced.
    TimePoint changes_at() const { return probing_ ? TimePoint::max() : std::min(probe_at_, gives_up_at()); }
    // Whether the failures so far may yet open it, given that no call is under way.
    bool is_undecided(TimePoint now) const { return streak_ > 0 && now < last_failure_ + breaker_.pause; }

    std::uint64_t openings() const { return openings_; }
    std::uint64_t successes() const { return successes_; }

    void begin_probe() { probing_ = true; }

    void end_call(Evidence evidence, bool probe, TimePoint now) {
        if (probe) probing_ = false;
        // A call from before the circuit opened says nothing of the present.
        if (evidence == Evidence::none || (open_ && !probe)) return;
        if (evidence == Evidence::healthy) {
            ++successes_;
            streak_ = 0;
            open_ = false;
            return;
        }
        last_failure_ = now;
        probe_at_ = now + breaker_.pause;
        if (open_ || ++streak_ < breaker_.after) return;
        open_ = true;
        opened_at_ = now;
        ++openings_;
    }

private:
    TimePoint gives_up_at() const { return opened_at_ + breaker_.give_up; }

    Breaker breaker_;
    std::size_t streak_ = 0;
    bool open_ = false;
    bool probing_ = false;
    TimePoint last_failure_;
    TimePoint opened_at_;
    TimePoint probe_at_;
    std::uint64_t openings_ = 0;
    std::uint64_t successes_ = 0;
};

}  // namespace weirline::limits
