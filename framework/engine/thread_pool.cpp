#include "thread_pool.hpp"

#include <algorithm>
#include <system_error>

namespace weirline::engine {
namespace {

constexpr std::chrono::milliseconds short_linger{200};
constexpr std::chrono::seconds long_linger{10};

}  // namespace

ThreadPool::~ThreadPool() {
    std::unique_lock lock(mutex_);
    ++awaiting_;
    has_ended_job_.wait(lock, [this] { return busy_.empty(); });
    dismiss_beyond(0, lock);
}

void ThreadPool::start(Job& job) {
    Workers one(1);
    one.front().thread = std::thread([this, self = one.begin()] { work(self); });
    one.front().job = std::move(job);
    busy_.splice(busy_.end(), one);
}

bool ThreadPool::submit(Job job, bool passes_bound) {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
        idle_.back().job = std::move(job);
        idle_.back().has_news.notify_one();
        busy_.splice(busy_.end(), idle_, std::prev(idle_.end()));
    } else if (busy_.size() < most_ || passes_bound) {
        start(job);
    } else {
        has_moved_ = has_moved_ || jobs_.empty();
        jobs_.push_back(std::move(job));
        ++waiting_;
        return false;
    }
    return true;
}

void ThreadPool::queue(Job job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    ++waiting_;
}

void ThreadPool::relieve() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(has_moved_, false) || jobs_.empty()) return;
    try {
        start(jobs_.front());
        jobs_.pop_front();
        --waiting_;
    } catch (const std::system_error&) {
        return;  // The job waits for one of the threads that there are.
    }
}

void ThreadPool::work(Workers::iterator self) {
    std::unique_lock lock(mutex_);
    const auto has_news = [&] { return self->job.owner != nullptr || self->is_dismissed; };
    while (!self->is_dismissed) {
        lock.unlock();
        std::exchange(self->job.work, nullptr)();
        lock.lock();
        self->job = {};
        if (awaiting_ > 0) has_ended_job_.notify_all();
        if (!jobs_.empty()) {
            self->job = std::move(jobs_.front());
            jobs_.pop_front();
            --waiting_;
            has_moved_ = true;
            continue;
        }
        idle_.splice(idle_.end(), busy_, self);
        if (self->has_news.wait_for(lock, short_linger, has_news)) continue;
        if (idle_.size() <= kept_ && self->has_news.wait_for(lock, long_linger, has_news)) continue;
        // Nobody may come to join it, since the shared runtime is never destroyed.
        self->thread.detach();
        idle_.erase(self);
        return;
    }
}

void ThreadPool::dismiss_beyond(std::size_t kept, std::unique_lock<std::mutex>& lock) {
    Workers leaving;
    while (idle_.size() > kept) {
        idle_.front().is_dismissed = true;
        idle_.front().has_news.notify_one();
        leaving.splice(leaving.end(), idle_, idle_.begin());
    }
    lock.unlock();
    for (Worker& worker : leaving) worker.thread.join();
}

void ThreadPool::await(const void* owner) {
    std::unique_lock lock(mutex_);
    ++awaiting_;
    has_ended_job_.wait(lock, [&] {
        return std::ranges::count(jobs_, owner, &Job::owner) == 0 &&
               std::ranges::none_of(busy_, [&](const Worker& worker) {
                   return worker.job.owner == owner && worker.thread.get_id() != std::this_thread::get_id();
               });
    });
    --awaiting_;
    dismiss_beyond(kept_, lock);
}

}  // namespace weirline::engine
