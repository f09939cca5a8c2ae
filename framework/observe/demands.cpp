#include "demands.hpp"

#include <algorithm>

namespace weirline::observe {
namespace {

using Cause = Demand::Cause;

// Memory and backoffs also hold stages back behind another bottleneck, so they yield to one this busy.
constexpr double doubtful = 0.85;
// With the cores this busy, a full cap is only their symptom.
constexpr double cores_full = 0.92;

template <class Measure>
const StageReadings& highest(const Readings& readings, Measure measure) {
    return *std::ranges::max_element(readings.stages, {}, measure);
}

void add_limit(const Readings& readings, const Limit& limit, std::vector<Demand>& demands) {
    double calls = 0;
    double cost = 0;
    const StageReadings* stage = nullptr;
    const LimitUse* most = nullptr;  // The use that waited longest.
    for (const StageReadings& user : readings.stages) {
        for (const LimitUse& use : user.limits) {
            if (use.limit != limit) continue;
            calls += user.sums.calls;
            cost += use.sums.cost;
            if (most != nullptr && use.sums.waited() <= most->sums.waited()) continue;
            stage = &user;
            most = &use;
        }
    }
    // Waiting shows what the sums cannot: one busy key among many, or another run's use.
    const auto add = [&](Cause cause, double used, double waited) {
        const double seconds =
            std::max(used / static_cast<double>(std::max<std::size_t>(most->now.keys, 1)), waited);
        demands.push_back({cause, stage, seconds, seconds, most});
    };
    if (const auto cap = most->now.concurrency)
        add(Cause::shared_cap, calls / static_cast<double>(*cap), most->sums.at_cap);
    if (const auto rate = most->now.rate) add(Cause::rate, cost / rate->a_second(), most->sums.at_rate);
    add(Cause::pause, 0, most->sums.paused);
}

Demand demand_for_cores(const Readings& readings) {
    double on_graph = 0;
    for (const StageReadings& stage : readings.stages) on_graph += stage.sums.cpu;
    // Each sees what the other does not: other threads, and cores that other processes have taken.
    // But while a CPU stage's cap keeps threads from their work, they spin, and that is no demand.
    const bool threads_spin = std::ranges::any_of(readings.stages, [&](const StageReadings& one) {
        return one.execution == Execution::cpu && one.cap < readings.cores &&
               one.sums.cap > doubtful * readings.seconds;
    });
    const double seconds =
        std::max(on_graph, threads_spin ? 0 : readings.process_cpu) / static_cast<double>(readings.cores);
    const bool is_elsewhere = on_graph < readings.process_cpu / 2;
    const StageReadings& stage = highest(readings, [&](const StageReadings& one) {
        return !one.has_row ? -1 : is_elsewhere ? one.sums.calls : one.sums.cpu;
    });
    return {Cause::cores, &stage, seconds, seconds > cores_full * readings.seconds ? 2 * seconds : seconds};
}

Demand demand_for_memory(const Readings& readings) {
    double byte_seconds = 0;
    for (const StageReadings& stage : readings.stages) byte_seconds += stage.sums.byte_seconds;
    const double seconds =
        std::min(byte_seconds / static_cast<double>(readings.memory_budget), readings.seconds);
    return {Cause::memory, &highest(readings, [](const StageReadings& one) { return one.sums.byte_seconds; }),
            seconds,
            readings.short_of_memory > 0 ? std::max(seconds, doubtful * readings.short_of_memory) : 0};
}

// A lister waits for answers whatever holds those up, so its own time says nothing.
Demand demand_for_pace(const StageReadings& lister, const StageReadings& caller) {
    const bool is_at_cap = caller.sums.cap > doubtful * caller.sums.active;
    const double seconds = is_at_cap ? 0 : std::min(lister.sums.cap, caller.sums.active);
    return {Cause::own_pace, &caller, seconds, seconds};
}

}  // namespace

std::vector<Demand> demands_of(const Readings& readings) {
    std::vector<Demand> demands{demand_for_cores(readings), demand_for_memory(readings)};
    std::vector<Limit> seen;
    for (const StageReadings& stage : readings.stages) {
        if (stage.is_lister) {
            demands.push_back(demand_for_pace(stage, *std::next(&stage)));
        } else if (stage.execution != Execution::cpu || stage.cap < readings.cores) {
            demands.push_back({Cause::cap, &stage, stage.sums.cap, stage.sums.cap});
        }
        demands.push_back({Cause::backoff, &stage, 0, doubtful * stage.sums.backing_off});
        for (const LimitUse& use : stage.limits) {
            if (std::ranges::count(seen, use.limit) == 0)
                add_limit(readings, seen.emplace_back(use.limit), demands);
        }
    }
    return demands;
}

LimitLoad Demand::load() const {
    LimitLoad load{stage->name, LimitKind::concurrency,
                   limit != nullptr && limit->is_shared ? limit->now.name : ""};
    switch (cause) {
        case Cause::cap:
            if (stage->role != Role::inner)
                load.limit = stage->role == Role::source ? LimitKind::source : LimitKind::sink;
            break;
        case Cause::shared_cap: break;
        case Cause::own_pace: load.limit = LimitKind::source; break;
        case Cause::rate:
        case Cause::pause:
        case Cause::backoff: load.limit = LimitKind::rate; break;
        case Cause::cores: load.limit = LimitKind::cpu; break;
        case Cause::memory: load.limit = LimitKind::memory; break;
    }
    return load;
}

}  // namespace weirline::observe
