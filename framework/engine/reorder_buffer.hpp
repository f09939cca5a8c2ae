#pragma once

#include <cstdint>
#include <map>

namespace weirline::engine {

// The slots of an ordered stage whose results have come before those of earlier inputs.
template <class Slot>
class ReorderBuffer {
public:
    // Whether every earlier input has left the stage.
    bool is_next(std::uint64_t sequence) const { return sequence == next_; }
    std::size_t size() const { return early_.size(); }

    void hold(std::uint64_t sequence, Slot& slot) { early_.emplace(sequence, &slot); }
    void advance_to(std::uint64_t sequence) { next_ = sequence; }
    // Null if the slot that is next has no result yet. Once the order no longer matters, `any` gives any
    // slot.
    Slot* take_next(bool any) {
        if (early_.empty() || !(any || is_next(early_.begin()->first))) return nullptr;
        return early_.extract(early_.begin()).mapped();
    }

private:
    std::uint64_t next_ = 0;
    std::map<std::uint64_t, Slot*> early_;
};

}  // namespace weirline::engine
