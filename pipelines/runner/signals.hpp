#pragma once

#include <weirline/output_file.hpp>

#include <atomic>
#include <functional>
#include <thread>

namespace weirline::runner {

// Takes SIGINT, SIGTERM and SIGHUP on a thread of its own. Make it before any other thread, which then
// inherits the signals blocked.
class SignalWatch {
public:
    SignalWatch();

    // `on_signal` gets 1 for the first signal, 2 for the second, and so on, while the thread lives.
    [[nodiscard]] std::jthread watch(std::function<void(int)> on_signal);
    // 0 if there was none.
    int first_signal() const { return first_signal_; }

private:
    FileDescriptor signals_;
    std::atomic<int> first_signal_{0};
};

}  // namespace weirline::runner
