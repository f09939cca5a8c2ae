#pragma once

#include <weirline/limit.hpp>

namespace weirline::state {

// Gives each of the limits that has a quota its ledger, a file in the state's folder which --fresh leaves
// alone. The file is not made until something is spent. Throws StageError if it is damaged.
void keep_quotas_in(const std::string& folder, const std::vector<Limit>& limits);

}  // namespace weirline::state
