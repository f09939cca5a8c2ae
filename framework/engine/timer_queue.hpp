#pragma once

#include <weirline/units.hpp>

#include <map>
#include <optional>

namespace weirline::engine {

// What is due, and when. It has no clock and no lock: its owner brings both.
template <class Event>
class TimerQueue {
public:
    class Timer {
    public:
        explicit Timer(Event event) : event_(std::move(event)) {}
        Timer(const Timer&) = delete;

        bool armed() const { return entry_.has_value(); }
        TimePoint due() const { return entry_ ? (*entry_)->first : TimePoint::max(); }

    private:
        friend class TimerQueue;
        const Event event_;
        std::optional<typename std::multimap<TimePoint, Timer*>::iterator> entry_;
    };

    bool empty() const { return timers_.empty(); }
    TimePoint next_due() const { return empty() ? TimePoint::max() : timers_.begin()->first; }

    void arm(Timer& timer, TimePoint due) {
        disarm(timer);
        if (due != TimePoint::max()) timer.entry_ = timers_.emplace(due, &timer);
    }

    void disarm(Timer& timer) {
        if (timer.entry_) timers_.erase(*timer.entry_);
        timer.entry_.reset();
    }

    // Disarms the first timer that is due, and gives its event. Null if there is none.
    const Event* take_due(TimePoint now) {
        if (empty() || next_due() > now) return nullptr;
        Timer& timer = *timers_.begin()->second;
        disarm(timer);
        return &timer.event_;
    }

private:
    std::multimap<TimePoint, Timer*> timers_;
};

}  // namespace weirline::engine
