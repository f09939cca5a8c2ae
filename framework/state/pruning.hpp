#pragma once

#include "documents.hpp"

namespace weirline::state {

// Nothing this small is worth a question.
inline constexpr std::uint64_t least_guarded_items = 10;

inline bool is_too_many(std::uint64_t lost, std::uint64_t of, double at_most) {
    return lost > least_guarded_items && static_cast<double>(lost) > at_most * static_cast<double>(of);
}

struct PruneOutcome {
    std::vector<RunEvent> notices;
    bool is_held_off = false;  // Some output has records that it should not have.
    bool has_pruned = false;   // The listing was complete, and the guard has let it through.
};

// At the end of a run that has listed its input: notes which items have left, and takes those and the ones
// that are gone out of the outputs that prune. The caller holds the store's lock.
PruneOutcome prune(Ownership& ownership, Documents& documents);

}  // namespace weirline::state
