#pragma once

#include "timer_queue.hpp"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace weirline::engine {

// The one thread that keeps the real time for all of a runtime's runs.
class TimerThread {
public:
    // Calls a function on that thread. Any thread may set it, under any lock.
    class Alarm {
    public:
        Alarm(TimerThread& thread, std::function<void()> ring) : thread_(thread), ring_(std::move(ring)) {}
        ~Alarm() { cancel(); }

        // It rings once, at the earliest of the times that it has been set to.
        void set(TimePoint due);
        // For good. It waits for a ring that is under way, so hold no lock that the function takes.
        void cancel();

    private:
        friend class TimerThread;

        TimerThread& thread_;
        const std::function<void()> ring_;
        TimerQueue<Alarm*>::Timer timer_{this};
        std::atomic<bool> was_set_{false};
        std::atomic<bool> is_cancelled_{false};
    };

    ~TimerThread();

    // Does nothing the second time. Throws std::system_error when the system has no thread to give.
    void start();

private:
    void keep_time();

    std::mutex mutex_;
    std::condition_variable has_earlier_alarm_;
    std::condition_variable has_rung_;
    TimerQueue<Alarm*> alarms_;
    TimePoint sleeps_until_ = TimePoint::min();
    const Alarm* ringing_ = nullptr;
    bool is_closing_ = false;
    std::thread thread_;
};

using Alarm = TimerThread::Alarm;

}  // namespace weirline::engine
