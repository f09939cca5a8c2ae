#pragma once

#include "state/settings.hpp"

#include <weirline/detail/plan_checks.hpp>
#include <weirline/plan.hpp>

namespace weirline::compile {

using state::Settings;
using state::StageSettings;

// `stages` has an entry for each of the plan's, which is valid.
std::vector<PlanProblem> find_item_problems(const Plan& plan, const std::vector<StageSettings>& stages);

// Fills in what follows from the plan.
Settings completed(Settings settings, const Plan& plan, const std::vector<StageSettings>& stages);

// Adds what items, record keys, the state and the purpose need. A survey's plan is left without stages
// if its items can be found only by doing work.
void add_item_stages(Plan& plan, const std::vector<StageSettings>& stages, const Settings& settings);

}  // namespace weirline::compile
