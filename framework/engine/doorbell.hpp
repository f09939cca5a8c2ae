#pragma once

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

    void wait() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return rung_; });
        rung_ = false;
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool rung_ = false;
};

}  // namespace weirline::engine
