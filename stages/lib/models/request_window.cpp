#include "lib/models/request_window.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

// One request may pass the window, and both together must stay below the timeout.
constexpr double window_share_of_timeout = 0.4;
// A request this small has more likely lost its connection, so it is repeated once as it is.
constexpr std::size_t small_request = 16;
constexpr std::size_t shrink_factor = 4;
// Requests that were given up are never forgotten one by one.
constexpr std::size_t most_remembered_failures = 4096;

}  // namespace

bool RequestWindow::try_enter(const Request& request, Call& call) {
    const TimePoint now = std::chrono::steady_clock::now();
    std::unique_lock lock(mutex_);
    advance_to(now);
    if (has_room_for(request)) {
        texts_in_flight_ += request.texts;
        tokens_in_flight_ += request.tokens;
        return true;
    }
    lock.unlock();
    Waker waker = call.waker();     // It takes the stage's lock.
    call.wake_after(timeout_ / 2);  // A call that only waits must not time out.
    lock.lock();
    if (!has_room_for(request)) waiters_.push_back(std::move(waker));
    lock.unlock();
    return false;
}

bool RequestWindow::has_room_for(const Request& request) const {
    if (!limits_load_ || texts_in_flight_ == 0) return true;
    // Waiting starts a new call, with new attempts. In an outage, retries would then never end.
    const auto failed = failures_.find(request.id);
    if (failed != failures_.end() && failed->second.successes == successes_) return true;
    return static_cast<double>(texts_in_flight_) < window_for(finished_texts_) &&
           static_cast<double>(tokens_in_flight_) < window_for(finished_tokens_);
}

double RequestWindow::window_for(double finished) const {
    return finished * window_share_of_timeout * static_cast<double>(timeout_.count()) /
           static_cast<double>(std::max(busy_, Duration(1)).count());
}

void RequestWindow::leave(const Request& request, Outcome outcome) {
    const TimePoint now = std::chrono::steady_clock::now();
    std::vector<Waker> woken;  // They fire as they are destroyed, after the lock is released.
    const std::lock_guard lock(mutex_);
    woken.swap(waiters_);
    advance_to(now);
    texts_in_flight_ -= request.texts;
    tokens_in_flight_ -= request.tokens;
    if (outcome == Outcome::success) {
        note_success(request);
    } else if (outcome == Outcome::rejection) {
        failures_.erase(request.id);
    } else {
        note_failure(request, outcome);
    }
}

void RequestWindow::advance_to(TimePoint now) {
    if (now <= counted_until_) return;
    if (texts_in_flight_ > 0) busy_ += now - counted_until_;
    counted_until_ = now;
}

void RequestWindow::note_success(const Request& request) {
    ++successes_;
    failures_.erase(request.id);
    finished_texts_ += static_cast<double>(request.texts);
    finished_tokens_ += static_cast<double>(request.tokens);
    for (; busy_ > timeout_; busy_ /= 2) {
        finished_texts_ /= 2;
        finished_tokens_ /= 2;
    }
    if (request.texts == most_texts_ && window_for(finished_texts_) >= 2 * static_cast<double>(most_texts_))
        most_texts_ *= 2;
}

void RequestWindow::note_failure(const Request& request, Outcome outcome) {
    if (failures_.size() >= most_remembered_failures) failures_.clear();
    Failures& failures = failures_[request.id];
    failures.successes = successes_;
    if (outcome == Outcome::server_error) ++failures.server_errors;
    if (outcome == Outcome::timeout && (++failures.timeouts > 1 || request.texts > small_request))
        most_texts_ = std::clamp<std::size_t>(request.texts / shrink_factor, 1, most_texts_);
}

std::size_t RequestWindow::most_texts() const {
    const std::lock_guard lock(mutex_);
    return most_texts_;
}

std::size_t RequestWindow::server_errors(std::size_t id) const {
    const std::lock_guard lock(mutex_);
    const auto failed = failures_.find(id);
    return failed == failures_.end() ? 0 : failed->second.server_errors;
}

}  // namespace weirline::stages
