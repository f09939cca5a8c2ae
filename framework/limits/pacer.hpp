#pragma once

#include <weirline/units.hpp>

#include <algorithm>
#include <utility>

namespace weirline::limits {

// A rate, evenly paced. A call may start once the earlier ones are paid for, and then owes its own
// cost, so a cost above the burst still passes. Time without calls saves up nothing beyond the burst.
class Pacer {
public:
    explicit Pacer(const Rate& rate) : rate_(rate) {}

    TimePoint ready_at() const { return paid_at_ - time_for(rate_.burst - 1); }
    bool is_paid(TimePoint now) const { return paid_at_ <= now; }

    // What is still owed is paid off at the new rate.
    void set_rate(const Rate& rate, TimePoint now) {
        const double debt =
            std::chrono::duration<double>(std::max(paid_at_, now) - now).count() * rate_.a_second();
        rate_ = rate;
        if (debt > 0) paid_at_ = now + time_for(debt);
        last_owed_ = {};
    }

    // A call wanted to start before ready_at(), so if it starts after that, a timer was late.
    void note_wait() { behind_ = true; }

    void take(double cost, TimePoint now) {
        const Duration owed = time_for(cost);
        const Duration made_up = behind_ ? std::max(last_owed_ / 2, timer_slack) : Duration();
        paid_at_ = std::min(std::max(paid_at_, now - made_up) + owed, now + forever);
        last_owed_ = owed;
        behind_ = paid_at_ < now;
    }

    void refund_last() { paid_at_ -= std::exchange(last_owed_, {}); }

private:
    // Above 500 calls a second, an ordinary timer is late by more than half an interval.
    static constexpr Duration timer_slack = std::chrono::milliseconds(1);

    Duration time_for(double cost) const {
        const double nanoseconds = static_cast<double>(rate_.per.count()) * cost / rate_.count;
        return Duration(
            static_cast<Duration::rep>(std::min(nanoseconds, static_cast<double>(forever.count()))));
    }

    Rate rate_;
    TimePoint paid_at_ = TimePoint() - forever;
    Duration last_owed_{};
    bool behind_ = false;
};

}  // namespace weirline::limits
