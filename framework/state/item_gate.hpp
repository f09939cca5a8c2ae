#pragma once

#include "keeper.hpp"

namespace weirline::state {

struct GateSettings {
    std::string stage;
    StageSettings own;
    bool gives_keys = false;
    std::shared_ptr<KeeperSource> keepers{};  // Null in a run without a state.
    std::optional<std::string> surveyed_folder{};
    std::size_t most_items = no_bound;
    Shard shard{};
    bool follows_keys = false;  // Its stage is a source whose records have keys of their own.
};

// The stage that follows the one whose records are the run's items. It names each, and lets it pass
// unless an earlier run has settled it. It is a stage of its own because it waits for the disk.
StagePlan item_gate(GateSettings settings);
std::string gate_name(const std::string& stage);
// The stage that a gate follows, and any other name as it is.
std::string owner_of(const std::string& stage);

}  // namespace weirline::state
