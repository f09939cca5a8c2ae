#pragma once

#include <weirline/options.hpp>
#include <weirline/work.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace weirline {

namespace detail {
class Port;
}

enum class Role { source, inner, sink };

enum class Shape {
    one_to_one,   // At most one output for each input: a map, a filter or a sink.
    one_to_many,  // Pulled, one output a step. Every source has this shape.
    batch,
};

enum class Execution {
    cpu,           // Steps run on the flow graph, and never wait.
    blocking,      // Steps run on threads of their own.
    asynchronous,  // Steps run on the flow graph, and return Step::wait while the call is elsewhere.
};

using WorkFactory = std::function<std::unique_ptr<StageWork>()>;

// Decides whether a branch takes an item. If it throws, the item fails at that branch.
using Condition = std::function<bool(const Value&, const std::stop_token&)>;

struct StagePlan {
    std::string name{};
    std::string kind{};
    Role role = Role::inner;
    Shape shape = Shape::one_to_one;
    Execution execution = Execution::cpu;
    StageOptions options{};
    BatchOptions batch{};

    // The stages that feed this one. They stand earlier in the plan, so a plan has no cycle.
    std::vector<std::string> from{};
    // Makes a Condition for each slot of the stages that feed this one.
    std::function<Condition()> when{};
    // Takes what no sibling's `when` took.
    bool otherwise = false;

    // The host that an input's call goes to. Without named limits, a Retry-After pauses that host.
    std::function<std::string(const Value&)> host_of{};
    // What an input counts for against `options.rate`, if not for 1.
    std::function<double(const Value&)> cost_of{};
    // What an output counts for against byte bounds, in place of byte_size_of().
    std::function<std::size_t(const Value&)> size_of{};
    // A call may use its input up, so a copy is kept for retries.
    bool copies_input = false;
    // Each step gives or takes one item, and needs nothing of its Call but that item, fail() and the stop
    // token. So the engine may carry an item through a whole chain of such stages in one go.
    bool is_plain = false;

    WorkFactory make_work{};
    // For a source: call StageWork::settled().
    bool wants_settled = false;
    // For a source: what has settled is gone from its input for good, and its records come with their keys.
    // So an item settles only once its outputs and its failures would survive a crash.
    bool acknowledges = false;
    // For a source: it ends after this many items.
    std::size_t most_items = no_bound;
    std::shared_ptr<detail::Port> port{};

    // Its outputs are the run's items, in place of those of the sources above it.
    bool begins_items = false;
    // It serves the stage of this name, and has no row of its own in the report.
    std::string part_of{};
    // A source of tracked items, each of which goes where its Reentry says.
    bool reenters = false;
};

// A pipeline as plain data. The typed builder and the YAML loader both make one, and Run runs it.
struct Plan {
    std::string name{};
    std::vector<StagePlan> stages{};
    RunOptions options{};
    // A blocking sink of Failure items, which is used unless `options.on_failure` is set.
    WorkFactory make_failure_work{};
    // Otherwise a run in which every item failed, and nothing reached a sink, has itself failed.
    bool may_achieve_nothing = false;
    // The failure work also keeps the run's state, so nothing can take its place.
    bool keeps_state = false;
    // The run takes one in so many of its sources' items.
    std::size_t shards = 1;
};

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
