#pragma once

#include <weirline/options.hpp>

namespace weirline::limits {

// Finds a cap on calls. It doubles for each round trip until the service first pushes back, and from
// then on adds one. It falls by a tenth on a transient error, or when latency has doubled.
class AutoCap {
public:
    // `calls_a_second` is the stage's rate, or 0 if it has none.
    AutoCap(std::size_t most, double calls_a_second)
        : most_(static_cast<double>(most)), calls_a_second_(calls_a_second), cap_(std::min(first, most_)) {}

    std::size_t cap() const { return static_cast<std::size_t>(cap_); }

    // `calls` is how many were under way, this one included.
    void note_success(TimePoint began, TimePoint now, std::size_t calls);
    void note_overload(TimePoint began, TimePoint now);

private:
    void judge_round(double latency, TimePoint now);
    void shrink(TimePoint now);

    static constexpr double first = 4;

    double most_;
    double calls_a_second_;
    double cap_;
    bool doubling_ = true;
    double refused_at_ = -1;
    TimePoint shrunk_at_ = TimePoint::min();

    std::size_t round_calls_ = 0;
    double round_seconds_ = 0;
    std::size_t most_calls_ = 0;  // At once, in this round or the last.
    double usual_latency_ = 0;
    // As they were when latency first made the cap fall. 0 while latency is usual.
    double slow_latency_ = 0;
    double slow_cap_ = 0;
};

}  // namespace weirline::limits
