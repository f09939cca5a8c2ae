#pragma once

#include <weirline/units.hpp>

#include <condition_variable>
#include <mutex>

namespace weirline::engine {

// Wakes one sleeper. A ring that nobody waits for is kept for the next wait.
class Doorbell {
public:
    void ring() {
        {
            const std::lock_guard lock(mutex_);
            rung_ = true;
        }
        changed_.notify_one();
    }

    void wait(TimePoint until = TimePoint::max()) {
        std::unique_lock lock(mutex_);
        if (until == TimePoint::max()) {
            changed_.wait(lock, [this] { return rung_; });
        } else {
            changed_.wait_until(lock, until, [this] { return rung_; });
        }
        rung_ = false;
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool rung_ = false;
};

}  // namespace weirline::engine
