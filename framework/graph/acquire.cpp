// Limit::acquire(): one caller that stands in a limit's line, as a stage does.

#include "engine/runtime.hpp"
#include "limits/key_table.hpp"
#include "limits/retry_policy.hpp"

namespace weirline {
namespace {

TimePoint real_now() { return std::chrono::steady_clock::now(); }

// A limit wakes its waiters under its own lock, so each further look is made by the timer thread.
class Acquisition {
public:
    Acquisition(limits::Demand demand, const PermitOptions& options, std::function<void(Result<Permit>)> done)
        : demand_(std::move(demand)),
          stop_(options.stop),
          deadline_(options.timeout ? real_now() + std::min(*options.timeout, forever) : TimePoint::max()),
          done_(std::move(done)),
          waiter_(options.priority, [this] { alarm_->set(TimePoint()); }) {}

    static void start(const std::shared_ptr<Acquisition>& self) {
        engine::TimerThread& timers = engine::Threads::of(Runtime::shared()).timers;
        timers.start();
        self->alarm_.emplace(timers, [weak = std::weak_ptr(self)] {
            if (const auto alive = weak.lock()) alive->look();
        });
        self->self_ = self;
        self->on_stop_.emplace(self->stop_, [alarm = &*self->alarm_] { alarm->set(TimePoint()); });
        self->look();
    }

private:
    void look() {
        std::unique_lock lock(mutex_);
        std::optional<Result<Permit>> outcome = self_ ? try_enter(real_now()) : std::nullopt;
        if (!outcome) return;
        waiter_.withdraw();
        self_.reset();
        lock.unlock();
        detail::run_callback([done = std::move(done_), shared = std::make_shared<Result<Permit>>(std::move(
                                                           *outcome))] { done(std::move(*shared)); });
    }

    // Empty while it has to wait.
    std::optional<Result<Permit>> try_enter(TimePoint now) {
        if (stop_.stop_requested()) return Error{"cancelled", "the wait for a permit was cancelled"};
        auto permit = std::make_unique<limits::Permit>();
        waiter_.begin_round();
        const auto refusal = waiter_.try_enter({&demand_, 1}, {.keeps_place = false}, now, *permit);
        if (!refusal) return Permit(std::move(permit));
        if (std::optional<Error> error = limits::error_of(*refusal)) return *error;
        if (now >= deadline_) return Error{"timeout", "no permit within the timeout", Severity::transient};
        waiter_.end_round(false);
        alarm_->set(std::min(refusal->obstacle.until, deadline_));
        return std::nullopt;
    }

    const limits::Demand demand_;
    const std::stop_token stop_;
    const TimePoint deadline_;
    std::function<void(Result<Permit>)> done_;
    std::mutex mutex_;
    std::shared_ptr<Acquisition> self_;  // Until it has its outcome.
    std::optional<engine::Alarm> alarm_;
    std::optional<std::stop_callback<std::function<void()>>> on_stop_;
    limits::LimitWaiter waiter_;
};

}  // namespace

Permit::Permit(std::unique_ptr<limits::Permit> held) : held_(std::move(held)) {}
Permit::Permit(Permit&& other) noexcept = default;
Permit& Permit::operator=(Permit&& other) noexcept = default;
Permit::~Permit() = default;

void Permit::succeed() noexcept {
    if (held_) held_->end(limits::Evidence::healthy, real_now());
}

void Permit::fail() noexcept {
    if (held_) held_->end(limits::Evidence::failing, real_now());
}

void Limit::start_acquiring(PermitOptions options, std::function<void(Result<Permit>)> done) const {
    Limit asked = *this;
    asked.key_of_ = nullptr;
    if (options.key) asked.key_of_ = [&](const Value&) { return *options.key; };
    asked.cost_of_ = [&](const Value&) { return options.cost; };
    limits::Demand demand;
    try {
        demand = limits::KeyTable::demand_of(asked, {}, real_now());
    } catch (const StageError& refusal) {
        return done(refusal.error());
    }
    Acquisition::start(std::make_shared<Acquisition>(std::move(demand), options, std::move(done)));
}

}  // namespace weirline
