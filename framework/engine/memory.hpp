#pragma once

// The run's memory budget. Held bytes are those of the items in edges, slots and retry queues, and the
// working memory of calls. A call starts, and a generator goes on, only while there is room.
//
// So that the oldest item can always finish, each stage has one overdraft, for one call's input,
// working memory and current output. It is lent only when the stage's consumers have nothing queued,
// and lent again once the budget is repaid or nothing downstream holds bytes.

#include <weirline/report.hpp>
#include <weirline/units.hpp>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace weirline::engine {

struct Slot;
struct Stage;

// Bytes that one item's copies, in several branches, have in common.
struct SharedBytes {
    std::size_t bytes = 0;
    std::size_t holders = 0;
};

struct StageMemory {
    std::size_t in_slots = 0;
    std::map<std::uint64_t, std::shared_ptr<SharedBytes>> shared;  // By the input's sequence.

    std::optional<std::size_t> wanted;  // The least that its last round was refused.
    bool wants_overdraft = false;       // What was refused could use the overdraft.
    std::deque<Slot*> paused;           // Calls under way that wait for more, oldest first.

    Slot* overdraft = nullptr;
    bool owes = false;
    bool held_below = false;
    bool gives_way = false;  // A later stage waits for memory.
    bool must_flush = false;
};

class Memory {
public:
    using Stages = std::span<const std::unique_ptr<Stage>>;

    explicit Memory(Bytes budget) : budget_(budget.count) {}

    // Adds up what is held, after any change. Says whether relieve() has anything to do.
    bool survey(Stages stages);
    // Grants what has become free, latest stage first, and adds the paused calls that may go on.
    void relieve(Stages stages, std::vector<Slot*>& resumed);
    // The last resort of a run in which paused calls hold the permits that the rest needs.
    Slot* lend(Stages stages);

    std::size_t held() const { return held_; }
    bool is_overdrawn() const { return held_ > budget_; }
    bool is_strained() const { return strained_; }
    // If so, hold() cannot refuse them.
    bool has_plenty_for(std::size_t bytes) const {
        return !strained_ && held_ + promised_ + bytes < budget_ / 4;
    }
    std::size_t room() const { return held_ + promised_ < budget_ ? budget_ - held_ - promised_ : 0; }
    bool fits(const Stage& stage, std::size_t bytes) const;

    enum class Grant { refused, within_budget, overdraft };
    // For a turn that needs `bytes` more. `slot` is null if it has none yet. A refusal is remembered.
    Grant ask(Stage& stage, const Slot* slot, std::size_t bytes, bool is_oldest);
    void overdraw(Slot& slot);
    // Call::hold(). A refusal leaves what is wanted in the slot.
    bool hold(Slot& slot, std::size_t bytes);
    void pause(Slot& slot);
    static void unpause(Slot& slot);
    // Brings the stage's sum up to date with what the slot holds now.
    static void recharge(Slot& slot);

    void share(Stage& stage, std::uint64_t sequence, const std::shared_ptr<SharedBytes>& common);
    void unshare(Stage& stage, std::uint64_t sequence);

    MemoryReport report() const { return {budget_, peak_, held_}; }

private:
    bool leaves_room(const Stage& stage, std::size_t bytes) const;
    static bool may_overdraw(const Stage& stage, const Slot* slot);
    bool grant(Slot& slot, bool may_fit);
    void give(Slot& slot);
    void resume_paused(Stage& stage, std::vector<Slot*>& resumed);

    const std::size_t budget_;
    std::size_t held_ = 0;
    std::size_t promised_ = 0;  // To the outputs of turns under way.
    std::size_t counted_twice_ = 0;
    std::size_t peak_ = 0;
    bool strained_ = false;
};

}  // namespace weirline::engine
