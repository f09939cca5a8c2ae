#pragma once

#include "run_state.hpp"

namespace weirline::state {

// Makes a source set Record::since in its outputs. Without `states`, that is always `first`. With `is_own`
// the source itself asks by the cursor, so all its outputs share one.
void provide_cursors(StagePlan& source, const std::string& first, bool is_own,
                     std::shared_ptr<RunStateSource> states);

}  // namespace weirline::state
