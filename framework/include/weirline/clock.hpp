#pragma once

#include <weirline/units.hpp>

#include <atomic>

namespace weirline {

// A clock for tests. A run that is given one never sleeps: whenever all its stages wait, the clock
// jumps to the run's next timer. Timers that `advance` passes fire within a few real milliseconds. One run
// at a time may use it.
class ManualClock {
public:
    TimePoint now() const { return TimePoint(elapsed()); }
    Duration elapsed() const { return Duration(nanoseconds_.load()); }
    void advance(Duration by) { nanoseconds_ += by.count(); }

private:
    std::atomic<Duration::rep> nanoseconds_{0};
};

}  // namespace weirline
