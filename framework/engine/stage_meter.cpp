#include "stage_meter.hpp"

namespace weirline::engine {

void StageMeter::add_failures(std::vector<FailureGroup>& groups, const Error& error, std::uint64_t count) {
    constexpr std::size_t most_causes = 16;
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

double StageMeter::sample(TimePoint now, const Occupancy* occupancy) {
    const Duration passed = (now - sampled_until_) / sample_interval * sample_interval;
    sampled_until_ += passed;
    const double seconds = as_seconds(passed);
    if (occupancy == nullptr) return seconds;

    const auto& [blocked_on, cap, occupied, working, paused, without_room, out_of_order, bytes] = *occupancy;
    const std::size_t in_use = working + paused + without_room + out_of_order;
    const auto slots = static_cast<double>(std::max({cap < no_bound ? cap : 1, occupied, in_use}));
    const auto share = [&](std::size_t count) { return seconds * static_cast<double>(count) / slots; };
    sums_.time.working += share(working);
    sums_.time.blocked += share(without_room + out_of_order);
    sums_.time.throttled += share(paused);
    (blocked_on <= BlockedOn::backoff ? sums_.time.throttled : sums_.time.starved) += seconds - share(in_use);
    if (blocked_on == BlockedOn::backoff) sums_.backing_off += seconds;

    if (working == 0) return seconds;
    sums_.active += seconds;
    sums_.calls += seconds * static_cast<double>(working);
    // The cap is an ordered stage's window, so a higher one helps the slots that wait for their place.
    if (cap < no_bound) sums_.cap += share(working + out_of_order);
    sums_.byte_seconds +=
        seconds * static_cast<double>(working) * static_cast<double>(bytes) / static_cast<double>(occupied);
    return seconds;
}

void StageMeter::end_calls(std::size_t calls, Duration took, bool is_first) {
    latency_.add(took / calls, calls);
    if (!is_first) return;
    first_calls_took_ += took / calls;
    ++first_calls_;
}

void StageMeter::note_failure(const Error& error) {
    if (tally.failed++ == 0) tally.first_error = error;
    add_failures(tally.failures, error, 1);
}

observe::StageSums StageMeter::sums() const {
    observe::StageSums sums = sums_;
    sums.cpu = as_seconds(on_graph_);
    sums.outputs = static_cast<double>(tally.out);
    sums.attempts = static_cast<double>(latency_.calls());
    return sums;
}

// The first calls must be quicker than nearly all others, or chance could have made them so.
double StageMeter::slowdown() const {
    constexpr double clearly_quicker = 0.75;
    constexpr std::uint64_t least_rounds = 10;
    const std::size_t peak = tally.concurrency.peak;
    if (peak <= first_calls_ || first_calls_ == 0 || latency_.calls() < least_rounds * peak) return 1;
    const double first = as_seconds(first_calls_took_) / static_cast<double>(first_calls_);
    return first > 0 && first < clearly_quicker * latency_.quantile_seconds(0.1)
               ? latency_.quantile_seconds(0.5) / first
               : 1;
}

}  // namespace weirline::engine
