#include "call_policy.hpp"

#include "limits/key_table.hpp"

#include <array>

namespace weirline::engine {
namespace {

using limits::Permit;
using limits::Ticket;
using Obstacle = limits::KeyLimiter::Obstacle;

bool adapts(const StagePlan& plan) {
    return plan.options.concurrency.rule == Concurrency::Rule::automatic &&
           plan.execution != Execution::cpu && plan.role != Role::source;
}

void give_up(Ticket& ticket) {
    ticket.standing = Ticket::Standing::fails;
    ticket.error.reset();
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

limits::ThrottleScope throttle_scope(const StagePlan& plan, const std::vector<Limit>& limits) {
    limits::ThrottleScope scope{std::max<std::size_t>(1, plan.options.limits.size()), {}};
    const bool has_keys = std::ranges::any_of(limits, &Limit::is_keyed);
    for (std::size_t index = 0; index < limits.size(); ++index) {
        if (has_keys ? limits[index].is_keyed() : index < scope.paused) scope.halted.push_back(index);
    }
    return scope;
}

}  // namespace

// Those that a Retry-After pauses come first: the named limits, or else the host, or else the stage.
std::vector<Limit> CallPolicy::limits_for(const StagePlan& plan, std::optional<Limit>& hosts) {
    const StageOptions& options = plan.options;
    std::vector<Limit> limits = options.limits;
    // Behind limits that many hosts share, a host of the stage's own lets one be halted alone.
    if (plan.host_of && std::ranges::none_of(limits, &Limit::is_keyed)) {
        if (!hosts) hosts.emplace(LimitOptions{.name = "hosts"});
        limits.push_back((limits.empty() ? *hosts : Limit({.name = "hosts"})).per<Value>(plan.host_of));
    }
    if (options.rate ||
        (limits.empty() && (options.retry.attempts > 1 || adapts(plan) || options.order_by))) {
        const Limit own({.name = plan.name, .rate = options.rate});
        limits.push_back(plan.cost_of ? own.cost<Value>(plan.cost_of) : own);
    }
    return limits;
}

Ticket CallPolicy::ticket_for(const std::vector<Limit>& limits, const Value& input, TimePoint now) {
    Ticket ticket;
    try {
        ticket.demands.reserve(limits.size());
        for (const Limit& limit : limits)
            ticket.demands.push_back(limits::KeyTable::demand_of(limit, input, now));
    } catch (...) {
        ticket = {.attempts = 1, .error = current_error(), .standing = Ticket::Standing::fails};
    }
    return ticket;
}

CallPolicy::CallPolicy(const StagePlan& plan, const std::vector<Limit>& limits, std::function<void()> notify,
                       std::uint64_t seed)
    : limits_(limits),
      priority_(plan.options.priority),
      starts_outside_(plan.starts_outside_limits),
      waiter_(plan.options.priority, std::move(notify)),
      retries_(plan.options.retry, throttle_scope(plan, limits), seed),
      sums_(limits.size()) {
    if (adapts(plan)) auto_cap_.emplace(plan.options.concurrency.count, calls_a_second(limits));
}

void CallPolicy::begin_round(TimePoint now, bool is_urgent) {
    waiter_.set_priority(is_urgent ? Priority::interactive : priority_);
    round_ = {now};
    waiter_.begin_round();
}

bool CallPolicy::is_due(Ticket& ticket) {
    if (gives_up_ && !ticket.fails()) give_up(ticket);
    if (ticket.not_before <= round_.now) retries_.review(ticket, round_.now);
    if (ticket.fails()) return true;
    if (ticket.not_before <= round_.now) return !round_.blocks_every_call || is_free(ticket);
    round_.next_look = std::min(round_.next_look, ticket.not_before);
    round_.is_backing_off = true;
    return false;
}

bool CallPolicy::enter(Ticket& ticket, Permit& permit, std::size_t calls) {
    if (is_free(ticket)) {
        if (ticket.attempts++ == 0) ticket.first_try = round_.now;
        ++ticket.spent;
        return true;
    }
    const bool may_probe = ticket.attempts == 0 || round_.retries_may_probe;
    const auto refusal =
        waiter_.try_enter(ticket.demands, {.calls = calls, .may_probe = may_probe, .keeps_place = is_served_},
                          round_.now, permit);
    if (!refusal) {
        is_served_ = true;
        retries_made_ += ticket.attempts > 0 ? 1 : 0;
        retries_.begin_call(ticket, round_.now);
        return true;
    }
    if (refusal->obstacle.kind == Obstacle::quota_spent) {
        spent_limit_ = refusal->at->options().name;
        gives_up_ = true;
        give_up(ticket);
        return true;
    }
    retries_.note_refusal(ticket, *refusal, round_.now);
    if (!ticket.fails()) note_refusal(ticket, *refusal);
    return ticket.fails();
}

bool CallPolicy::reenter(const Ticket& ticket, Permit& permit) {
    if (is_free(ticket)) return true;
    const auto refusal = waiter_.try_enter(ticket.demands, {.resumes = true}, round_.now, permit);
    if (refusal) note_refusal(ticket, *refusal);
    return !refusal;
}

void CallPolicy::note_refusal(const Ticket& ticket, const limits::LimitWaiter::Refusal& refusal) {
    constexpr std::array by_cause{&observe::LimitSums::at_cap, &observe::LimitSums::at_rate,
                                  &observe::LimitSums::paused};
    const Obstacle& obstacle = refusal.obstacle;
    const auto index =
        static_cast<std::size_t>(std::ranges::find(ticket.demands, refusal.at,
                                                   [](const limits::Demand& one) { return one.at.get(); }) -
                                 ticket.demands.begin());
    if (round_.waited == nullptr) round_.waited = &(sums_[index].*by_cause.at(obstacle.cause));
    round_.next_look = std::min(round_.next_look, obstacle.until);
    round_.wants_probe = round_.wants_probe || obstacle.kind == Obstacle::wants_probe;
    round_.blocks_every_call = obstacle.kind == Obstacle::wait && !limits_[index].is_keyed();
}

bool CallPolicy::let_retries_probe() {
    round_.retries_may_probe = true;
    return round_.wants_probe;
}

TimePoint CallPolicy::end_round(bool has_started) {
    waiter_.end_round(has_started);
    return has_started ? TimePoint::max() : round_.next_look;
}

void CallPolicy::note_calls_begun(const Ticket& ticket, Permit& permit, std::size_t calls, TimePoint now) {
    calls = std::clamp<std::size_t>(calls, 1, permit.calls());
    permit.refund(permit.calls() - calls);
    if (calls > 1) retries_.note_first_attempts(calls - 1, now);
    for (std::size_t index = 0; index < ticket.demands.size(); ++index)
        sums_[index].cost += ticket.demands[index].cost * static_cast<double>(calls);
}

void CallPolicy::end_call(Ticket& ticket, Permit& permit, Result result, TimePoint now, TimePoint deadline) {
    if (!result.tell) return judge_call(ticket, permit, result, now, deadline);
    const std::optional<Error> error = result.failure ? std::optional(result.failure->error) : std::nullopt;
    // The calls under way all get the same answer, and one event is enough.
    if (error && error->retry_after && now >= told_of_pause_until_) {
        told_of_pause_until_ = now + std::min(*error->retry_after, forever);
        result.tell({.kind = RunEvent::Kind::pause,
                     .message = "asked to wait " + to_string(*error->retry_after),
                     .error = error});
    }
    const bool was_open = limits::has_open_breaker(ticket, now);
    judge_call(ticket, permit, result, now, deadline);
    if (limits::has_open_breaker(ticket, now) != was_open)
        result.tell(
            {.kind = RunEvent::Kind::breaker, .message = was_open ? "closed" : "opened", .error = error});
}

void CallPolicy::judge_call(Ticket& ticket, Permit& permit, Result& result, TimePoint now,
                            TimePoint deadline) {
    const Billing unsaid;
    const Billing& billing = result.billing != nullptr ? *result.billing : unsaid;
    for (std::size_t index = 0; index < billing.actual.size(); ++index) {
        if (const std::optional<double> actual = billing.actual[index]) permit.settle(index, *actual, now);
    }
    if (billing.waives_quota || result.waived > 0) permit.waive_quotas();
    if (result.failure) {
        if (auto_cap_) auto_cap_->note_overload(result.began, now);
        return retries_.judge(ticket, permit, std::move(*result.failure), now, deadline);
    }
    const bool has_called = !is_free(ticket) && result.waived < std::max<std::size_t>(permit.calls(), 1);
    permit.refund(result.waived);
    permit.end(has_called ? limits::Evidence::healthy : limits::Evidence::none, now);
    if (auto_cap_ && has_called && !result.was_paused)
        auto_cap_->note_success(result.began, now, result.calls_under_way);
    ticket = {.demands = std::move(ticket.demands), .is_charged = billing.charges_next};
}

void CallPolicy::add_to_batch(Ticket& batch, const Ticket& item) const {
    for (std::size_t index = 0; index < batch.demands.size(); ++index) {
        if (limits_[index].is_weighed()) batch.demands[index].cost += item.demands[index].cost;
    }
}

}  // namespace weirline::engine
