#include <weirline/detail/callback.hpp>

#include <deque>

namespace weirline::detail {

void run_callback(std::function<void()> callback) noexcept {
    thread_local std::deque<std::function<void()>>* later = nullptr;
    if (later != nullptr) return later->push_back(std::move(callback));
    std::deque<std::function<void()>> queued;
    later = &queued;
    for (std::exchange(callback, nullptr)(); !queued.empty(); queued.pop_front()) queued.front()();
    later = nullptr;
}

}  // namespace weirline::detail
