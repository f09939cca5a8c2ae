#pragma once

#include <weirline/call.hpp>

#include <span>

namespace weirline {

namespace detail {
inline thread_local bool more_wakes_follow = false;
}

// For the wakers of one stage. Only the last calls for a thread, which then finds them all. A thread that is
// woken often takes its waker's core, so waking one by one costs two switches for each call.
inline void wake_together(std::span<Waker> wakers) noexcept {
    for (Waker& waker : wakers) {
        detail::more_wakes_follow = &waker != &wakers.back();
        waker.wake();
    }
}

}  // namespace weirline
