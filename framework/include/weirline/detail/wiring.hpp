#pragma once

// What the builder, the loader and the state tell the engine of a plan.

#include <weirline/work.hpp>

#include <memory>
#include <string>

namespace weirline::detail {

class Port;

struct StageWiring {
    // A call may use its input up, so a copy is kept for retries.
    bool copies_input = false;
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
};

}  // namespace weirline::detail
