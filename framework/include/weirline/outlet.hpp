#pragma once

#include <weirline/detail/outlet_queue.hpp>
#include <weirline/detail/pull_iterator.hpp>

namespace weirline {

// The items that leave a started graph, as an input range. It holds up to its buffer for the reader,
// beside as many in its edge, so a reader that stops holds the run back. Items that it holds have
// succeeded, and can be read after the run has ended.
//
// What it holds counts against the run's memory.
//
// Reading waits for the next item. After the last one it throws RunError, unless the run has come to its end.
// Once an outlet is destroyed, what reaches it is dropped and counted. If the graph has no other sink, the
// run ends then, without an error.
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
    std::optional<T> next() { return item_in(queue_->take()); }

    // The same without a thread: it calls `done(Result<std::optional<T>>)`. After `stop` the error is
    // "cancelled", and no item is lost.
    template <class Callback>
    void next(const std::stop_token& stop, Callback done) {
        using Next = Result<std::optional<T>>;
        queue_->take(stop, [tell = detail::callback_of<Next>(std::move(done))](Result<Value> item) {
            tell(item.ok() ? Next(item_in(std::move(item).value())) : Next(item.error()));
        });
    }

    auto begin() { return detail::PullIterator<Outlet, T>(*this); }
    std::default_sentinel_t end() const { return {}; }

private:
    static std::optional<T> item_in(Value item) {
        if (!item.has_value()) return std::nullopt;
        return std::optional<T>(std::in_place, std::move(item.as<T>()));
    }

    std::shared_ptr<detail::OutletQueue> queue_;
};

}  // namespace weirline
