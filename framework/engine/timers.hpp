#pragma once

#include <weirline/clock.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace weirline::engine {

// A run's clock and what is due on it. The run's lock guards all but now(), and is held as a timer fires.
class Timers {
public:
    class Timer {
    public:
        Timer() = default;
        Timer(const Timer&) = delete;
        Timer& operator=(const Timer&) = delete;

        bool armed() const { return entry_.has_value(); }

        std::function<void()> on_due;

    private:
        friend class Timers;
        std::optional<std::multimap<TimePoint, Timer*>::iterator> entry_;
    };

    explicit Timers(std::shared_ptr<ManualClock> manual) : manual_(std::move(manual)) {}

    TimePoint now() const { return manual_ ? manual_->now() : std::chrono::steady_clock::now(); }
    bool manual() const { return manual_ != nullptr; }
    std::size_t armed() const { return due_.size(); }
    TimePoint next_due() const { return due_.empty() ? TimePoint::max() : due_.begin()->first; }

    void arm(Timer& timer, TimePoint due) {
        disarm(timer);
        timer.entry_ = due_.emplace(due, &timer);
    }

    void disarm(Timer& timer) {
        if (timer.entry_) due_.erase(*timer.entry_);
        timer.entry_.reset();
    }

    void fire_due() {
        const TimePoint time = now();
        while (next_due() <= time) {
            Timer& timer = *due_.begin()->second;
            disarm(timer);
            timer.on_due();
        }
    }

    // For a manual clock, when nothing else can happen.
    void skip_to_next() {
        manual_->advance(std::max(Duration::zero(), next_due() - now()));
        fire_due();
    }

private:
    std::shared_ptr<ManualClock> manual_;
    std::multimap<TimePoint, Timer*> due_;
};

using Timer = Timers::Timer;

}  // namespace weirline::engine
