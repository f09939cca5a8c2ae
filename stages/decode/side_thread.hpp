#pragma once

#include <weirline/call.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace weirline::stages {

// Does the work of one slot that waits, so that the engine's threads need not. It starts at first use.
class SideThread {
public:
    // For when it is not busy. `job` must not throw, and `done` is woken after it.
    void run(std::function<void()> job, Waker done);
    bool is_busy();
    void await_idle();

private:
    void serve(const std::stop_token& closing);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::function<void()> job_;
    Waker done_;
    std::jthread thread_;
};

}  // namespace weirline::stages
