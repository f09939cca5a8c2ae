#include "reporter.hpp"

#include "limits/key_table.hpp"

#include <sys/resource.h>

namespace weirline::engine {
namespace {

constexpr double shortest_window_seconds = 1;

// That of a child counts once it has ended.
double process_cpu() {
    double seconds = 0;
    for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
        rusage used{};
        ::getrusage(who, &used);
        for (const timeval& time : {used.ru_utime, used.ru_stime})
            seconds += static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    }
    return seconds;
}

}  // namespace

Reporter::Reporter(const Dataflow& flow, std::size_t shards, bool explains)
    : flow_(flow), shards_(shards), explains_(explains), cpu_at_start_(explains ? process_cpu() : 0) {}

Report Reporter::report() {
    const std::lock_guard lock(mutex_);
    Report report;
    observe::Readings now;
    {
        const Dataflow::Freeze freeze(flow_);
        const Ending ending = flow_.lifecycle.ending();
        report.items = flow_.counts();
        report.error = ending.error;
        report.spent_limit = ending.spent_limit.value_or("");
        report.status =
            ending.status() == Status::ok && report.items.failed > 0 ? Status::partial : ending.status();
        if (!explains_ && !ending.is_early()) return report;
        report.expected_items = expected_items(report.items.read);
        report.memory = flow_.memory.report();
        add_rows(report);
        now = readings();
    }
    if (explains_ && !flow_.clock) now.process_cpu = process_cpu() - cpu_at_start_;
    for (observe::StageReadings& stage : now.stages) {
        for (observe::LimitUse& use : stage.limits) use.now = limits::KeyTable::describe(use.limit);
    }
    if (now.seconds - newer_.seconds >= shortest_window_seconds) older_ = std::exchange(newer_, now);
    observe::complete(report, now, observe::since(older_, now));
    return report;
}

void Reporter::add_rows(Report& report) const {
    for (const auto& runner : flow_.runners) {
        const detail::StageWiring& wiring = runner->stage().plan.wiring;
        if (wiring.is_hidden || runner->stage().takes_failures()) continue;
        StageReport row = runner->row();
        if (wiring.part_of.empty()) {
            report.stages.push_back(std::move(row));
            continue;
        }
        StageReport& owner = *std::ranges::find(report.stages, wiring.part_of, &StageReport::name);
        owner.failed += row.failed;
        std::ranges::copy(row.warnings, std::back_inserter(owner.warnings));
        if (!owner.first_error) owner.first_error = row.first_error;
        for (const FailureGroup& group : row.failures)
            StageMeter::add_failures(owner.failures, group.first, group.count);
    }
    for (StageReport& row : report.stages)
        std::ranges::stable_sort(row.failures, std::greater(), &FailureGroup::count);
}

std::optional<std::uint64_t> Reporter::expected_items(std::uint64_t read) const {
    std::uint64_t expected = 0;
    bool all_read = true;
    bool can_tell = true;
    for (const auto& runner : flow_.runners) {
        const Stage& stage = runner->stage();
        if (stage.plan.wiring.is_hidden ||
            !(stage.is_source() || stage.is_above_items || stage.plan.wiring.begins_items))
            continue;
        all_read = all_read && runner->is_idle();
        if (stage.is_source()) {
            expected += runner->is_finished() ? runner->tally().in : stage.notes.expected();
            can_tell = can_tell && (runner->is_finished() || stage.notes.expected() > 0);
        } else if (stage.is_above_items) {
            can_tell = false;
        }
    }
    if (all_read) return read;
    return can_tell ? std::optional(std::max(expected / shards_, read)) : std::nullopt;
}

observe::Readings Reporter::readings() const {
    observe::Readings readings{.short_of_memory = as_seconds(flow_.memory.time_short()),
                               .cores = flow_.cores,
                               .memory_budget = flow_.memory.report().budget,
                               .stages = {}};
    // The time of a run that has finished stands still.
    const TimePoint now = flow_.is_finished() ? flow_.runners.back()->sampled_until() : flow_.now();
    for (const auto& runner : flow_.runners) {
        if (flow_.began() != TimePoint::max()) runner->sample(now);
        readings.stages.push_back(runner->readings());
    }
    if (flow_.began() != TimePoint::max())
        readings.seconds = as_seconds(flow_.runners.back()->sampled_until() - flow_.began());
    return readings;
}

}  // namespace weirline::engine
