#pragma once

#include "limits/key_table.hpp"
#include "scheduler.hpp"

#include <sys/resource.h>

namespace weirline::engine {

// Makes a run's reports, for any thread. It keeps two earlier readings, to tell the present from the past.
class Reporter {
public:
    Reporter(Scheduler& scheduler, bool has_real_clock)
        : scheduler_(scheduler), has_real_clock_(has_real_clock) {}

    Report report() {
        const std::lock_guard lock(mutex_);
        auto [report, readings] = scheduler_.measure();
        if (has_real_clock_) readings.process_cpu = process_cpu() - cpu_at_start_;
        for (observe::StageReadings& stage : readings.stages) {
            for (observe::LimitUse& use : stage.limits) use.now = limits::KeyTable::describe(use.limit);
        }
        if (readings.seconds - newer_.seconds >= shortest_window_seconds)
            older_ = std::exchange(newer_, readings);
        observe::complete(report, readings, observe::since(older_, readings));
        return std::move(report);
    }

private:
    static constexpr double shortest_window_seconds = 1;

    // That of a child counts once it has ended.
    static double process_cpu() {
        double seconds = 0;
        for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
            rusage used{};
            ::getrusage(who, &used);
            for (const timeval& time : {used.ru_utime, used.ru_stime})
                seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
        }
        return seconds;
    }

    Scheduler& scheduler_;
    const bool has_real_clock_;
    const double cpu_at_start_ = process_cpu();
    std::mutex mutex_;
    observe::Readings older_;
    observe::Readings newer_;
};

}  // namespace weirline::engine
