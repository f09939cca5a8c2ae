#include "readings.hpp"

#include <algorithm>

namespace weirline::observe {
namespace {

constexpr std::array time_parts{&TimeShares::working, &TimeShares::starved, &TimeShares::blocked,
                                &TimeShares::throttled};

TimeShares shares_of(TimeShares time) {
    const double all = time.working + time.starved + time.blocked + time.throttled;
    if (all <= 0) return {.starved = 1};
    for (const auto part : time_parts) time.*part /= all;
    return time;
}

Activity activity_of(const StageReadings& stage) {
    if (stage.finished) return Activity::done;
    const TimeShares time = shares_of(stage.sums.time);
    const auto* most = std::ranges::max_element(time_parts, {}, [&](auto part) { return time.*part; });
    return static_cast<Activity>(most - time_parts.begin());
}

std::vector<LimitReport> shared_limits(const Readings& readings) {
    std::vector<Limit> seen;
    std::vector<LimitReport> reports;
    for (const StageReadings& stage : readings.stages) {
        for (const LimitUse& use : stage.limits) {
            if (!use.is_shared) continue;
            const auto index = static_cast<std::size_t>(std::ranges::find(seen, use.limit) - seen.begin());
            if (index == seen.size()) {
                seen.push_back(use.limit);
                reports.push_back(use.now);
            }
            reports[index].waited_seconds += use.sums.waited();
        }
    }
    return reports;
}

}  // namespace

Readings since(const Readings& earlier, Readings now) {
    now.seconds -= earlier.seconds;
    now.process_cpu -= earlier.process_cpu;
    now.short_of_memory -= earlier.short_of_memory;
    for (std::size_t index = 0; index < earlier.stages.size(); ++index) {
        const StageReadings& before = earlier.stages[index];
        StageReadings& stage = now.stages[index];
        for (const auto part : time_parts) stage.sums.time.*part -= before.sums.time.*part;
        for (const auto sum : {&StageSums::calls, &StageSums::cap, &StageSums::active, &StageSums::cpu,
                               &StageSums::backing_off, &StageSums::byte_seconds, &StageSums::outputs,
                               &StageSums::attempts, &StageSums::retries})
            stage.sums.*sum -= before.sums.*sum;
        for (std::size_t limit = 0; limit < stage.limits.size(); ++limit) {
            for (const auto sum :
                 {&LimitSums::cost, &LimitSums::at_cap, &LimitSums::at_rate, &LimitSums::paused})
                stage.limits[limit].sums.*sum -= before.limits[limit].sums.*sum;
        }
    }
    return now;
}

void complete(Report& report, const Readings& whole, const Readings& recent) {
    report.bottleneck = find_bottleneck(whole);
    report.recent_bottleneck = find_bottleneck(recent);
    report.limits = shared_limits(whole);
    auto row = report.stages.begin();
    for (std::size_t index = 0; index < whole.stages.size(); ++index) {
        if (!whole.stages[index].has_row) continue;
        const StageReadings& lately = recent.stages[index];
        row->time = shares_of(whole.stages[index].sums.time);
        row->activity = activity_of(lately);
        row->out_a_second = recent.seconds > 0 ? lately.sums.outputs / recent.seconds : 0;
        ++row;
    }
}

}  // namespace weirline::observe
