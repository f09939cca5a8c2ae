#include "limit_waiter.hpp"

#include <algorithm>

namespace weirline::limits {
namespace {

// One order for every line, so that two waiters never each wait behind the other. It is the real
// clock even in a run with a manual one, on which everything would happen at once.
std::uint64_t seniority() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

}  // namespace

Permit& Permit::operator=(Permit&& other) noexcept {
    end(Evidence::none, {});
    places_ = std::exchange(other.places_, {});
    calls_ = std::exchange(other.calls_, 0);
    return *this;
}

bool Permit::is_awaited() const {
    return std::ranges::any_of(places_, [](const Place& place) {
        const std::lock_guard lock(place.at->mutex_);
        return !place.at->line_.empty();
    });
}

bool Permit::is_on_trial() const {
    return std::ranges::any_of(places_, [](const Place& place) { return place.at->remembers_failures(); });
}

void Permit::end(Evidence evidence, TimePoint now) noexcept {
    for (const Place& place : places_) {
        const std::lock_guard lock(place.at->mutex_);
        if (place.reserved) place.at->quota_->settle(*place.reserved, place.reserved->cost);
        place.at->leave(evidence, place.probe, now);
    }
    places_.clear();
    calls_ = 0;
}

void Permit::refund(std::size_t calls) noexcept {
    calls = std::min(calls, calls_);
    calls_ -= calls;
    for (const Place& place : std::span(places_).first(calls > 0 ? places_.size() : 0)) {
        const std::lock_guard lock(place.at->mutex_);
        // After a later call has started, a refund would let the next one follow it too closely.
        if (place.at->pacer_ && place.at->entered_ == place.number) place.at->pacer_->refund(calls);
    }
}

void Permit::settle(std::size_t limit, double actual, TimePoint now) noexcept {
    if (limit >= places_.size()) return;
    Place& place = places_[limit];
    const std::lock_guard lock(place.at->mutex_);
    if (place.at->pacer_) place.at->pacer_->correct(std::exchange(place.cost, actual), actual, now);
    if (const auto reserved = std::exchange(place.reserved, std::nullopt))
        place.at->quota_->settle(*reserved, actual);
}

void Permit::waive_quotas() noexcept {
    for (Place& place : places_) {
        if (const auto reserved = std::exchange(place.reserved, std::nullopt))
            place.at->quota_->settle(*reserved, 0);
    }
}

Permit Permit::duplicate() const {
    Permit copy;
    for (const Place& place : places_) {
        const std::lock_guard lock(place.at->mutex_);
        ++place.at->calls_;
        copy.places_.push_back({place.at});
    }
    return copy;
}

Nesting::Nesting(const Permit& outer, std::span<const Limit> inner) {
    for (const Permit::Place& place : outer.places_) {
        if (std::ranges::none_of(
                inner, [&](const Limit& limit) { return &limit.options() == &place.at->options(); }))
            continue;
        const std::lock_guard lock(places_.emplace_back(place.at)->mutex_);
        ++place.at->nesting_calls_;
    }
}

Nesting::~Nesting() {
    for (const auto& limiter : places_) {
        const std::lock_guard lock(limiter->mutex_);
        --limiter->nesting_calls_;
    }
}

bool Nesting::holds(const KeyLimiter* limiter) const {
    return std::ranges::any_of(places_, [&](const auto& place) { return place.get() == limiter; });
}

// All of them or none. A quota's calls may be under other keys, which tell nobody here of their end.
std::optional<LimitWaiter::Refusal> LimitWaiter::reserve_quotas(std::span<const Demand> demands,
                                                                TimePoint now) {
    using Obstacle = KeyLimiter::Obstacle;
    using Verdict = QuotaAccount::Verdict;
    constexpr Duration look_interval = std::chrono::milliseconds(10);
    for (std::size_t index = 0; index < demands.size(); ++index) {
        const Demand& demand = demands[index];
        if (demand.at->quota_ == nullptr) continue;
        QuotaAccount::Reservation reservation;
        const Verdict verdict =
            demand.at->quota_->reserve(demand.cost, std::chrono::system_clock::now(), reservation);
        if (verdict == Verdict::reserved) {
            reserved_[index] = reservation;
            continue;
        }
        for (std::size_t earlier = 0; earlier < index; ++earlier) {
            if (const auto& reserved = reserved_[earlier]) demands[earlier].at->quota_->settle(*reserved, 0);
        }
        if (verdict == Verdict::wait) return Refusal{{Obstacle::wait, now + look_interval}, demand.at.get()};
        return Refusal{{verdict == Verdict::spent   ? Obstacle::quota_spent
                        : verdict == Verdict::never ? Obstacle::above_quota
                                                    : Obstacle::quota_broken},
                       demand.at.get()};
    }
    return std::nullopt;
}

std::optional<LimitWaiter::Refusal> LimitWaiter::try_enter(std::span<const Demand> demands,
                                                           KeyLimiter::Request request, TimePoint now,
                                                           Permit& permit) {
    // In the order of their addresses, the same for everyone.
    locked_.clear();
    for (const Demand& demand : demands) locked_.push_back(demand.at.get());
    std::ranges::sort(locked_);
    for (KeyLimiter* limiter : locked_) limiter->mutex_.lock();
    const auto unlock = [](std::vector<KeyLimiter*>* limiters) {
        for (KeyLimiter* limiter : *limiters) limiter->mutex_.unlock();
    };
    const std::unique_ptr<std::vector<KeyLimiter*>, decltype(unlock)> locks(&locked_);

    for (const Demand& demand : demands) {
        request.cost = demand.cost;
        request.is_nested = nesting_ != nullptr && nesting_->holds(demand.at.get());
        const KeyLimiter::Obstacle obstacle = demand.at->obstacle_for(*this, request, now);
        if (obstacle.kind == KeyLimiter::Obstacle::none) continue;
        if (obstacle.kind == KeyLimiter::Obstacle::wait) {
            if (!request.keeps_place && !demand.at->has_place_for(*this))
                return Refusal{{KeyLimiter::Obstacle::queue_full}, demand.at.get()};
            if (waiting_since() == no_bound) waiting_since_ = seniority();
            demand.at->join_line(*this);
            places_[demand.at.get()] = {demand.at, round_};
        }
        return Refusal{obstacle, demand.at.get()};
    }
    reserved_.assign(demands.size(), std::nullopt);
    if (const auto refusal = request.resumes ? std::nullopt : reserve_quotas(demands, now)) return refusal;
    for (const Demand& demand : demands)
        request.calls = demand.has_actual ? 1 : demand.at->calls_available(request.calls, now);
    permit.calls_ = request.resumes ? 0 : request.calls;
    permit.places_.reserve(demands.size());
    for (const Demand& demand : demands) {
        request.cost = demand.cost;
        permit.places_.push_back({demand.at, demand.at->enter(*this, request, now), demand.at->entered_,
                                  request.resumes ? 0 : demand.cost, reserved_[permit.places_.size()]});
    }

    return std::nullopt;
}

void LimitWaiter::end_round(bool started) {
    std::erase_if(places_, [&](const auto& entry) {
        const Place& place = entry.second;
        if (place.round == round_ && !started) return false;
        const std::lock_guard lock(place.at->mutex_);
        place.at->leave_line(*this);
        return true;
    });
    if (places_.empty()) waiting_since_ = no_bound;
}

}  // namespace weirline::limits
