#pragma once

#include <weirline/call.hpp>
#include <weirline/result.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace weirline {
namespace detail {

template <class T>
struct ReplyBox {
    std::mutex mutex;
    std::optional<Result<T>> result;
};

}  // namespace detail

// The answer to one asynchronous call. Any thread may give it, once. A reply that is destroyed
// unanswered fails its item, and one that comes after a timeout or after the run is ignored.
//
// A call that has timed out counts against the cap and the limits until its reply is answered or destroyed.
// It is taken for lost after the stage's `retry.within`, or the run's `grace` if its body took a stop token.
template <class T>
class Reply {
public:
    Reply(std::shared_ptr<detail::ReplyBox<T>> box, Waker waker)
        : box_(std::move(box)), waker_(std::move(waker)) {}
    Reply(Reply&&) noexcept = default;
    Reply& operator=(Reply&& other) noexcept {
        drop();
        box_ = std::move(other.box_);
        waker_ = std::move(other.waker_);
        return *this;
    }
    ~Reply() { drop(); }

    void send(T value) { answer(std::move(value)); }
    void fail(Error error) { answer(std::move(error)); }

private:
    void drop() noexcept {
        if (box_) fail({"dropped", "the reply was destroyed without an answer"});
    }

    void answer(Result<T> result) {
        const auto box = std::move(box_);
        if (!box) return;
        {
            const std::lock_guard lock(box->mutex);
            box->result.emplace(std::move(result));
        }
        waker_.wake();
    }

    std::shared_ptr<detail::ReplyBox<T>> box_;
    Waker waker_;
};

}  // namespace weirline
