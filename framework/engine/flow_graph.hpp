#pragma once

#include "stage.hpp"

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace weirline::engine {

// The oneTBB side of a run. Each CPU or asynchronous stage is a node, and each edge between two of
// them is a pair of flow-graph edges: "items are ready" runs down and "there is room" runs up. The
// messages carry nothing, because the stock nodes can neither bound bytes nor move an item.
class FlowGraph {
public:
    FlowGraph(std::span<const std::unique_ptr<Stage>> stages, std::size_t threads, Priority priority,
              const std::function<void(Stage&)>& serve);
    ~FlowGraph();

    // Has each of `stages` served. `from` is the stage that this thread of the graph works for, if any.
    void signal(std::span<Stage* const> stages, const Stage* from);
    // Lends the calling thread to the graph until no node has anything to do.
    void work_until_idle();
    // On the calling thread, inside the arena.
    void run_here(const std::function<void()>& work);
    // Keeps a body that waits for TBB work of its own from picking up other stages meanwhile.
    static void run_isolated(const std::function<void()>& work);

    static std::size_t available_threads();

private:
    struct Nodes;
    std::unique_ptr<Nodes> nodes_;
};

}  // namespace weirline::engine
