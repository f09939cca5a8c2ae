#include <weirline/detail/outlet_queue.hpp>
#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

// A Waker is moved into a variable that is declared before the lock, so that it fires without it.

namespace weirline::detail {

StagePlan OutletQueue::sink_for(const std::shared_ptr<OutletQueue>& queue) {
    return {.name = queue->name_,
            .kind = "outlet",
            .role = Role::sink,
            .options = {.buffer = queue->capacity_},
            .make_work = stateless_work([queue](Call& call) { return queue->put(call); }),
            .wiring = {.port = queue}};
}

Step OutletQueue::put(Call& call) {
    const std::size_t bytes = call.input_bytes();
    const std::lock_guard lock(mutex_);
    if (abandoned_) {
        call.close_run();
        return Step::wait;
    }
    if (!entries_.empty() && (entries_.size() >= capacity_.items || bytes_ + bytes > capacity_.bytes.count)) {
        if (!sink_) sink_ = call.waker();
        return Step::wait;
    }
    entries_.push_back({std::move(call.input()), bytes});
    bytes_ += bytes;
    has_news_.notify_one();
    return Step::done;
}

Value OutletQueue::take() {
    Waker sink;
    std::unique_lock lock(mutex_);
    has_news_.wait(lock, [this] { return !entries_.empty() || ending_; });
    if (entries_.empty()) {
        throw_if_failed(*ending_);
        return {};
    }
    Entry first = std::move(entries_.front());
    entries_.pop_front();
    bytes_ -= first.bytes;
    // Waking the run for each item would cost a fast reader most of its time.
    if (entries_.size() <= capacity_.items / 2) sink = std::move(sink_);
    return std::move(first.item);
}

void OutletQueue::abandon() {
    Waker sink;
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    sink = std::move(sink_);
}

void OutletQueue::attach() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(attached_, true))
        throw std::invalid_argument("the outlet " + in_quotes(name_) + " serves one run, and has had it");
}

void OutletQueue::resize(Buffer buffer) {
    Waker sink;
    const std::lock_guard lock(mutex_);
    capacity_ = buffer;
    sink = std::move(sink_);
}

void OutletQueue::detach(const Report& report) {
    const std::lock_guard lock(mutex_);
    ending_ = report;
    has_news_.notify_all();
}

}  // namespace weirline::detail
