#pragma once

// The stages through which a run reaches its Keeper.

#include "keeper.hpp"

namespace weirline::state {

// Holds each record's entry back with its item.
WorkFactory kept_sink(std::string stage, DurableSinkFactory make_sink, std::shared_ptr<KeeperSource> keepers);
// The failure work. It is the last stage, so it opens and closes the Keeper.
WorkFactory kept_failures(std::shared_ptr<KeeperSource> keepers);

// Where a stored failure can go back in.
struct Entrance {
    std::string output;  // The stage of the plan whose outputs are this stage's.
    bool is_source = false;
    bool is_above_items = false;
};
// The source of a retry. `entrances` are by the names in failures.
StagePlan replay_source(std::string name, std::map<std::string, Entrance> entrances,
                        std::shared_ptr<KeeperSource> keepers);

}  // namespace weirline::state
