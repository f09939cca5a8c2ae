#include "memory_pool.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

// Sums of these cannot overflow.
std::int64_t signed_bytes(std::size_t bytes) {
    return static_cast<std::int64_t>(std::min(bytes, std::size_t{1} << 60U));
}

// Even a call that needs nothing waits while the budget is spent.
std::int64_t at_least_one(std::size_t bytes) { return std::max<std::int64_t>(signed_bytes(bytes), 1); }

}  // namespace

MemoryPool::MemoryPool(Bytes budget, std::size_t stages, std::function<void(std::size_t)> notify,
                       std::function<TimePoint()> now)
    : budget_(signed_bytes(budget.count)),
      notify_(std::move(notify)),
      now_(std::move(now)),
      accounts_(stages) {}

bool MemoryPool::take_up_to(std::size_t bytes, std::int64_t ceiling) {
    for (std::int64_t used = used_; used + at_least_one(bytes) <= ceiling;) {
        if (bytes == 0 || used_.compare_exchange_weak(used, used + signed_bytes(bytes))) return true;
    }
    return false;
}

// How high the total may go for this stage's sake.
std::int64_t MemoryPool::ceiling_for(const Account& account, std::size_t bytes) const {
    std::int64_t own = signed_bytes(account.other_bytes + bytes);
    bool has_backlog = false;
    for (const std::size_t consumer : account.consumers) {
        const std::int64_t queued = signed_bytes(accounts_[consumer].queued_bytes);
        own += queued;
        has_backlog = has_backlog || queued > budget_ / 8;
    }
    // A stage that holds very little gives a later one nothing by waiting, and would only leave it without
    // input.
    if (account.gives_way && own >= budget_ / 64) return std::numeric_limits<std::int64_t>::min();
    // A stage whose consumers have plenty to do leaves the last quarter of the budget to their calls.
    return has_backlog ? budget_ - budget_ / 4 : budget_;
}

bool MemoryPool::may_overdraw(const Account& account) const {
    return !account.owes && std::ranges::all_of(account.consumers, [this](std::size_t consumer) {
        return accounts_[consumer].queued_items == 0;
    });
}

MemoryPool::Grant MemoryPool::ask(std::size_t stage, const Request& request, Shortage& shortage) {
    if (request.may_fit && !is_strained_ && take_up_to(request.bytes, budget_ - budget_ / 4)) [[likely]]
        return Grant::within_budget;

    const std::lock_guard lock(mutex_);
    const Account& account = accounts_[stage];
    if (request.may_fit && take_up_to(request.bytes, ceiling_for(account, request.bytes)))
        return Grant::within_budget;
    const bool is_eligible =
        request.may_overdraw && (account.overdraft == nullptr || account.overdraft == request.slot);
    if (is_eligible && may_overdraw(account)) {
        used_ += signed_bytes(request.bytes);
        return Grant::overdraft;
    }
    if (request.may_fit) shortage.bytes = std::min(request.bytes, shortage.bytes.value_or(request.bytes));
    shortage.wants_overdraft = shortage.wants_overdraft || is_eligible;
    return Grant::refused;
}

std::size_t MemoryPool::promise_up_to(std::size_t bytes) {
    for (std::int64_t used = used_;;) {
        const std::int64_t granted = std::min(signed_bytes(bytes), (budget_ - used) / 4);
        if (granted <= 0) return 0;
        if (used_.compare_exchange_weak(used, used + granted)) return static_cast<std::size_t>(granted);
    }
}

void MemoryPool::wait(std::size_t stage, const Shortage& shortage) {
    const std::lock_guard lock(mutex_);
    accounts_[stage].shortage = shortage;
    accounts_[stage].is_notified = false;
    rebalance();
}

void MemoryPool::overdraw(std::size_t stage, const void* slot) {
    const std::lock_guard lock(mutex_);
    accounts_[stage].overdraft = slot;
    accounts_[stage].owes = true;
    is_strained_ = true;
}

void MemoryPool::note_overdraft_use(std::size_t stage, bool is_over) {
    const std::lock_guard lock(mutex_);
    accounts_[stage].owes = true;
    if (is_over) accounts_[stage].overdraft = nullptr;
    is_strained_ = true;
}

void MemoryPool::set_levels(std::size_t stage, const Levels& levels, Change& change) {
    Account& account = accounts_[stage];
    const auto set = [&](std::atomic<std::size_t>& level, std::size_t value) {
        const std::size_t before = level.load(std::memory_order_relaxed);
        level.store(value, std::memory_order_release);
        change.is_pending = change.is_pending || value != before;
        return static_cast<std::int64_t>(value - before);
    };
    set(account.queued_items, levels.queued_items);
    change.held +=
        set(account.queued_bytes, levels.queued_bytes) + set(account.other_bytes, levels.other_bytes);
}

void MemoryPool::apply(Change& change) {
    if (!change.is_pending && change.held == 0 && change.promised == 0 && !is_strained_) return;
    if (change.held != 0) {
        held_.fetch_add(change.held, std::memory_order_relaxed);
        const std::int64_t held = held_.load(std::memory_order_relaxed);
        for (std::int64_t peak = peak_; held > peak && !peak_.compare_exchange_weak(peak, held);) {
        }
    }
    // Even adding nothing orders this with rebalance(): either that sees the new levels, or this sees the
    // strain.
    used_ += change.held + change.promised;
    change = {};
    if (!is_strained_) return;
    const std::lock_guard lock(mutex_);
    rebalance();
}

void MemoryPool::rebalance() {
    is_strained_ = true;
    const std::int64_t used = used_.fetch_add(0);
    // Items move downstream, so reading in that direction misses none.
    for (Account& account : accounts_) account.holds_bytes = account.queued_bytes + account.other_bytes > 0;
    const auto holds_any = [](const Account& account) {
        return account.holds_bytes || account.is_held_below;
    };

    bool anyone_waits = false;
    bool anyone_owes = false;
    bool is_stuck = false;
    for (std::size_t stage = accounts_.size(); stage-- > 0;) {
        Account& account = accounts_[stage];
        account.is_held_below =
            stage + 1 < accounts_.size() &&
            (holds_any(accounts_.back()) || std::ranges::any_of(account.consumers, [&](std::size_t one) {
                 return holds_any(accounts_[one]);
             }));
        const bool is_repaid = used <= budget_ && account.overdraft.exchange(nullptr) != nullptr;
        account.owes = account.owes && used > budget_ && account.is_held_below;
        account.gives_way = anyone_waits;

        const Shortage& shortage = account.shortage;
        const bool fits =
            shortage.bytes && used + at_least_one(*shortage.bytes) <= ceiling_for(account, *shortage.bytes);
        if ((fits || (shortage.any() && is_repaid) || (shortage.wants_overdraft && may_overdraw(account))) &&
            !std::exchange(account.is_notified, true))
            notify_(stage);
        anyone_waits = anyone_waits || shortage.any();
        anyone_owes = anyone_owes || account.owes || account.overdraft != nullptr;
        is_stuck = is_stuck || (shortage.any() && account.owes);
    }
    if (!must_flush_.exchange(is_stuck) && is_stuck) {
        for (std::size_t stage = 0; stage < accounts_.size(); ++stage) {
            if (accounts_[stage].gathers) notify_(stage);
        }
    }
    if (anyone_waits && !short_since_) short_since_ = now_();
    if (!anyone_waits && short_since_) time_short_ += now_() - *std::exchange(short_since_, std::nullopt);
    is_strained_ = anyone_waits || anyone_owes;
}

bool MemoryPool::has_plenty_for(std::size_t bytes) const {
    return !is_strained_ && used_ + signed_bytes(bytes) < budget_ / 4;
}

MemoryReport MemoryPool::report() const {
    const auto size = [](std::int64_t bytes) {
        return static_cast<std::size_t>(std::max<std::int64_t>(bytes, 0));
    };
    return {budget_ == signed_bytes(no_bound) ? no_bound : size(budget_), size(peak_), size(held_)};
}

Duration MemoryPool::time_short() const {
    const std::lock_guard lock(mutex_);
    return time_short_ + (short_since_ ? now_() - *short_since_ : Duration());
}

}  // namespace weirline::engine
