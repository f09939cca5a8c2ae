#include "auto_cap.hpp"

#include <algorithm>
#include <cmath>

namespace weirline::limits {
namespace {

constexpr double fall = 0.9;
constexpr double slow_factor = 2;
constexpr double spare_for_rate = 1.25;
// Near the cap that was last refused, growth is this much slower, or a small cap would be refused often.
constexpr double caution_at_refusal = 8;
constexpr std::size_t shortest_round = 16;

}  // namespace

void AutoCap::note_success(TimePoint began, TimePoint now, std::size_t calls) {
    if (began < shrunk_at_) return;
    const double seconds = std::chrono::duration<double>(now - began).count();
    const bool is_first = usual_latency_ == 0 && round_calls_ == 0 && doubling_;
    if (is_first) cap_ = std::max(cap_, calls_a_second_ * seconds * spare_for_rate + 1);

    // A cap that is not used is not known to be safe.
    most_calls_ = std::max(most_calls_, calls);
    const double caution = std::abs(cap_ - refused_at_) <= 1 ? caution_at_refusal : 1;
    if (2 * most_calls_ >= cap() && slow_cap_ == 0) cap_ += doubling_ ? 1 : 1 / cap_ / caution;
    cap_ = std::min(cap_, most_);

    round_seconds_ += seconds;
    if (++round_calls_ < std::max(shortest_round, doubling_ ? cap() / 4 : cap())) return;
    judge_round(round_seconds_ / static_cast<double>(round_calls_), now);
    round_calls_ = 0;
    round_seconds_ = 0;
    most_calls_ = calls;
}

void AutoCap::note_overload(TimePoint began, TimePoint now) {
    // The calls that were already under way have had their answer.
    if (began < shrunk_at_) return;
    refused_at_ = std::floor(cap_);
    shrink(now);
}

void AutoCap::judge_round(double latency, TimePoint now) {
    if (usual_latency_ == 0 || latency < usual_latency_) usual_latency_ = latency;
    // While the cap was still growing, latency lagged behind it.
    if (slow_cap_ != 0) slow_latency_ = std::max(slow_latency_, latency);
    if (latency <= slow_factor * usual_latency_) {
        slow_cap_ = 0;
    } else if (slow_cap_ == 0) {
        slow_cap_ = cap_;
        slow_latency_ = latency;
        shrink(now);
    } else if (cap_ > std::max(1.0, slow_cap_ / 2) || latency < fall * slow_latency_) {
        shrink(now);
        if (latency < fall * slow_latency_) {
            slow_cap_ = cap_;
            slow_latency_ = latency;
        }
    } else {
        // Half the calls made it no faster, so the service is slower for reasons of its own.
        usual_latency_ = latency;
        cap_ = std::exchange(slow_cap_, 0);
    }
}

void AutoCap::shrink(TimePoint now) {
    cap_ = std::max(1.0, cap_ * fall);
    doubling_ = false;
    shrunk_at_ = now + Duration(1);
    round_calls_ = 0;
    round_seconds_ = 0;
}

}  // namespace weirline::limits
