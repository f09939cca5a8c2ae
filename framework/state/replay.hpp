#pragma once

#include "run_state.hpp"

namespace weirline::state {

// Where a stored failure can go back in.
struct Entrance {
    std::string output;  // The stage of the plan whose outputs are this stage's.
    bool is_source = false;
    bool is_above_items = false;
};

// Carries a deferred record back to its gate.
class DeferredItem final : public KeyedItem {
public:
    Identity identity;
    DeferredRecords::Reason reason = DeferredRecords::Reason::outranked;
};

// The source that sends stored records back in. In a retry those are all the failures. In a run it starts
// last, ends the listing, and sends the failures that may have passed and the records that had to wait.
// `entrances` are by the names in failures.
StagePlan replay_source(std::map<std::string, Entrance> entrances, const Settings& settings,
                        std::shared_ptr<RunStateSource> states);

}  // namespace weirline::state
