// Names the limit that is busiest, and works out what raising it would bring. Raising one limit divides
// its own demand and leaves the others', so the run shortens until the next of them binds.

#include "demands.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <cmath>
#include <span>

namespace weirline::observe {
namespace {

using Cause = Demand::Cause;

constexpr double least_binding = 0.5;
// A service that bears its load need not bear much more, so one step goes no further.
constexpr double boldest_step = 4;
constexpr double least_gain = 1.15;
constexpr double too_many_retries = 0.1;
constexpr double least_listed = 0.01;
constexpr std::size_t most_listed = 5;

std::string whole(double number) { return std::to_string(std::llround(number)); }
std::string percent(double share) { return whole(100 * share) + "%"; }
std::string times(double factor) {
    const long tenths = std::lround(factor * 10);
    return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " times";
}

double rounded_up(double value) {
    const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
    return std::ceil(value / unit - 1e-9) * unit;
}

class Adviser {
public:
    Adviser(const Readings& readings, const Demand& binding, Bottleneck& result)
        : readings_(readings),
          binding_(binding),
          stage_(*binding.stage),
          result_(result),
          next_share_(fullest_meanwhile()),
          step_(result.share / std::max(next_share_, result.share / boldest_step)) {}

    std::string advise() {
        const std::string name = in_quotes(stage_.name);
        const std::string of_time = " " + percent(result_.share) + " of the time. ";
        const std::string owner = result_.shared.empty() ? name : "the limit " + in_quotes(result_.shared);
        switch (binding_.cause) {
            case Cause::cap: return advise_on_cap(name, of_time);
            case Cause::shared_cap:
                return name + " found " + owner + " full" + of_time +
                       raise_cap(*binding_.limit->now.concurrency);
            case Cause::own_pace:
                return name + " made as many calls as its own options allow" + of_time +
                       R"(To go faster, raise its cap for each host, and not "concurrency".)";
            case Cause::rate:
                return name + " ran at " + (result_.shared.empty() ? "its rate" : "the rate of " + owner) +
                       of_time + raise_rate();
            case Cause::pause:
                if (binding_.limit->now.quota)
                    return name + " was held by " + owner + of_time +
                           "Its quota was nearly spent, or a Retry-After or its breaker had paused it.";
                return name + " was paused by Retry-After or a breaker" + of_time +
                       "Raising a cap would not help; set a rate that the service accepts.";
            case Cause::backoff:
                return name + " waited to retry" + of_time +
                       "Raising a cap would not help while its calls fail.";
            case Cause::cores:
                return "The cores were busy" + of_time + "Most of that was " + name +
                       ". Raising a cap would not help; give it less to do, or more than " +
                       std::to_string(readings_.cores) + (readings_.cores == 1 ? " core." : " cores.");
            case Cause::memory: break;
        }
        return name + " had the memory budget in use" + of_time + raise_memory();
    }

private:
    // A run has phases. While this stage was blocked, a stage below it was the limit, and raising this one
    // leaves that time as it is. So only the rest of the other's share competes with this one's.
    double share_meanwhile(const LimitLoad& other) const {
        const auto stage = std::ranges::find(readings_.stages, other.stage, &StageReadings::name);
        const bool is_below = other.limit != LimitKind::cpu && other.limit != LimitKind::memory &&
                              stage != readings_.stages.end() && &*stage > &stage_;
        const double blocked = std::min(stage_.sums.time.blocked / readings_.seconds, 1 - result_.share);
        return std::max(other.share - (is_below ? blocked : 0), 0.0);
    }

    double fullest_meanwhile() const {
        double fullest = 0;
        for (const LimitLoad& other : result_.next) fullest = std::max(fullest, share_meanwhile(other));
        return fullest;
    }

    std::string advise_on_cap(const std::string& name, const std::string& of_time) {
        if (stage_.role == Role::source)
            return "The source " + name + " was busy, or waiting for its data," + of_time +
                   "Raising a cap would not help; the input has to come faster.";
        if (stage_.cap == 1 && (stage_.role == Role::sink || !stage_.has_row))
            return name + " was busy writing" + of_time +
                   "Raising a cap would not help; the disk, or whatever reads the output, has to be faster.";
        const std::string finding =
            name + " had its cap of " + std::to_string(stage_.cap) + " in use" + of_time;
        if (stage_.adapts) return finding + "That cap is automatic, and rises while the service keeps up.";
        return finding + raise_cap(stage_.cap);
    }

    bool is_refused() const { return stage_.sums.retries > too_many_retries * stage_.sums.attempts; }

    std::string explain_refusals() const {
        return "Raising it would not help: " + percent(stage_.sums.retries / stage_.sums.attempts) +
               " of its calls were retries, so the server refuses this load already.";
    }

    std::string raise_cap(std::size_t cap) {
        const StageSums& sums = stage_.sums;
        if (is_refused()) return explain_refusals();
        if (stage_.slowdown > 1)
            return "Raising it would not help: the server only gets slower, and took " +
                   times(stage_.slowdown) + " as long under this load as at the start.";
        const auto old = static_cast<double>(cap);
        const bool computes = stage_.execution == Execution::cpu && binding_.cause == Cause::cap;
        const double most = computes ? static_cast<double>(readings_.cores) : std::max(sums.attempts, old);
        const double value = std::min(std::ceil(rounded_up(old * step_)), most);
        return suggest(value, old, "concurrency: " + whole(value),
                       computes ? "" : ", if the server keeps its speed");
    }

    std::string raise_rate() {
        if (is_refused()) return explain_refusals();
        const Rate& old = *binding_.limit->now.rate;
        const Rate rate{rounded_up(old.count * step_), old.per};
        return suggest(rate.a_second(), old.a_second(), "rate: " + to_string(rate),
                       ", if the quota allows it");
    }

    std::string raise_memory() {
        // Calls come whole, and an overdraft lets one more in, so a small step may add none.
        constexpr double least_step = 2;
        const auto old = static_cast<double>(readings_.memory_budget);
        const auto unit = static_cast<double>(
            (readings_.memory_budget < mebibytes(4).count ? kibibytes(1) : mebibytes(1)).count);
        const double value = std::ceil(old * std::max(step_, least_step) / unit) * unit;
        return suggest(value, old, "memory: " + to_string(Bytes{static_cast<std::size_t>(value)}), "");
    }

    // Limits that are nearly full at once also keep each other waiting, so they count for more than the
    // fullest alone: 9% more for two that are equal.
    double together_with_others(double share) const {
        constexpr double sharpness = 8;
        double sum = std::pow(share, sharpness);
        for (const LimitLoad& other : result_.next) sum += std::pow(share_meanwhile(other), sharpness);
        return std::pow(sum, 1 / sharpness);
    }

    std::string suggest(double value, double old, const std::string& setting, const std::string& condition) {
        // The time in which it was not in use, at the start and the end, stays.
        const double speedup = 1 / (1 - result_.share + together_with_others(result_.share * old / value));
        const std::string next = result_.next.empty() ? "" : to_string(result_.next.front());
        if (speedup < least_gain) {
            return "Raising it would bring little" +
                   (next_share_ < least_binding
                        ? "."
                        : ", since the next limit (" + next + ") is nearly full too.");
        }
        result_.suggested = value;
        result_.predicted_speedup = speedup;
        return "With " + setting + " the run should be " + times(speedup) + " as fast" + condition + "." +
               (next.empty() ? "" : " The next limit is " + next + ".");
    }

    const Readings& readings_;
    const Demand& binding_;
    const StageReadings& stage_;
    Bottleneck& result_;
    const double next_share_;
    const double step_;
};

LimitLoad load_of(const Demand& demand, double seconds, const Readings& readings) {
    LimitLoad load = demand.load();
    load.share = std::min(seconds / readings.seconds, 1.0);
    return load;
}

// Nothing can be raised at the busiest stage, but another was the limit whenever that one did not block it.
void add_other_phase(const Readings& readings, const Demand& other, Bottleneck& result) {
    constexpr double least_phase = 0.3;
    Bottleneck second{result.next.front(), {}, {}, 1, {result.next.begin() + 1, result.next.end()}};
    second.next.insert(second.next.begin(), result);
    const bool has_own_pace = other.cause == Cause::own_pace && result.limit == LimitKind::sink;
    if (second.share < least_phase ||
        (!has_own_pace && other.stage->sums.time.blocked < least_phase * readings.seconds))
        return;
    const std::string advice = Adviser(readings, other, second).advise();
    if (second.suggested || has_own_pace) result.advice += " In another phase of the run, " + advice;
}

}  // namespace

std::optional<Bottleneck> find_bottleneck(const Readings& readings) {
    if (readings.seconds <= 0) return std::nullopt;
    std::vector<Demand> demands = demands_of(readings);
    auto top = std::ranges::max_element(demands, {}, &Demand::pressure);
    const bool binds = top->pressure >= least_binding * readings.seconds;
    if (!binds) {
        top = std::ranges::max_element(demands, {}, [](const Demand& demand) {
            return demand.cause == Cause::cap || demand.cause == Cause::cores ? demand.stage->sums.active
                                                                              : -1;
        });
    }
    const Demand binding = *top;
    demands.erase(top);
    std::ranges::stable_sort(demands, std::greater(), &Demand::seconds);

    const StageReadings& stage = *binding.stage;
    const double seconds = binding.cause == Cause::backoff ? stage.sums.backing_off
                           : binding.cause == Cause::memory
                               ? std::max(binding.seconds, readings.short_of_memory)
                               : binding.seconds;
    Bottleneck result{load_of(binding, seconds, readings), {}, {}, 1, {}};
    for (const Demand& demand : std::span(demands).first(std::min(demands.size(), most_listed))) {
        if (demand.seconds >= least_listed * readings.seconds)
            result.next.push_back(load_of(demand, demand.seconds, readings));
    }
    result.advice = binds ? Adviser(readings, binding, result).advise()
                          : "No limit was in use even half of the time, so raising one would not help. " +
                                in_quotes(stage.name) + " was at work for longest, " +
                                percent(stage.sums.active / readings.seconds) + " of the time.";
    if (!result.suggested && !result.next.empty()) add_other_phase(readings, demands.front(), result);
    return result;
}

}  // namespace weirline::observe
