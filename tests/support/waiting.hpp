#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <thread>

namespace weirline::testing {

using namespace std::chrono_literals;

// Only a failing test waits this long.
inline constexpr auto patience = 30s;

template <class Condition>
bool eventually(Condition holds) {
    const auto give_up = std::chrono::steady_clock::now() + patience;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > give_up) return false;
        std::this_thread::sleep_for(1ms);
    }
    return true;
}

// Waits until a growing count stands still. On a slow machine it may return too early, so use it
// only to check an upper bound.
template <class Count>
auto settled_value(Count count) {
    for (auto last = count();;) {
        std::this_thread::sleep_for(100ms);
        auto now = count();
        if (now == last) return now;
        last = now;
    }
}

// Counts overlapping calls, from outside the engine.
class Overlap {
public:
    void enter() {
        const std::size_t now = ++now_;
        for (std::size_t seen = peak_; seen < now && !peak_.compare_exchange_weak(seen, now);) continue;
    }
    void leave() { --now_; }
    std::size_t now() const { return now_; }
    std::size_t peak() const { return peak_; }

private:
    std::atomic<std::size_t> now_{0};
    std::atomic<std::size_t> peak_{0};
};

}  // namespace weirline::testing
