#pragma once

// The sinks through which a run reaches its state.

#include "run_state.hpp"

namespace weirline::state {

// Holds each record's entry back with its item.
WorkFactory kept_sink(const StagePlan& stage, const StageSettings& own,
                      std::shared_ptr<RunStateSource> states);
// The failure work. It is the last stage, so it opens and closes the state.
WorkFactory kept_failures(std::shared_ptr<RunStateSource> states);

}  // namespace weirline::state
