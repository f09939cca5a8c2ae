#include "timer_thread.hpp"

#include <utility>

namespace weirline::engine {

void Alarm::set(TimePoint due) {
    was_set_ = true;
    std::unique_lock lock(thread_.mutex_);
    if (is_cancelled_ || due >= timer_.due()) return;
    thread_.alarms_.arm(timer_, due);
    if (due >= thread_.sleeps_until_) return;
    thread_.sleeps_until_ = due;
    lock.unlock();
    thread_.has_earlier_alarm_.notify_one();
}

void Alarm::cancel() {
    if (is_cancelled_.exchange(true) || !was_set_) return;
    std::unique_lock lock(thread_.mutex_);
    thread_.alarms_.disarm(timer_);
    if (std::this_thread::get_id() == thread_.thread_.get_id()) return;
    thread_.has_rung_.wait(lock, [this] { return thread_.ringing_ != this; });
}

TimerThread::~TimerThread() {
    {
        const std::lock_guard lock(mutex_);
        is_closing_ = true;
    }
    has_earlier_alarm_.notify_one();
    if (thread_.joinable()) thread_.join();
}

void TimerThread::start() {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) thread_ = std::thread([this] { keep_time(); });
}

void TimerThread::keep_time() {
    std::unique_lock lock(mutex_);
    while (!is_closing_) {
        const TimePoint now = std::chrono::steady_clock::now();
        if (Alarm* const* const due = alarms_.take_due(now)) {
            Alarm& alarm = **due;
            ringing_ = &alarm;
            sleeps_until_ = TimePoint::min();
            std::function<void()> ring = alarm.ring_;  // It may destroy its own alarm.
            lock.unlock();
            std::exchange(ring, nullptr)();
            lock.lock();
            ringing_ = nullptr;
            has_rung_.notify_all();
            continue;
        }
        // It keeps a time whose alarm has gone, or each of many short runs would wake it for the next.
        sleeps_until_ = std::min(alarms_.next_due(), sleeps_until_ > now ? sleeps_until_ : TimePoint::max());
        if (sleeps_until_ == TimePoint::max()) {
            has_earlier_alarm_.wait(lock);
        } else {
            has_earlier_alarm_.wait_until(lock, TimePoint(sleeps_until_));
        }
    }
}

}  // namespace weirline::engine
