#pragma once

#include <weirline/detail/wiring.hpp>
#include <weirline/options.hpp>
#include <weirline/work.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace weirline {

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

    // If not empty, the name of a stage above. This one's inputs are then Gathered: one for each input of
    // that stage, once everything that was made from it has arrived here, been dropped or failed.
    std::string gathers{};

    // The host that an input's call goes to. Without named limits, a Retry-After pauses that host.
    std::function<std::string(const Value&)> host_of{};
    // What an input counts for against `options.rate`, if not for 1.
    std::function<double(const Value&)> cost_of{};
    // What an output counts for against byte bounds, in place of byte_size_of().
    std::function<std::size_t(const Value&)> size_of{};

    // Calls pass the limits by, as a look into a cache should, but for those after Call::charge_next_call().
    bool starts_outside_limits = false;

    WorkFactory make_work{};
    // For a source: call StageWork::settled().
    bool wants_settled = false;
    // For a source: what has settled is gone from its input for good, and its records come with their keys.
    // So an item settles only once its outputs and its failures would survive a crash.
    bool acknowledges = false;
    // For a source that reads ahead in an input which cannot be read again. When the run stops, so does its
    // token, but it gets further steps to give what it holds, until it returns Step::done.
    bool drains = false;

    detail::StageWiring wiring{};
};

// A stage's cap, defaults applied. For an automatic one, the most that it may reach.
std::size_t concurrency_of(const StagePlan& stage, std::size_t core_count);

// A pipeline as plain data. The typed builder and the YAML loader both make one.
struct Plan {
    std::string name{};
    std::vector<StagePlan> stages{};
    RunOptions options{};

    detail::PlanWiring wiring{};
};

}  // namespace weirline
