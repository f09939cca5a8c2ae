#include "port_hold.hpp"

#include <weirline/detail/outlet_queue.hpp>
#include <weirline/detail/run.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>

namespace weirline::detail {
namespace {

// The run hears of the bytes held in steps of this size, or it would have to be told of each small item.
constexpr std::size_t counting_step = kibibytes(64).count;

}  // namespace

StagePlan OutletQueue::sink_for(const std::shared_ptr<OutletQueue>& queue) {
    return {.name = queue->name_,
            .kind = "outlet",
            .role = Role::sink,
            .options = {.buffer = queue->capacity_},
            .make_work = stateless_work(
                [queue, guard = refuse_when_dropped(queue)](Call& call) { return queue->put(call); }),
            .wiring = {.port = queue}};
}

Step OutletQueue::put(Call& call) {
    const std::size_t bytes = call.input_bytes();
    PortHold hold(mutex_, run_);
    if (is_abandoned && !run_->has_live_sink()) {
        call.close_run();
        return Step::wait;
    }
    if (is_abandoned) {
        call.notes().count("items dropped, because the outlet was destroyed", 1);
        return Step::done;
    }
    const bool is_full =
        !entries_.empty() && (entries_.size() >= capacity_.items || bytes_ + bytes > capacity_.bytes.count);
    if (is_full) {
        if (!sink_) sink_ = call.waker();
        return Step::wait;
    }
    entries_.push_back({std::move(call.input()), bytes});
    bytes_ += bytes;
    held_bytes = bytes_ / counting_step * counting_step;
    has_news_.notify_one();
    serve_readers(hold);
    return Step::done;
}

bool OutletQueue::lacks_reader() const { return !has_had_reader_ && !is_abandoned; }

Result<Value> OutletQueue::take_first(PortHold& hold) {
    if (entries_.empty()) return ending_ && !ending_->published ? Result<Value>(error_of(*ending_)) : Value();
    Entry first = std::move(entries_.front());
    entries_.pop_front();
    bytes_ -= first.bytes;
    const std::size_t counted = bytes_ / counting_step * counting_step;
    hold.refreshes = held_bytes.exchange(counted) != counted || hold.refreshes;
    // Waking the run for each item would cost a fast reader most of its time.
    if (sink_ && entries_.size() <= capacity_.items / 2) hold.waker = std::move(sink_);
    return std::move(first.item);
}

Value OutletQueue::take() {
    has_had_reader_ = true;
    PortHold hold(mutex_, run_);
    has_news_.wait(hold.lock, [this] { return !entries_.empty() || ending_; });
    return take_first(hold).value();
}

void OutletQueue::take(const std::stop_token& stop, std::function<void(Result<Value>)> done) {
    has_had_reader_ = true;
    const auto reader = std::make_shared<Reader>(std::move(done));
    const Error cancelled{"cancelled", "the read was cancelled"};
    reader->on_stop.emplace(stop,
                            [weak_queue = weak_from_this(), weak_reader = std::weak_ptr(reader), cancelled] {
                                const std::shared_ptr<OutletQueue> queue = weak_queue.lock();
                                const std::shared_ptr<Reader> stopped = weak_reader.lock();
                                if (!queue || !stopped) return;
                                PortHold hold(queue->mutex_, queue->run_);
                                if (std::erase(queue->readers_, stopped) > 0) tell(stopped, cancelled, hold);
                            });
    PortHold hold(mutex_, run_);
    if (stop.stop_requested()) return tell(reader, cancelled, hold);
    if (readers_.size() >= most_readers)
        return tell(reader, Error{"overloaded", "too many reads wait at the outlet " + in_quotes(name_)},
                    hold);
    readers_.push_back(reader);
    serve_readers(hold);
}

void OutletQueue::tell(const std::shared_ptr<Reader>& reader, Result<Value> outcome, PortHold& hold) {
    hold.callbacks.emplace_back([reader, shared = std::make_shared<Result<Value>>(std::move(outcome))] {
        std::exchange(reader->done, nullptr)(std::move(*shared));
    });
}

void OutletQueue::serve_readers(PortHold& hold) {
    for (; !readers_.empty() && (!entries_.empty() || ending_); readers_.pop_front())
        tell(readers_.front(), take_first(hold), hold);
}

void OutletQueue::abandon() {
    PortHold hold(mutex_, run_);
    is_abandoned = true;
    for (; !entries_.empty(); entries_.pop_front())
        hold.discarded.push_back(std::move(entries_.front().item));
    for (; !readers_.empty(); readers_.pop_front())
        tell(readers_.front(), Error{"cancelled", "the outlet was destroyed"}, hold);
    held_bytes = bytes_ = 0;
    hold.refreshes = true;
    hold.waker = std::move(sink_);
}

void OutletQueue::attach(std::shared_ptr<RunLink> run) {
    note_attached("the outlet " + in_quotes(name_));
    const std::lock_guard lock(mutex_);
    run_ = std::move(run);
}

void OutletQueue::resize(Buffer buffer) {
    PortHold hold(mutex_, run_);
    capacity_ = buffer;
    hold.waker = std::move(sink_);
}

void OutletQueue::detach(const Report& report) {
    PortHold hold(mutex_, run_);
    ending_ = report;
    has_news_.notify_all();
    serve_readers(hold);
}

}  // namespace weirline::detail
