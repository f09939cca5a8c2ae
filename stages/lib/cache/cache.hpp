#pragma once

#include "lib/cache/cache_store.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

namespace weirline::stages {

// Serves a CacheStore on a thread of its own, so that no step waits for the disk. A worker has one errand
// at a time, which bounds the queue. After an error the run goes on without the cache, and with a warning.
class Cache {
public:
    struct Errand {
        enum class Verb { find, keep };

        Verb verb = Verb::find;
        std::vector<CacheEntry> entries;  // The cache's until it is done.
        Waker waker;
        std::atomic<bool> done{false};
    };

    // Blocks, and throws StageError.
    Cache(const CacheOptions& options, Notes& notes);

    // Any thread may call. An errand that its owner drops before its turn is not run.
    std::shared_ptr<Errand> post(Errand::Verb verb, std::vector<CacheEntry> entries, Waker waker);

private:
    void serve(const std::stop_token& stop);
    void run(Errand& errand);

    Notes& notes_;
    std::optional<CacheStore> store_;
    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::deque<std::weak_ptr<Errand>> errands_;
    std::jthread thread_;
};

}  // namespace weirline::stages
