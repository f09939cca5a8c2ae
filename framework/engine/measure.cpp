// Where a run's time goes. States change only under the run's lock, so the state that a change finds has
// held at every sampling time since the last one, and no thread has to wake up to look.

#include "dataflow.hpp"

#include <weirline/detail/plan_checks.hpp>

#include <algorithm>

namespace weirline::engine {
namespace {

constexpr std::size_t most_causes = 16;

double as_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

void sample_stage(Stage& stage, double seconds) {
    const Gauges& gauges = stage.gauges;
    observe::StageSums& sums = stage.gauges.sums;
    const std::size_t paused = std::min(stage.memory.paused.size(), gauges.waiting);
    const std::size_t working = gauges.running + gauges.waiting - paused;
    const std::size_t blocked = gauges.without_room + stage.out_of_order.size();
    const std::size_t slots =
        std::max({stage.cap < no_bound ? stage.cap : 1, stage.occupied, working + paused + blocked});
    const auto for_all = [&](std::size_t count) { return seconds * static_cast<double>(count); };
    const auto share = [&](std::size_t count) { return for_all(count) / static_cast<double>(slots); };

    const Guard* const refuser = stage.refused ? stage.guard.get() : nullptr;

    const bool at_limit = refuser != nullptr && refuser->waits_for != nullptr;
    // While it could take new input, a retry that waits holds nothing up.
    const bool backs_off =
        refuser != nullptr && !at_limit && refuser->backs_off && (stage.has_input() || stage.input_ended);
    // A reader or a writer that is left to sleep until it has more to do waits for its neighbours.
    const bool gathers = stage.is_blocking() && !stage.signalled && stage.has_work();
    const bool is_held_back =
        (stage.refused && stage.memory.wanted) || at_limit || backs_off || (stage.has_work() && !gathers);
    const double unused = share(slots - working - paused - blocked);
    sums.time.working += share(working);
    sums.time.blocked += share(blocked);
    sums.time.throttled += share(paused) + (is_held_back ? unused : 0);
    (gathers && stage.is_source() ? sums.time.blocked : sums.time.starved) += is_held_back ? 0 : unused;

    if (at_limit) *refuser->waits_for += seconds;
    if (backs_off) sums.backing_off += seconds;

    if (working == 0) return;
    sums.active += seconds;
    sums.calls += for_all(working);
    // The cap is an ordered stage's window, so a higher one helps the slots that wait for their place.
    if (stage.cap < no_bound) sums.cap += share(working + stage.out_of_order.size());
    sums.byte_seconds +=
        for_all(working) * static_cast<double>(stage.memory.in_slots) / static_cast<double>(stage.occupied);
}

// The first calls must be quicker than nearly all others, or chance could have made them so.
double slowdown_of(const Stage& stage) {
    constexpr double clearly_quicker = 0.75;
    constexpr std::uint64_t least_rounds = 10;
    const Gauges& gauges = stage.gauges;
    if (stage.plan.execution == Execution::cpu || stage.tally.concurrency.peak <= gauges.first_calls ||
        gauges.first_calls == 0 || gauges.latency.calls() < least_rounds * stage.tally.concurrency.peak)
        return 1;
    const double first = as_seconds(gauges.first_calls_took) / static_cast<double>(gauges.first_calls);
    return first > 0 && first < clearly_quicker * gauges.latency.quantile_seconds(0.1)
               ? gauges.latency.quantile_seconds(0.5) / first
               : 1;
}

StageReport row_of(const Stage& stage) {
    StageReport row = stage.tally;
    row.concurrency.now = stage.calls;
    if (!stage.is_source()) row.buffer = stage.input.report();
    row.latency_ms = stage.gauges.latency.report();
    if (may_retry(stage.plan.options) && stage.guard) {
        row.retry = stage.guard->lobby.retry_queue();
        row.retry->budget = stage.plan.options.retry.budget;
        row.retry->over_budget = stage.guard->retries.budget().refused();
    }
    row.warnings = stage.notes.warnings();
    row.counts = stage.notes.counts();
    return row;
}

}  // namespace

void Dataflow::sample(TimePoint now) {
    if (now <= sampled_until_ || finished()) return;
    const Duration passed = (now - sampled_until_) / sample_interval * sample_interval;
    sampled_until_ += passed;
    bool lacks_memory = false;
    for (const auto& stage : stages_) {
        const double own = as_seconds(passed) / static_cast<double>(stage->gauges.sharing_thread);
        if (!stage->finished) sample_stage(*stage, own);
        stage->gauges.sums.time.starved += as_seconds(passed) - own;
        lacks_memory =
            lacks_memory || !stage->memory.paused.empty() || (stage->refused && stage->memory.wanted);
    }
    if (lacks_memory) short_of_memory_ += passed;
}

void Dataflow::skip_to_next_timer() {
    sample(timers_.next_due());
    timers_.skip_to_next();
}

void Dataflow::measure_turn(Slot& slot) {
    Gauges& gauges = slot.stage.gauges;
    --gauges.running;
    if (!timers_.manual()) {
        slot.call_took += slot.outcome.took;
        if (!slot.stage.is_blocking()) gauges.on_graph += slot.outcome.took;
    }
    const std::size_t calls = slot.outcome.calls_ended;
    if (calls == 0) return;
    const Duration each = std::exchange(slot.call_took, {}) / calls;
    if (!slot.stage.cancelled) gauges.latency.add(each, calls);
    if (std::exchange(slot.is_first_call, false)) {
        gauges.first_calls_took += each;
        ++gauges.first_calls;
    }
}

void Dataflow::add_failures(std::vector<FailureGroup>& groups, const Error& error, std::uint64_t count) {
    auto group = std::ranges::find_if(groups, [&](const FailureGroup& one) {
        return one.first.kind == error.kind && one.first.code == error.code;
    });
    if (group == groups.end()) {
        if (groups.size() < most_causes)
            groups.push_back({groups.size() + 1 < most_causes ? error : Error{"other", error.message}});
        group = groups.end() - 1;
    }
    group->count += count;
}

std::optional<std::uint64_t> Dataflow::expected_items() const {
    std::uint64_t expected = 0;
    bool all_read = true;
    bool can_tell = true;
    for (const auto& stage : stages_) {
        if (!stage->is_source() && !stage->is_above_items && !stage->plan.wiring.begins_items) continue;
        if (stage->plan.wiring.is_hidden) continue;
        all_read = all_read && (stage->finished || (!stage->is_source() && stage->is_idle()));
        if (stage->is_source()) {
            expected += stage->finished ? stage->tally.in : stage->notes.expected();
            can_tell = can_tell && (stage->finished || stage->notes.expected() > 0);
        } else if (stage->is_above_items) {
            can_tell = false;
        }
    }
    const std::uint64_t read = lineages_.counts().read;
    if (all_read) return read;
    return can_tell ? std::optional(std::max(expected / shards_, read)) : std::nullopt;
}

Report Dataflow::report() const {
    Report report;
    report.items = lineages_.counts();
    report.expected_items = expected_items();
    report.memory = memory_.report();
    for (const auto& stage : stages_) {
        if (stage->failures == nullptr) break;
        if (stage->plan.wiring.is_hidden) continue;
        if (stage->plan.wiring.part_of.empty()) {
            report.stages.push_back(row_of(*stage));
            continue;
        }
        StageReport& owner =
            *std::ranges::find(report.stages, stage->plan.wiring.part_of, &StageReport::name);
        owner.failed += stage->tally.failed;
        std::ranges::copy(stage->notes.warnings(), std::back_inserter(owner.warnings));
        if (!owner.first_error) owner.first_error = stage->tally.first_error;
        for (const FailureGroup& group : stage->tally.failures)
            add_failures(owner.failures, group.first, group.count);
    }
    for (StageReport& row : report.stages)
        std::ranges::stable_sort(row.failures, std::greater(), &FailureGroup::count);
    report.error = ending_.error;
    if (report.error) {
        report.status = Status::failed;
    } else if (ending_.deadline) {
        report.status = Status::deadline;
    } else if (ending_.interrupted) {
        report.status = Status::interrupted;
    } else if (report.items.failed > 0) {
        report.status = Status::partial;
    }
    return report;
}

observe::Readings Dataflow::readings() const {
    observe::Readings readings{as_seconds(sampled_until_ - began_),
                               0,
                               as_seconds(short_of_memory_),
                               cores_,
                               options_.memory.count,
                               {}};
    for (const auto& stage : stages_) {
        const StagePlan& plan = stage->plan;
        observe::StageReadings& row = readings.stages.emplace_back(observe::StageReadings{
            .name = plan.wiring.part_of.empty() ? plan.name : plan.wiring.part_of,
            .role = plan.role,
            .execution = plan.execution,
            .has_row = plan.wiring.part_of.empty() && !plan.wiring.is_hidden && stage->failures != nullptr,
            .adapts = stage->guard && stage->guard->auto_cap,
            .finished = stage->finished,
            .cap = stage->cap,
            .slowdown = slowdown_of(*stage),
            .sums = stage->gauges.sums});
        row.sums.cpu = as_seconds(stage->gauges.on_graph);
        row.sums.outputs = static_cast<double>(stage->tally.out);
        row.sums.attempts = static_cast<double>(stage->gauges.latency.calls());
        row.sums.retries = static_cast<double>(stage->tally.retries);
        for (std::size_t index = 0; stage->guard && index < stage->guard->limits.size(); ++index)
            row.limits.push_back(
                {stage->guard->limits[index], index < plan.options.limits.size(), stage->guard->sums[index]});
    }
    return readings;
}

}  // namespace weirline::engine
