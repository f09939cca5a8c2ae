#include "key_limiter.hpp"

#include "limit_waiter.hpp"

#include <algorithm>

namespace weirline::limits {

KeyLimiter::KeyLimiter(std::shared_ptr<const LimitOptions> options, const Bounds& bounds,
                       const std::string& key, std::shared_ptr<QuotaAccount> quota)
    : options_(std::move(options)), quota_(std::move(quota)), concurrency_(bounds.concurrency) {
    if (bounds.rate && !options_->sharing) pacer_.emplace(*bounds.rate);
    if (options_->breaker) circuit_.emplace(*options_->breaker);
    if (!options_->sharing) return;
    gate_ = std::make_shared<Gate>();
    shared_rate_ = options_->sharing->share_of(key, [this, gate = gate_] {
        gate->pass([this] {
            const std::lock_guard lock(mutex_);
            if (LimitWaiter* first = first_in_line()) first->notify();
        });
    });
}

KeyLimiter::~KeyLimiter() {
    if (gate_) gate_->close();
}

void KeyLimiter::retune(const Bounds& bounds) {
    const std::lock_guard lock(mutex_);
    concurrency_ = bounds.concurrency;
    new_rate_ = bounds.rate;
    if (LimitWaiter* first = first_in_line()) first->notify();
}

void KeyLimiter::pause_until(TimePoint time) {
    const std::lock_guard lock(mutex_);
    paused_until_ = std::max(paused_until_, time);
    if (shared_rate_) shared_rate_->pause_until(time);
}

Duration KeyLimiter::note_throttle(TimePoint now, TimePoint until) {
    const std::lock_guard lock(mutex_);
    // Calls that are refused together ask for the same wait, which counts once.
    const TimePoint from = std::max(now, throttled_until_);
    if (until > from) throttled_for_ += until - from;
    throttled_until_ = std::max(from, until);
    return throttled_for_;
}

Duration KeyLimiter::throttled_for() const {
    const std::lock_guard lock(mutex_);
    return throttled_for_;
}

void KeyLimiter::halt_until(TimePoint time, std::string reason) {
    const std::lock_guard lock(mutex_);
    throttled_for_ = {};
    halted_until_ = std::max(halted_until_, time);
    halt_reason_ = std::move(reason);
}

std::string KeyLimiter::halt_reason() const {
    const std::lock_guard lock(mutex_);
    return halt_reason_;
}

KeyLimiter::BreakerView KeyLimiter::view_breaker(TimePoint now) const {
    const std::lock_guard lock(mutex_);
    if (!circuit_) return {};
    const bool more_calls_come = calls_ > 0 || !line_.empty();
    return {circuit_->is_open(), !circuit_->is_clean() && (more_calls_come || circuit_->is_undecided(now)),
            circuit_->openings(), circuit_->successes()};
}

std::size_t KeyLimiter::calls() const {
    const std::lock_guard lock(mutex_);
    return calls_;
}

std::size_t KeyLimiter::waiting() const {
    const std::lock_guard lock(mutex_);
    return line_.size();
}

void KeyLimiter::describe(LimitReport& report) const {
    const std::lock_guard lock(mutex_);
    report.calls += calls_;
    if (!circuit_) return;
    report.open_breakers += circuit_->is_open() ? 1 : 0;
    report.breaker_openings += circuit_->openings();
}

bool KeyLimiter::is_owed(TimePoint now) const {
    const std::lock_guard lock(mutex_);
    return paused_until_ > now || halted_until_ > now || (pacer_ && !pacer_->is_paid(now));
}

bool KeyLimiter::remembers_failures() const {
    const std::lock_guard lock(mutex_);
    return circuit_ && !circuit_->is_clean();
}

KeyLimiter::Obstacle KeyLimiter::obstacle_for(const LimitWaiter& waiter, const Request& request,
                                              TimePoint now) {
    if (const std::optional<Rate> rate = std::exchange(new_rate_, std::nullopt)) {
        if (!pacer_) pacer_.emplace(*rate);
        pacer_->set_rate(*rate, now);
    }
    if (request.is_nested && !request.resumes && calls_ >= concurrency_ && nesting_calls_ >= calls_)
        return {Obstacle::deadlock};
    TimePoint until = TimePoint::min();
    if (!request.resumes) {
        if (now < halted_until_) return {Obstacle::halted};
        if (circuit_ && circuit_->is_open()) {
            if (circuit_->wants_probe(now)) {
                if (!request.may_probe) return {Obstacle::wants_probe};
            } else if (circuit_->has_given_up(now)) {
                return {Obstacle::given_up};
            } else {
                until = circuit_->changes_at();
            }
        }
        until = std::max(until, paused_until_);
        if (pacer_) until = std::max(until, pacer_->ready_at(request.calls));
    }
    const LimitWaiter* first = first_in_line();
    const bool outranked = first != nullptr && first != &waiter && goes_before(*first, waiter);
    if (until > now) {
        const bool is_paced = pacer_ && until == pacer_->ready_at(request.calls);
        if (is_paced) pacer_->note_wait();
        return {Obstacle::wait, outranked ? TimePoint::max() : until,
                is_paced ? Obstacle::rate : Obstacle::pause};
    }
    const bool full = calls_ >= concurrency_;
    // Only a call that could start asks, because a turn that is not used is lost to everyone.
    if (shared_rate_ && !request.resumes && !full && !outranked) {
        const TimePoint turn = shared_rate_->ready_at(request.cost, now);
        if (turn > now) return {Obstacle::wait, turn, Obstacle::rate};
    }
    // One that goes first is about to take what is free: the last place, or else the rate's token.
    const bool lacks_place = calls_ + 1 >= concurrency_ || (!pacer_ && !shared_rate_);
    return {full || outranked ? Obstacle::wait : Obstacle::none, TimePoint::max(),
            lacks_place ? Obstacle::cap : Obstacle::rate};
}

// A breaker judges each call by itself, and a shared rate and a quota hand out their turns one by one.
std::size_t KeyLimiter::calls_available(std::size_t wanted, TimePoint now) const {
    if (wanted == 1 || circuit_ || shared_rate_ || quota_) return 1;
    return pacer_ ? std::min(wanted, pacer_->calls_available(now)) : wanted;
}

bool KeyLimiter::enter(const LimitWaiter& waiter, const Request& request, TimePoint now) {
    ++calls_;
    ++entered_;
    const auto is_bulk = [](const LimitWaiter* one) { return one->priority() == Priority::bulk; };
    bulk_passed_over_ = !is_bulk(&waiter) && std::ranges::any_of(line_, is_bulk) ? bulk_passed_over_ + 1 : 0;
    std::erase(line_, &waiter);
    if (LimitWaiter* first = first_in_line()) first->notify();
    if (request.resumes) return false;
    if (pacer_) pacer_->take(request.cost, request.calls, now);
    if (shared_rate_) shared_rate_->take(request.cost, now);
    if (!circuit_ || !circuit_->is_open()) return false;
    circuit_->begin_probe();
    return true;
}

void KeyLimiter::leave(Evidence evidence, bool probe, TimePoint now) {
    --calls_;
    if (evidence == Evidence::healthy) throttled_for_ = {};
    if (circuit_) circuit_->end_call(evidence, probe, now);
    if (LimitWaiter* first = first_in_line()) first->notify();
}

bool KeyLimiter::has_place_for(const LimitWaiter& waiter) const {
    if (line_.size() < options_->queue || std::ranges::count(line_, &waiter) > 0) return true;
    const auto alike = std::ranges::count(line_, waiter.priority(), &LimitWaiter::priority);
    return static_cast<std::size_t>(alike) < options_->queue;
}

void KeyLimiter::join_line(LimitWaiter& waiter) {
    if (std::ranges::count(line_, &waiter) == 0) line_.push_back(&waiter);
}

void KeyLimiter::leave_line(const LimitWaiter& waiter) {
    const bool was_first = first_in_line() == &waiter;
    std::erase(line_, &waiter);
    if (was_first && !line_.empty()) first_in_line()->notify();
}

bool KeyLimiter::goes_before(const LimitWaiter& one, const LimitWaiter& other) const {
    if (one.priority() == other.priority()) return one.waiting_since() < other.waiting_since();
    return (one.priority() == Priority::interactive) == (bulk_passed_over_ < most_passed_over);
}

LimitWaiter* KeyLimiter::first_in_line() const {
    const auto first = std::ranges::min_element(
        line_,
        [this](const LimitWaiter* one, const LimitWaiter* other) { return goes_before(*one, *other); });
    return first == line_.end() ? nullptr : *first;
}

}  // namespace weirline::limits
