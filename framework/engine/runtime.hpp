#pragma once

#include "flow_graph.hpp"
#include "thread_pool.hpp"
#include "timer_thread.hpp"

#include <weirline/runtime.hpp>

namespace weirline::engine {

// What is behind a Runtime.
struct Threads {
    static Threads& of(const Runtime& runtime) { return *runtime.threads_; }

    explicit Threads(RuntimeOptions given);

    // For a run that has no caller to drive it. Such jobs are mostly brief, so they share a few threads, and
    // get more only when those are stuck.
    void submit_driver(ThreadPool::Job job, Priority priority);

    const RuntimeOptions options;
    TimerThread timers;
    Arenas arenas;
    ThreadPool blocking;
    ThreadPool drivers;

private:
    Alarm drivers_are_stuck_;
};

}  // namespace weirline::engine
