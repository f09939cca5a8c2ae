#pragma once

#include <weirline/report.hpp>

#include <algorithm>
#include <bit>
#include <vector>

namespace weirline::observe {

// Times, in buckets that are at most 6% wide.
class Histogram {
public:
    void add(Duration time, std::uint64_t calls) {
        const auto nanoseconds = static_cast<std::uint64_t>(std::clamp(time, Duration(), longest).count());
        const auto shift = static_cast<unsigned>(std::bit_width(nanoseconds / (2 * steps)));
        const std::size_t bucket = shift * steps + (nanoseconds >> shift);
        if (bucket >= buckets_.size()) buckets_.resize(bucket + 2 * steps);
        buckets_[bucket] += calls;
        calls_ += calls;
        total_ += static_cast<double>(nanoseconds * calls);
    }

    std::uint64_t calls() const { return calls_; }
    double mean_seconds() const { return calls_ == 0 ? 0 : total_ / static_cast<double>(calls_) / 1e9; }

    double quantile_seconds(double share) const {
        double below = 0;
        for (std::size_t index = 0; index < buckets_.size() && calls_ > 0; ++index) {
            below += static_cast<double>(buckets_[index]);
            if (below < share * static_cast<double>(calls_)) continue;
            const std::size_t shift = std::max(index / steps, std::size_t{1}) - 1;
            const std::uint64_t start = (index - shift * steps) << shift;
            return static_cast<double>(start + (std::uint64_t{1} << shift >> 1U)) / 1e9;
        }
        return 0;
    }

    LatencyReport report() const {
        return {quantile_seconds(0.5) * 1e3, quantile_seconds(0.95) * 1e3, quantile_seconds(0.99) * 1e3,
                mean_seconds() * 1e3, calls_};
    }

private:
    static constexpr std::size_t steps = 16;  // For each doubling.
    static constexpr Duration longest = std::chrono::hours(24);

    std::vector<std::uint64_t> buckets_;  // At most 46 doublings.
    std::uint64_t calls_ = 0;
    double total_ = 0;
};

}  // namespace weirline::observe
