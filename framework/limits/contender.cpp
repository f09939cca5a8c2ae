#include "contender.hpp"

#include <algorithm>

namespace weirline::limits {
namespace {

// One order for every line, so that two contenders never each wait behind the other. It is the real
// clock even in a run with a manual one, on which everything would happen at once.
std::uint64_t seniority() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

}  // namespace

Permit& Permit::operator=(Permit&& other) noexcept {
    end(Evidence::none, {});
    places_ = std::exchange(other.places_, {});
    run_ = other.run_;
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
        place.at->leave(evidence, place.probe, now, run_);
    }
    places_.clear();
}

void Permit::waive() noexcept {
    for (const Place& place : places_) {
        const std::lock_guard lock(place.at->mutex_);
        // After a later call has started, a refund would let the next one follow it too closely.
        if (place.at->pacer_ && place.at->entered_ == place.number) place.at->pacer_->refund_last();
    }
    end(Evidence::none, {});
}

void Contender::begin_round() {
    nudged_.store(false);
    ++round_;
}

std::optional<Contender::Refusal> Contender::try_enter(std::span<const Demand> demands,
                                                       Turnstile::Request request, TimePoint now,
                                                       Permit& permit) {
    // In the order of their addresses, the same for everyone.
    locked_.clear();
    for (const Demand& demand : demands) locked_.push_back(demand.at.get());
    std::ranges::sort(locked_);
    std::vector<std::unique_lock<std::mutex>> locks;
    locks.reserve(locked_.size());
    for (Turnstile* turnstile : locked_) locks.emplace_back(turnstile->mutex_);

    for (const Demand& demand : demands) {
        request.cost = demand.cost;
        const Turnstile::Obstacle obstacle = demand.at->obstacle_for(*this, request, now);
        if (obstacle.kind == Turnstile::Obstacle::none) continue;
        if (obstacle.kind == Turnstile::Obstacle::wait) {
            if (!request.keeps_place && !demand.at->has_place_for(*this))
                return Refusal{{Turnstile::Obstacle::queue_full}, demand.at.get()};
            if (waiting_since() == no_bound) waiting_since_ = seniority();
            demand.at->join_line(*this);
            places_[demand.at.get()] = {demand.at, round_};
        }
        return Refusal{obstacle, demand.at.get()};
    }
    permit.run_ = run_;
    permit.places_.reserve(demands.size());
    for (const Demand& demand : demands) {
        request.cost = demand.cost;
        permit.places_.push_back({demand.at, demand.at->enter(*this, request, now), demand.at->entered_});
    }

    return std::nullopt;
}

void Contender::end_round(bool started) {
    std::erase_if(places_, [&](const auto& entry) {
        const Place& place = entry.second;
        if (place.round == round_ && !started) return false;
        const std::lock_guard lock(place.at->mutex_);
        place.at->leave_line(*this);
        return true;
    });
    if (places_.empty()) waiting_since_ = no_bound;
}

void Contender::withdraw() {
    end_round(true);
    nudged_.store(false);
}

void Contender::nudge(const void* from) {
    if (!nudged_.exchange(true) && from != run_) ring_();
}

}  // namespace weirline::limits
