#include "decode/side_thread.hpp"

namespace weirline::stages {

void SideThread::run(std::function<void()> job, Waker done) {
    if (!thread_.joinable())
        thread_ = std::jthread([this](const std::stop_token& closing) { serve(closing); });
    const std::lock_guard lock(mutex_);
    job_ = std::move(job);
    done_ = std::move(done);
    changed_.notify_all();
}

bool SideThread::is_busy() {
    const std::lock_guard lock(mutex_);
    return bool(job_);
}

void SideThread::await_idle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !job_; });
}

void SideThread::serve(const std::stop_token& closing) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, closing, [this] { return bool(job_); })) {
        lock.unlock();
        job_();
        lock.lock();
        job_ = nullptr;
        Waker done = std::move(done_);
        changed_.notify_all();
        lock.unlock();
        done.wake();
        lock.lock();
    }
}

}  // namespace weirline::stages
