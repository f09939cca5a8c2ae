#include "guard.hpp"

#include "limits/key_table.hpp"

namespace weirline::engine {
namespace {

bool adapts(const StagePlan& plan) {
    return plan.options.concurrency.rule == Concurrency::Rule::automatic &&
           plan.execution != Execution::cpu && plan.role != Role::source;
}

// Those that a Retry-After pauses come first: the named limits, or else the host, or else the stage.
std::vector<Limit> limits_of(const StagePlan& plan, const Limit& hosts) {
    std::vector<Limit> limits = plan.options.limits;
    // Behind limits that many hosts share, a host of the stage's own lets one be halted alone.
    if (plan.host_of && std::ranges::none_of(limits, &Limit::is_keyed))
        limits.push_back((limits.empty() ? hosts : Limit({.name = "hosts"})).per<Value>(plan.host_of));
    if (limits.empty() || plan.options.rate) {
        const Limit own({.name = plan.name, .rate = plan.options.rate});
        limits.push_back(plan.cost_of ? own.cost<Value>(plan.cost_of) : own);
    }
    return limits;
}

limits::ThrottleScope throttle_scope(const StagePlan& plan, const std::vector<Limit>& limits) {
    limits::ThrottleScope scope{std::max<std::size_t>(1, plan.options.limits.size()), {}};
    const bool has_keys = std::ranges::any_of(limits, &Limit::is_keyed);
    for (std::size_t index = 0; index < limits.size(); ++index) {
        if (has_keys ? limits[index].is_keyed() : index < scope.paused) scope.halted.push_back(index);
    }
    return scope;
}

// 0 if it is not known.
double calls_a_second(const std::vector<Limit>& limits) {
    double lowest = 0;
    for (const Limit& limit : limits) {
        const std::optional<Rate>& rate = limit.options().rate;
        if (!rate || limit.is_weighed() || limit.is_keyed()) continue;
        if (lowest == 0 || rate->a_second() < lowest) lowest = rate->a_second();
    }
    return lowest;
}

}  // namespace

bool Guard::is_needed(const StagePlan& plan) {
    const StageOptions& options = plan.options;
    return options.rate || !options.limits.empty() || options.retry.attempts > 1 || plan.host_of ||
           adapts(plan);
}

Guard::Guard(const StagePlan& plan, const Run& run)
    : limits(limits_of(plan, run.hosts)),
      contender(plan.options.priority, run.identity, run.ring),
      retries(plan.options.retry, throttle_scope(plan, limits), run.seed),
      lobby(plan.options.ordered || plan.shape == Shape::batch,
            plan.options.retry.queue.value_or(plan.options.buffer.items)) {
    if (adapts(plan)) auto_cap.emplace(plan.options.concurrency.count, calls_a_second(limits));
    timer.on_due = [this] { contender.nudge(contender.run()); };
}

limits::Ticket Guard::ticket_for(const Value& input, TimePoint now) const {
    limits::Ticket ticket;
    try {
        ticket.demands.reserve(limits.size());
        for (const Limit& limit : limits)
            ticket.demands.push_back(limits::KeyTable::demand_of(limit, input, now));
    } catch (...) {
        ticket.demands.clear();
        ticket.attempts = 1;
        ticket.error = current_error();
        ticket.standing = limits::Ticket::Standing::fails;
    }
    return ticket;
}

void Guard::note_call(const limits::Ticket& ticket) {
    for (std::size_t index = 0; index < ticket.demands.size(); ++index)
        sums[index].cost += ticket.demands[index].cost;
}

void Guard::note_refusal(const limits::Ticket& ticket, const limits::Contender::Refusal& refusal) {
    constexpr std::array by_cause{&observe::LimitSums::at_cap, &observe::LimitSums::at_rate,
                                  &observe::LimitSums::paused};
    for (std::size_t index = 0; index < ticket.demands.size() && waits_for == nullptr; ++index) {
        if (ticket.demands[index].at.get() == refusal.at)
            waits_for = &(sums[index].*by_cause.at(refusal.obstacle.cause));
    }
}

bool Guard::is_common(const limits::Ticket& ticket, const limits::Turnstile* turnstile) const {
    for (std::size_t index = 0; index < ticket.demands.size(); ++index) {
        if (ticket.demands[index].at.get() == turnstile) return !limits[index].is_keyed();
    }
    return false;
}

}  // namespace weirline::engine
