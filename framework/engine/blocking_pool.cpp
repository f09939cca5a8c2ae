#include "blocking_pool.hpp"

namespace weirline::engine {

void BlockingPool::grow_to(std::size_t threads) {
    const std::lock_guard lock(mutex_);
    while (threads_.size() < threads && !closing_) threads_.emplace_back([this] { work(); });
}

void BlockingPool::submit(Stage& stage) {
    {
        const std::lock_guard lock(mutex_);
        queue_.push_back(&stage);
    }
    changed_.notify_one();
}

void BlockingPool::join() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) {
        if (thread.joinable()) thread.join();
    }
}

void BlockingPool::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return closing_ || !queue_.empty(); });
        if (queue_.empty()) return;
        Stage& stage = *queue_.front();
        queue_.pop_front();
        lock.unlock();
        serve_(stage);
        lock.lock();
    }
}

}  // namespace weirline::engine
