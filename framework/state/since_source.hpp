#pragma once

#include "run_state.hpp"

namespace weirline::state {

// Makes a source set Record::since in its outputs. Without `states`, that is always `first`.
void provide_cursors(StagePlan& source, const std::string& first, std::shared_ptr<RunStateSource> states);

}  // namespace weirline::state
