#pragma once

#include "failure_table.hpp"
#include "settings.hpp"

#include <weirline/dismiss.hpp>

namespace weirline::state {

struct FailureListing {
    std::uint64_t count = 0;
    std::vector<StandingFailures> causes;
};

// Gives each failure of the state to `write`, and groups them.
FailureListing list_failures(Database& database, const Settings& settings,
                             const std::function<void(const FailedRecord&)>& write);

// Moves the failures that are chosen to the file of dismissed ones. Throws StageError.
Dismissal dismiss(const Settings& settings, const FailureChoice& choice);

}  // namespace weirline::state
