#pragma once

#include <weirline/call.hpp>
#include <weirline/detail/callback.hpp>
#include <weirline/detail/port.hpp>

#include <mutex>

namespace weirline::detail {

// Holds a port's lock, and keeps for afterwards whatever runs the user's code or reaches into the run. Waking
// a run may settle items, which takes the same lock.
struct PortHold {
    PortHold(std::mutex& mutex, const std::shared_ptr<RunLink>& link) : lock(mutex), run(link) {}
    PortHold(const PortHold&) = delete;
    ~PortHold() {
        const std::shared_ptr<RunLink> link = refreshes || drops_cancelled ? run : nullptr;
        lock.unlock();
        if (link && drops_cancelled) link->drop_cancelled();
        if (link && refreshes) link->refresh();
        waker.wake();
        for (std::function<void()>& callback : callbacks) run_callback(std::move(callback));
    }

    std::unique_lock<std::mutex> lock;
    const std::shared_ptr<RunLink>& run;
    Waker waker;
    std::vector<std::function<void()>> callbacks;
    std::vector<Value> discarded;
    bool refreshes = false;
    bool drops_cancelled = false;
};

}  // namespace weirline::detail
