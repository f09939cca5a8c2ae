#pragma once

#include <weirline/plan.hpp>

namespace weirline {

struct PlanProblem {
    std::optional<std::size_t> stage;
    std::string key;  // The setting at fault, by its name in a pipeline file. May be empty.
    std::string message;
};

std::vector<PlanProblem> find_problems(const Plan& plan);

// Whether an item can be tried twice, by `retry` or after an outage that a breaker has waited out.
bool may_retry(const StageOptions& options);

// A warning for each of a stage's bounds that has been switched off.
std::vector<std::string> unbounded_settings(const StagePlan& stage);

// A stage's cap, defaults applied. For an automatic one, the most that it may reach.
std::size_t concurrency_of(const StagePlan& stage, std::size_t core_count);

}  // namespace weirline
