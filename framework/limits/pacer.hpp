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

    // For the first of up to `calls` calls.
    TimePoint ready_at(std::size_t calls) const {
        return paid_at_ - time_for(rate_.burst - 1) - (calls > 1 ? lead() : Duration());
    }
    // At least one, of the cost 1.
    std::size_t calls_available(TimePoint now) const {
        const double saved =
            std::chrono::duration<double>(std::min(now - paid_at_, Duration()) + lead()).count() *
            rate_.a_second();
        return static_cast<std::size_t>(std::clamp(rate_.burst + saved, 1.0, 1e9));
    }
    bool is_paid(TimePoint now) const { return paid_at_ <= now; }

    // What is still owed is paid off at the new rate.
    void set_rate(const Rate& rate, TimePoint now) {
        const double debt =
            std::chrono::duration<double>(std::max(paid_at_, now) - now).count() * rate_.a_second();
        rate_ = rate;
        if (debt > 0) paid_at_ = now + time_for(debt);
        last_cost_ = 0;
    }

    // A call wanted to start before ready_at(), so if it starts after that, a timer was late.
    void note_wait() { behind_ = true; }

    void take(double cost, std::size_t calls, TimePoint now) {
        const Duration owed = time_for(cost * static_cast<double>(calls));
        const Duration made_up = behind_ ? std::max(time_for(last_cost_) / 2, timer_slack) : Duration();
        paid_at_ = std::min(std::max(paid_at_, now - std::max(made_up, credit_)) + owed, now + forever);
        credit_ = std::clamp(now - paid_at_, Duration(), credit_);
        last_cost_ = cost;
        behind_ = paid_at_ < now;
    }

    void refund(std::size_t calls) { paid_at_ -= time_for(last_cost_ * static_cast<double>(calls)); }

    // A call that paid `cost` has really cost `actual`. What it gives back may be more than is owed now. That
    // is kept for the next calls, or a slow service's rate would go partly unused.
    void correct(double cost, double actual, TimePoint now) {
        if (actual >= cost) {
            paid_at_ = std::min(std::max(paid_at_, now - credit_) + time_for(actual - cost), now + forever);
            return;
        }
        const Duration back = time_for(cost - actual);
        const Duration most = std::max<Duration>(time_for(cost), longest_credit);
        paid_at_ = std::max(std::max(paid_at_, now - credit_) - back, now - most);
        credit_ = std::max(now - paid_at_, Duration());
    }

private:
    static constexpr Duration longest_credit = std::chrono::milliseconds(250);

    // Above 500 calls a second, an ordinary timer is late by more than half an interval.
    static constexpr Duration timer_slack = std::chrono::milliseconds(1);

    // No timer could space calls more closely than this, so a block may take that much of the rate at once.
    static constexpr Duration finest_pace = std::chrono::microseconds(50);

    Duration lead() const { return time_for(1) < finest_pace ? finest_pace : Duration(); }

    Duration time_for(double cost) const {
        const double nanoseconds = static_cast<double>(rate_.per.count()) * cost / rate_.count;
        return Duration(
            static_cast<Duration::rep>(std::min(nanoseconds, static_cast<double>(forever.count()))));
    }

    Rate rate_;
    TimePoint paid_at_ = TimePoint() - forever;
    double last_cost_ = 0;
    Duration credit_{};
    bool behind_ = false;
};

}  // namespace weirline::limits
