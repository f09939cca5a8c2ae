#pragma once

#include <weirline/detail/outlet_queue.hpp>
#include <weirline/detail/pull_iterator.hpp>

namespace weirline {

// The items that leave a started graph, as an input range. It holds up to its buffer for the reader,
// beside as many in its edge, so a reader that stops holds the run back. Items that it holds have
// succeeded, and can be read after the run has ended.
//
// Reading waits for the next item. After the last one it throws RunError, if the run has failed or has
// passed its deadline. Once an outlet is destroyed, the next item to reach it ends the run without an error.
template <class T>
class [[nodiscard]] Outlet {
public:
    explicit Outlet(std::shared_ptr<detail::OutletQueue> queue) : queue_(std::move(queue)) {}
    Outlet(Outlet&&) noexcept = default;
    Outlet& operator=(Outlet&& other) noexcept {
        std::swap(queue_, other.queue_);
        return *this;
    }
    ~Outlet() {
        if (queue_) queue_->abandon();
    }

    // Empty at the end. Several threads may read at once, and each item goes to one of them.
    std::optional<T> next() {
        Value item = queue_->take();
        if (!item.has_value()) return std::nullopt;
        return std::move(item.as<T>());
    }

    auto begin() { return detail::PullIterator<Outlet, T>(*this); }
    std::default_sentinel_t end() const { return {}; }

private:
    std::shared_ptr<detail::OutletQueue> queue_;
};

}  // namespace weirline
