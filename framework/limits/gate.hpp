#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

namespace weirline::limits {

// Lets callbacks that may outlive their owner, such as wakers and receipts, reach it safely. They share the
// gate.
class Gate {
public:
    // Does nothing once the gate is closed. It may be nested.
    template <class Visit>
    void pass(Visit visit) noexcept {
        ++inside_;
        if (!closed_) visit();
        --inside_;
    }

    // Returns when nobody is inside.
    void close() {
        closed_ = true;
        while (inside_ > 0) std::this_thread::yield();
    }

private:
    std::atomic<std::size_t> inside_{0};
    std::atomic<bool> closed_{false};
};

}  // namespace weirline::limits
