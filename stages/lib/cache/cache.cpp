#include "lib/cache/cache.hpp"

namespace weirline::stages {

Cache::Cache(const CacheOptions& options, Notes& notes)
    : notes_(notes),
      store_(std::in_place, options),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::shared_ptr<Cache::Errand> Cache::post(Errand::Verb verb, std::vector<CacheEntry> entries, Waker waker) {
    auto errand = std::make_shared<Errand>();
    errand->verb = verb;
    errand->entries = std::move(entries);
    errand->waker = std::move(waker);
    const std::lock_guard lock(mutex_);
    std::erase_if(errands_, [](const std::weak_ptr<Errand>& earlier) { return earlier.expired(); });
    errands_.push_back(errand);
    posted_.notify_one();
    return errand;
}

void Cache::serve(const std::stop_token& stop) {
    while (true) {
        std::unique_lock lock(mutex_);
        if (!posted_.wait(lock, stop, [this] { return !errands_.empty(); })) return;
        const std::shared_ptr<Errand> errand = errands_.front().lock();
        errands_.pop_front();
        lock.unlock();
        if (!errand) continue;
        run(*errand);
        errand->done = true;
        errand->waker.wake();
    }
}

void Cache::run(Errand& errand) {
    if (!store_) return;
    try {
        if (errand.verb == Errand::Verb::find) {
            store_->find(errand.entries);
        } else {
            store_->keep(errand.entries);
        }
    } catch (const std::exception& error) {
        notes_.warn(std::string("the run went on without its cache: ") + error.what());
        store_.reset();
    }
}

}  // namespace weirline::stages
