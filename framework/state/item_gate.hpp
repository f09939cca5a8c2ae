#pragma once

#include "settings.hpp"

namespace weirline::state {

class RunStateSource;

struct GateSettings {
    std::string stage;
    StageSettings own;
    std::shared_ptr<const Settings> run;
    std::shared_ptr<RunStateSource> states{};  // Null in a run without a state, and in a survey.
    std::size_t most_items = no_bound;
    bool follows_source = false;
    bool follows_keys = false;  // Its stage is a source whose records have keys of their own.
};

// The stage that follows the one whose records are the run's items. It names each, and lets it pass if it has
// to run. It is a stage of its own because it waits for the disk.
StagePlan item_gate(GateSettings settings);
std::string gate_name(const std::string& stage);
// The stage that a gate follows, and any other name as it is.
std::string owner_of(const std::string& stage);

// For a stage that fetches items: has its work told of the state's.
void provide_known_items(StagePlan& stage, const StageSettings& own, std::shared_ptr<RunStateSource> states);

}  // namespace weirline::state
