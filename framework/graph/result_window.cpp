#include "result_window.hpp"

#include <weirline/detail/run.hpp>

namespace weirline::detail {

bool ResultWindow::has_room(Call& call) {
    const std::lock_guard lock(mutex_);
    if (places_.size() < capacity_.items && bytes_ <= capacity_.bytes.count) return true;
    if (!source_) source_ = call.waker();
    return false;
}

std::size_t ResultWindow::add_place() {
    const std::lock_guard lock(mutex_);
    if (!keeps_order_) unfinished_.insert(first_ + places_.size());
    places_.emplace_back();
    return first_ + places_.size();
}

void ResultWindow::put(std::uint64_t item, FanOut::Outcome outcome, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const std::size_t place = keeps_order_ ? item - first_ : places_.size() - unfinished_.size();
    unfinished_.erase(item);
    outcome.index = item;
    places_.at(place) = {std::move(outcome), bytes};
    bytes_ += bytes;
    if (place == 0) has_news_.notify_one();
}

void ResultWindow::note_early_end() {
    const std::lock_guard lock(mutex_);
    is_complete_ = true;
}

std::optional<FanOut::Outcome> ResultWindow::take() {
    Waker source;  // Fires after the lock is released.
    std::unique_lock lock(mutex_);
    has_news_.wait(lock, [this] { return ending_ || (!places_.empty() && places_.front().is_filled()); });
    if (places_.empty()) {
        if (!is_complete_) throw_if_failed(*ending_);
        return std::nullopt;
    }
    Place place = std::move(places_.front());
    places_.pop_front();
    ++first_;
    bytes_ -= place.bytes;
    source = std::move(source_);
    if (!place.is_filled()) {
        place.outcome.index = keeps_order_ ? first_ - 1 : unfinished_.extract(unfinished_.begin()).value();
        place.outcome.error = std::make_unique<Error>(
            ending_->status == Status::deadline
                ? Error{"deadline", "the deadline passed before the item had finished"}
            : ending_->status == Status::quota
                ? error_of(*ending_)
                : Error{"cancelled", "the run ended before the item had finished"});
    }
    return std::move(place.outcome);
}

void ResultWindow::complete(std::size_t size) {
    const std::lock_guard lock(mutex_);
    places_.resize(size);
    is_complete_ = true;
}

std::size_t ResultWindow::places() const {
    const std::lock_guard lock(mutex_);
    return places_.size();
}

void ResultWindow::detach(const Report& report) {
    const std::lock_guard lock(mutex_);
    ending_ = report;
    has_news_.notify_all();
}

}  // namespace weirline::detail
