#pragma once

#include <weirline/limit.hpp>

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace weirline::engine {

// A runtime's oneTBB arenas. A run borrows one, so that its driver always has a place there, and the workers
// move between them by priority.
class Arenas {
public:
    Arenas();
    ~Arenas();

    // What the process's cores, its container and its oneTBB settings allow.
    static std::size_t available_threads();
    static std::size_t threads_allowed();

private:
    friend class FlowGraph;
    struct Arena;

    std::mutex mutex_;
    std::list<Arena> idle_;
};

// The oneTBB side of a run. Each stage is a node, and each edge between two stages is a pair of flow-graph
// edges: "items are ready" runs down and "there is room" runs up. The messages carry nothing, because the
// stock nodes can neither bound bytes nor move an item.
class FlowGraph {
public:
    struct Node {
        std::vector<std::size_t> producers{};
        // It only passes its work to a thread of its own, so its body runs at once, in the sender.
        bool is_blocking = false;
    };

    FlowGraph(Arenas& arenas, std::size_t threads, Priority priority, const std::vector<Node>& nodes,
              const std::function<void(std::size_t)>& body);
    ~FlowGraph();

    // Along the edge between two neighbours, or from a node to itself. A thread of the graph takes its latest
    // signal first, and so goes on with the items that are warm in its cache.
    void signal(std::size_t from, std::size_t to);
    // Behind all the signals that are waiting. `before` runs first, on the thread that takes it.
    void signal_later(std::size_t to, void (*before)());
    // Between these two, wait() does not return.
    void reserve_wait();
    void release_wait();
    // Lends the calling thread to the graph until no node has anything to do.
    void wait();
    // Keeps a body that waits for TBB work of its own from picking up other nodes meanwhile.
    static void run_isolated(const std::function<void()>& work);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weirline::engine
