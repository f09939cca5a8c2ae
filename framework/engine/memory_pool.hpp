#pragma once

// The run's memory budget. Held bytes are those of the items in edges, slots and retry queues, and the
// working memory of calls. A call starts, and a generator goes on, only while there is room.
//
// So that the oldest item can always finish, each stage has one overdraft, for one call's input, working
// memory and current output. It is lent only when the stage's consumers have nothing queued, and lent again
// once the budget is repaid or nothing downstream holds bytes.
//
// While nobody is short of memory, the pool is two atomic totals. Its lock is for the rest of the time.

#include <weirline/report.hpp>
#include <weirline/units.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace weirline::engine {

class MemoryPool {
public:
    // What one stage holds.
    struct Levels {
        std::size_t queued_items = 0;
        std::size_t queued_bytes = 0;
        std::size_t other_bytes = 0;
    };

    // Changes to the totals. They are applied as one, so that bytes which only move are never counted twice.
    struct Change {
        std::int64_t held = 0;
        std::int64_t promised = 0;
        bool is_pending = false;
    };

    struct Request {
        std::size_t bytes = 0;
        const void* slot = nullptr;
        bool may_fit = true;       // No earlier request of the stage waits.
        bool may_overdraw = true;  // No other input of the stage has to finish first.
    };

    // What a stage was refused in one look at its waiting calls.
    struct Shortage {
        bool any() const { return bytes || wants_overdraft; }

        std::optional<std::size_t> bytes;  // The least.
        bool wants_overdraft = false;
    };

    enum class Grant { refused, within_budget, overdraft };

    // `notify` wakes a stage, and takes no stage's lock. Stages are numbered so that producers come first.
    MemoryPool(Bytes budget, std::size_t stages, std::function<void(std::size_t)> notify,
               std::function<TimePoint()> now);

    // Before the run. The last stage, which takes the failures, is downstream of all without this.
    void connect(std::size_t producer, std::size_t consumer) {
        accounts_[producer].consumers.push_back(consumer);
    }
    void note_batches(std::size_t stage) { accounts_[stage].gathers = true; }

    // What these two grant is promised, until a Change takes it back.
    Grant ask(std::size_t stage, const Request& request, Shortage& shortage);
    // For a turn's outputs: at most a quarter of what is free.
    std::size_t promise_up_to(std::size_t bytes);
    // The stage is woken when asking again may succeed. An empty shortage ends the wait.
    void wait(std::size_t stage, const Shortage& shortage);

    // The slot takes the overdraft that ask() has granted.
    void overdraw(std::size_t stage, const void* slot);
    bool has_overdraft(std::size_t stage, const void* slot) const {
        return accounts_[stage].overdraft == slot;
    }
    // After each turn of that slot, once its outputs are downstream.
    void note_overdraft_use(std::size_t stage, bool is_over);

    void set_levels(std::size_t stage, const Levels& levels, Change& change);
    void apply(Change& change);

    bool is_overdrawn() const { return used_ > budget_; }
    bool is_unused() const { return used_ == 0 && held_ == 0; }
    bool is_strained() const { return is_strained_; }
    bool has_plenty_for(std::size_t bytes) const;
    // A stage waits for bytes that batches below may be holding, so they must not wait to fill.
    bool must_flush() const { return must_flush_; }
    MemoryReport report() const;
    // How long any stage has waited.
    Duration time_short() const;

private:
    struct alignas(64) Account {
        std::vector<std::size_t> consumers;
        bool gathers = false;
        std::atomic<std::size_t> queued_items{0};
        std::atomic<std::size_t> queued_bytes{0};
        std::atomic<std::size_t> other_bytes{0};
        std::atomic<const void*> overdraft{nullptr};

        // Guarded by the pool's lock.
        Shortage shortage;
        bool is_notified = false;
        bool owes = false;
        bool holds_bytes = false;
        bool gives_way = false;  // A later stage waits for memory.
        bool is_held_below = false;
    };

    bool take_up_to(std::size_t bytes, std::int64_t ceiling);
    std::int64_t ceiling_for(const Account& account, std::size_t bytes) const;
    bool may_overdraw(const Account& account) const;
    void rebalance();

    const std::int64_t budget_;
    const std::function<void(std::size_t)> notify_;
    const std::function<TimePoint()> now_;
    std::vector<Account> accounts_;
    std::atomic<bool> is_strained_{false};
    std::atomic<bool> must_flush_{false};

    alignas(64) std::atomic<std::int64_t> used_{0};  // Held and promised.
    std::atomic<std::int64_t> held_{0};
    std::atomic<std::int64_t> peak_{0};

    mutable std::mutex mutex_;
    std::optional<TimePoint> short_since_;
    Duration time_short_{};
};

}  // namespace weirline::engine
