#pragma once

// What the builder, the loader and the state tell the engine of a plan.

#include <weirline/work.hpp>

#include <memory>
#include <string>
#include <typeinfo>

namespace weirline {
struct Plan;
}

namespace weirline::detail {

class Port;

struct StageWiring {
    // A call may use its input up, so a copy is kept for retries.
    bool copies_input = false;
    // A call goes on after its timeout, until its Waker fires. So it keeps its place under the cap and the
    // limits.
    bool outlives_timeout = false;
    bool heeds_stop = false;  // Such a call has a stop token, and so should end soon.
    // Its output is made of several inputs, and stands for no one of them.
    bool joins_items = false;
    bool answers_requests = false;
    // For a typed stage: the type of its outputs, and whether byte_size_of() sees all that those hold.
    const std::type_info* output_type = nullptr;
    bool has_known_size = true;
    // What the loader knows of a stage that it has added to a typed graph.
    std::shared_ptr<const void> declaration{};
    // The worker applies `options.timeout` itself, to each part of an input.
    bool times_itself = false;
    // A source ends after this many items. A stage that makes several calls for one input, such as for its
    // pages, makes no further call once that input has given this many.
    std::size_t most_items = no_bound;
    std::shared_ptr<Port> port{};

    // Its outputs are the run's items, in place of those of the sources above it.
    bool begins_items = false;
    // It serves the stage of this name, and has no row of its own in the report.
    std::string part_of{};
    // A source of tracked items, each of which goes where its Reentry says.
    bool reenters = false;
    // For a plan's first source: it starts once the other sources have ended, and nothing of theirs is under
    // way.
    bool follows_items = false;
    bool is_hidden = false;  // It has no row in the report, and is part of no other stage.
    // For a sink: publishing may wait or fail, so it goes before that of the sinks which only rename a file.
    bool publishes_first = false;
};

struct PlanWiring {
    // A blocking sink of Failure items, which is used unless `options.on_failure` is set.
    WorkFactory make_failure_work{};
    // Otherwise a run in which every item failed, and nothing reached a sink, has itself failed.
    bool may_achieve_nothing = false;
    // The failure work also keeps the run's state, so nothing can take its place.
    bool keeps_state = false;
    // Nobody reads the report of a run that has come to its end, so that has only the counts.
    bool reports_only_trouble = false;
    // The run takes one in so many of its sources' items.
    std::size_t shards = 1;
    // For a typed graph with a state: gives the plan that is run.
    std::function<Plan(Plan)> compile{};
};

}  // namespace weirline::detail
