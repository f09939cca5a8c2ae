#pragma once

#include <weirline/units.hpp>

#include <array>
#include <cmath>
#include <cstdint>

namespace weirline::limits {

// Allows retries up to a share of the first attempts of the last ten seconds, plus ten for each second.
class RetryBudget {
public:
    explicit RetryBudget(double share) : share_(share) {}

    void note_first_attempts(std::size_t count, TimePoint now) { second_of(now).first_attempts += count; }

    bool try_spend(TimePoint now) {
        if (std::isinf(share_)) return true;
        Second& present = second_of(now);
        double left = floor_each_second * window;
        for (const Second& second : seconds_) {
            if (second.number <= present.number - window) continue;
            left += share_ * static_cast<double>(second.first_attempts);
            left -= static_cast<double>(second.retries);
        }
        ++(left >= 1 ? present.retries : refused_);
        return left >= 1;
    }

    std::uint64_t refused() const { return refused_; }

private:
    static constexpr std::int64_t window = 10;
    static constexpr double floor_each_second = 10;

    struct Second {
        std::int64_t number = 0;
        std::uint64_t first_attempts = 0;
        std::uint64_t retries = 0;
    };

    Second& second_of(TimePoint now) {
        const std::int64_t number = now.time_since_epoch() / std::chrono::seconds(1);
        Second& second = seconds_.at(number % window);
        if (second.number != number) second = {number};
        return second;
    }

    double share_;
    std::uint64_t refused_ = 0;
    std::array<Second, window> seconds_{};
};

}  // namespace weirline::limits
