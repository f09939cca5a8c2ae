#pragma once

#include <weirline/plan.hpp>
#include <weirline/secrets.hpp>

namespace weirline::state {

// The failure work of a run without a state whose source acknowledges. A failed record is then nowhere else,
// so its line is on the disk before it settles, and no run replaces the file. Processes may share it.
WorkFactory failure_journal(std::string path, std::shared_ptr<const Secrets> secrets);

}  // namespace weirline::state
