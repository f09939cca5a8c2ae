#pragma once

#include "ownership.hpp"

namespace weirline::state {

// The records that stores have refused in this run. Their items have settled long before, so the engine knows
// nothing of these failures.
class Refusals {
public:
    // Stores the failure. The caller holds the store's lock.
    void note(Ownership& all, const Output& output, const Refusal& refusal);

    std::uint64_t count() const { return count_; }
    // Those that had no other failure.
    std::uint64_t items() const { return items_; }
    void add_to(Report& report) const;

private:
    std::uint64_t count_ = 0;
    std::uint64_t items_ = 0;
    std::map<std::pair<std::string, std::string>, FailureGroup> groups_;  // By stage and kind.
};

}  // namespace weirline::state
