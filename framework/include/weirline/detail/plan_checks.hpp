#pragma once

#include <weirline/plan.hpp>

namespace weirline {

struct PlanProblem {
    std::optional<std::size_t> stage;
    std::string key;  // The setting at fault, by its name in a pipeline file. May be empty.
    std::string message;
};

std::vector<PlanProblem> find_problems(const Plan& plan);

// The stages from the one that `gather` names up to it, by their places. Empty if it names none above it.
std::vector<std::size_t> gathered_stages(const Plan& plan, std::size_t gather);

// Whether an item can be tried twice, by `retry` or after an outage that a breaker has waited out.
bool may_retry(const StageOptions& options);

// A warning for each of a stage's bounds that has been switched off.
std::vector<std::string> unbounded_settings(const StagePlan& stage);

}  // namespace weirline
