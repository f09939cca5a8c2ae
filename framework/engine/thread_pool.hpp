#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace weirline::engine {

// Threads that start as jobs need them, up to a bound, and end when they have been idle for a while.
// Any thread may call, under any lock.
class ThreadPool {
public:
    struct Job {
        const void* owner = nullptr;
        std::function<void()> work;
    };

    // `kept` idle threads stay for seconds, and the others for a moment.
    ThreadPool(std::size_t most, std::size_t kept) : most_(most), kept_(kept) {}
    ~ThreadPool();

    // Says whether the job has a thread. Otherwise it waits for one, which `passes_bound` rules out. Throws
    // std::system_error, and drops the job, when the system has no thread to give.
    bool submit(Job job, bool passes_bound = false);
    // For a job that can wait for a thread that is busy, or for relieve().
    void queue(Job job);
    bool has_waiting_jobs() const { return waiting_ > 0; }
    // Gives a waiting job a thread beyond the bound, if none has got one since the last call.
    void relieve();
    // Waits until the owner has no job left but the caller's own, and ends the idle threads that are not
    // kept.
    void await(const void* owner);

private:
    struct Worker {
        std::thread thread;
        std::condition_variable has_news;
        Job job;
        bool is_dismissed = false;
    };
    using Workers = std::list<Worker>;

    void start(Job& job);
    void work(Workers::iterator self);
    void dismiss_beyond(std::size_t kept, std::unique_lock<std::mutex>& lock);

    const std::size_t most_;
    const std::size_t kept_;
    std::mutex mutex_;
    std::condition_variable has_ended_job_;
    Workers busy_;
    Workers idle_;  // The latest last.
    std::deque<Job> jobs_;
    std::atomic<std::size_t> waiting_{0};
    std::size_t awaiting_ = 0;
    bool has_moved_ = false;
};

}  // namespace weirline::engine
