#include <weirline/detail/plan_checks.hpp>
#include <weirline/plan.hpp>
#include <weirline/suggest.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace weirline {
namespace {

constexpr std::size_t most_stages = 1000;
constexpr std::size_t default_waiting_calls = 16;

class Validator {
public:
    explicit Validator(const Plan& plan) : plan_(plan), consumers_(plan.stages.size()) {}

    std::vector<PlanProblem> run() && {
        check_run();
        if (has_too_many_stages()) return std::move(problems_);
        for (std::size_t index = 0; index < plan_.stages.size(); ++index) {
            check_bounds(index);
            check_limits(index);
            check_inputs(index);
            if (!index_of_.emplace(plan_.stages[index].name, index).second) {
                add(index, "name", "has the same name as an earlier stage");
            }
        }
        // A wrong `from` leaves its intended producer without a consumer; one message is enough.
        for (std::size_t index = 0; index < plan_.stages.size() && !miswired_; ++index) check_outputs(index);
        for (std::size_t index = 0; index < plan_.stages.size() && !miswired_; ++index) {
            if (!plan_.stages[index].gathers.empty()) check_gather(index);
            if (plan_.stages[index].wiring.answers_requests) check_responder(index);
        }
        return std::move(problems_);
    }

private:
    void add(std::size_t index, std::string key, const std::string& message) {
        miswired_ = miswired_ || key == "from" || key == "name";
        problems_.push_back(
            {index, std::move(key), "stage " + in_quotes(plan_.stages[index].name) + " " + message});
    }

    void add_for_run(std::string key, std::string message) {
        problems_.push_back({std::nullopt, std::move(key), std::move(message)});
    }

    bool has_too_many_stages() const {
        return std::ranges::count(plan_.stages, false, [](const StagePlan& stage) {
                   return stage.wiring.begins_items;
               }) > std::ptrdiff_t{most_stages};
    }

    void check_run() {
        if (plan_.stages.empty()) add_for_run("stages", "a pipeline needs at least a source and a sink");
        if (has_too_many_stages()) {
            add_for_run("stages", "a pipeline has at most " + std::to_string(most_stages) + " stages");
        }
        const RunOptions& options = plan_.options;
        if (options.memory.count == 0) add_for_run("memory", "the memory budget must be above 0");
        if (options.deadline && *options.deadline <= Duration())
            add_for_run("deadline", "a deadline must be above 0");
        if (plan_.wiring.keeps_state && options.on_failure)
            add_for_run("failures",
                        "a pipeline with a state keeps its own failures, and takes no on_failure");
        if (options.policy != FailurePolicy::fail_fast && !options.on_failure &&
            !plan_.wiring.make_failure_work) {
            add_for_run("failures", "a policy that goes on after a failure needs on_failure");
        }
    }

    void check_bounds(std::size_t index) {
        const StagePlan& stage = plan_.stages[index];
        const StageOptions& options = stage.options;
        if (stage.name.empty()) add(index, "name", "needs a name");
        if (concurrency_of(stage, 2) == 0) add(index, "concurrency", "needs a concurrency of at least 1");
        if (options.buffer.items == 0 || options.buffer.bytes.count == 0) {
            add(index, "buffer", "needs a buffer of at least 1");
        }
        if (options.timeout && *options.timeout <= Duration::zero()) {
            add(index, "timeout", "needs a timeout above 0");
        }
        if (stage.shape == Shape::batch && (stage.batch.items == 0 || stage.batch.bytes.count == 0)) {
            add(index, "batch", "needs a batch of at least 1");
        }
        if (stage.role != Role::source) return;
        if (concurrency_of(stage, 2) > 1) add(index, "concurrency", "is a source, so its concurrency is 1");
        if (options.timeout) add(index, "timeout", "is a source, which has no attempts to time");
    }

    void check_limits(std::size_t index) {
        const StagePlan& stage = plan_.stages[index];
        const StageOptions& options = stage.options;
        if (options.rate && !options.rate->is_valid())
            add(index, "rate", "needs a rate above 0 and a burst of at least 1");
        if (options.retry.attempts == 0)
            add(index, "retry", "needs at least 1 attempt; the first try counts");
        if (!(options.retry.budget >= 0)) add(index, "retry", "needs a retry budget from 0 up");
        if (!(options.footprint.times_input >= 0)) add(index, "footprint", "needs a footprint from 0 up");
        const bool is_source = stage.role == Role::source;
        if (is_source && options.retry.attempts > 1)
            add(index, "retry", "is a source, which cannot be retried");
        if (options.order_by && (is_source || stage.shape == Shape::batch))
            add(index, "order_by",
                "does not take one item at a time, so it cannot keep an order for each key");
        if (is_source && stage.cost_of) add(index, "rate", "is a source, which has no input to have a cost");
        for (auto limit = options.limits.begin(); limit != options.limits.end(); ++limit) {
            const std::string name = "the limit " + in_quotes(limit->options().name);
            if (std::find(options.limits.begin(), limit, *limit) != limit) {
                add(index, "limit", "names " + name + " twice");
            } else if (is_source && (limit->is_keyed() || limit->is_weighed())) {
                add(index, "limit", "is a source, and " + name + " needs an input for its key or its cost");
            } else if (stage.shape == Shape::batch && limit->is_keyed() && !stage.host_of) {
                add(index, "limit", "sends batches, which have no one key for " + name);
            }
        }
    }

    void check_inputs(std::size_t index) {
        const StagePlan& stage = plan_.stages[index];
        if (stage.role == Role::source) {
            if (!stage.from.empty()) add(index, "from", "is a source, and takes no input");
            if (stage.when || stage.otherwise) add(index, "when", "is a source, and cannot be a branch");
            return;
        }
        if (stage.from.empty()) add(index, "from", "has no input; put a source above it, or give \"from\"");
        for (const std::string& name : stage.from) {
            const auto producer = index_of_.find(name);
            if (producer == index_of_.end()) {
                add(index, "from",
                    "takes from " + in_quotes(name) + ", which is not a stage above it" + hint(name));
            } else if (plan_.stages[producer->second].role == Role::sink) {
                add(index, "from",
                    "cannot take from the sink " + in_quotes(name) + "; name its input with \"from\"");
            } else if (std::ranges::count(consumers_[producer->second], index) > 0) {
                add(index, "from", "takes from " + in_quotes(name) + " twice");
            } else {
                consumers_[producer->second].push_back(index);
            }
        }
    }

    void check_outputs(std::size_t index) {
        const StagePlan& stage = plan_.stages[index];
        const std::vector<std::size_t>& branches = consumers_[index];
        if (stage.role != Role::sink && branches.empty() && !stage.wiring.reenters) {
            add(index, "", "leads nowhere; end it with a sink, such as write");
        }
        const bool has_condition =
            std::ranges::any_of(branches, [&](std::size_t other) { return bool(plan_.stages[other].when); });
        bool has_otherwise = false;
        for (const std::size_t branch : branches) {
            const StagePlan& consumer = plan_.stages[branch];
            if (consumer.when && branches.size() == 1) {
                add(branch, "when",
                    "has \"when\" but no sibling branch; to filter, use a transform's \"where\"");
            } else if (consumer.otherwise && !has_condition) {
                add(branch, "when",
                    "is \"otherwise\", but no sibling has a \"when\"; to filter, use \"where\"");
            } else if (consumer.otherwise && std::exchange(has_otherwise, true)) {
                add(branch, "when", "is a second \"otherwise\" after " + in_quotes(stage.name));
            }
        }
    }

    void check_gather(std::size_t index) {
        const StagePlan& gather = plan_.stages[index];
        const std::string of = in_quotes(gather.gathers);
        const StageOptions& options = gather.options;
        if (options.order_by || !options.limits.empty() || options.rate || options.retry.attempts > 1)
            add(index, "", "gathers, and so takes no rate, limit, retry or order_by; add a stage after it");
        const std::vector<std::size_t> within = gathered_stages(plan_, index);
        if (within.empty())
            return add(
                index, "of",
                "gathers the parts of " + of + ", which is not a stage above it" + hint(gather.gathers));
        if (plan_.stages[within.front()].role == Role::source)
            return add(index, "of", "cannot gather " + of + ", which is a source and has no input");
        const auto is_within = [&](const std::string& name) {
            return std::ranges::count(within, index_of_.at(name)) > 0;
        };
        for (std::size_t other = 0; other < plan_.stages.size(); ++other) {
            const StagePlan& stage = plan_.stages[other];
            const bool is_member = is_within(stage.name);
            const bool is_on_the_way = other == index || (is_member && other != within.front());
            std::string why;
            if (is_member && stage.role == Role::sink) {
                why = " takes some of them away";
            } else if (is_member && stage.wiring.joins_items) {
                why = " joins the parts of different inputs";
            } else if (is_on_the_way && !std::ranges::all_of(stage.from, is_within)) {
                why = " also takes items that were not made by it";
            } else if (is_member && !stage.gathers.empty() &&
                       (stage.gathers == gather.gathers ||
                        (index_of_.contains(stage.gathers) && !is_within(stage.gathers)))) {
                why = " gathers them before";
            }
            if (!why.empty())
                return add(index, "of",
                           "cannot gather the parts of " + of + ", since " + in_quotes(stage.name) + why);
        }
    }

    void check_responder(std::size_t index) {
        std::set<std::string> above(plan_.stages[index].from.begin(), plan_.stages[index].from.end());
        for (std::size_t earlier = index; earlier-- > 0;) {
            const StagePlan& stage = plan_.stages[earlier];
            if (!above.contains(stage.name)) continue;
            if (stage.wiring.joins_items)
                return add(index, "",
                           "cannot tell whose answer it has, since " + in_quotes(stage.name) +
                               " joins several requests; use map_batch, which gives a result for each");
            above.insert(stage.from.begin(), stage.from.end());
        }
    }

    std::string hint(const std::string& name) const {
        std::vector<std::string> names;
        names.reserve(index_of_.size());
        for (const auto& entry : index_of_) names.push_back(entry.first);
        return did_you_mean(name, names);
    }

    const Plan& plan_;
    std::map<std::string, std::size_t> index_of_;
    std::vector<std::vector<std::size_t>> consumers_;
    std::vector<PlanProblem> problems_;
    bool miswired_ = false;
};

}  // namespace

std::vector<PlanProblem> find_problems(const Plan& plan) { return Validator(plan).run(); }

std::vector<std::size_t> gathered_stages(const Plan& plan, std::size_t gather) {
    std::vector<std::size_t> within;
    std::set<std::string> names;
    const auto is_within = [&](const std::string& name) { return names.contains(name); };
    for (std::size_t index = 0; index < plan.stages.size(); ++index) {
        const StagePlan& stage = plan.stages[index];
        const bool is_first = index < gather && stage.name == plan.stages[gather].gathers;
        if (index == gather || !(is_first || std::ranges::any_of(stage.from, is_within))) continue;
        within.push_back(index);
        names.insert(stage.name);
    }
    return std::ranges::any_of(plan.stages[gather].from, is_within) ? within : std::vector<std::size_t>();
}

bool may_retry(const StageOptions& options) {
    const auto has_breaker = [](const Limit& limit) { return limit.options().breaker.has_value(); };
    return options.retry.attempts > 1 || std::ranges::any_of(options.limits, has_breaker);
}

std::vector<std::string> unbounded_settings(const StagePlan& stage) {
    const StageOptions& options = stage.options;
    std::vector<std::string> warnings;
    const auto check = [&](bool is_off, const char* what) {
        if (is_off) warnings.push_back(std::string("its ") + what + " is unbounded");
    };
    check(concurrency_of(stage, 1) >= no_bound, "concurrency");
    check(options.buffer.items >= no_bound || options.buffer.bytes.count >= no_bound, "buffer");
    check(options.timeout >= forever, "timeout");
    check(std::isinf(options.retry.budget), "retry budget");
    check(options.retry.queue >= no_bound, "retry queue");
    check(options.retry.within >= forever, "time for retries");
    return warnings;
}

std::string_view to_string(FailurePolicy policy) {
    if (policy == FailurePolicy::partial) return "partial";
    return policy == FailurePolicy::fail_fast ? "fail-fast" : "all-or-nothing";
}

std::size_t concurrency_of(const StagePlan& stage, std::size_t core_count) {
    switch (stage.options.concurrency.rule) {
        case Concurrency::Rule::fixed: return stage.options.concurrency.count;
        case Concurrency::Rule::cores: return core_count;
        case Concurrency::Rule::automatic:
            if (stage.role == Role::source) return 1;
            return stage.execution == Execution::cpu ? core_count : stage.options.concurrency.count;
        case Concurrency::Rule::stage_default: break;
    }
    if (stage.role != Role::inner) return 1;
    return stage.execution == Execution::cpu ? core_count : default_waiting_calls;
}

}  // namespace weirline
