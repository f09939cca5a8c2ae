#include "flow_graph.hpp"

#include <weirline/detail/container.hpp>

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace weirline::engine {
namespace {

struct Signal {};
template <class Policy>
using StageNode = tbb::flow::multifunction_node<Signal, std::tuple<Signal, Signal>, Policy>;
using Port = std::tuple_element_t<0, StageNode<tbb::flow::queueing>::output_ports_type>;

constexpr std::size_t most_idle_arenas = 8;

struct NodeHandle {
    std::unique_ptr<tbb::flow::graph_node> node;
    tbb::flow::receiver<Signal>* input;
    Port* ready;
    Port* room;
};

template <class Policy>
NodeHandle make_node(tbb::flow::graph& graph, const std::function<void(std::size_t)>& body,
                     std::size_t index) {
    auto node = std::make_unique<StageNode<Policy>>(
        graph, tbb::flow::unlimited,
        [body, index](const Signal&, typename StageNode<Policy>::output_ports_type&) noexcept {
            body(index);
        });
    StageNode<Policy>& made = *node;
    return {std::move(node), &made, &tbb::flow::output_port<0>(made), &tbb::flow::output_port<1>(made)};
}

}  // namespace

struct Arenas::Arena {
    // One place is kept for the driver, so a run needs no TBB worker at all, and is never starved.
    Arena(std::size_t size, Priority rank)
        : threads(size),
          priority(rank),
          arena(static_cast<int>(size), 1,
                rank == Priority::interactive ? tbb::task_arena::priority::high
                                              : tbb::task_arena::priority::normal) {}

    const std::size_t threads;
    const Priority priority;
    tbb::task_arena arena;
};

Arenas::Arenas() = default;
Arenas::~Arenas() = default;

std::size_t Arenas::threads_allowed() {
    return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
}

std::size_t Arenas::available_threads() {
    return std::min({static_cast<std::size_t>(tbb::info::default_concurrency()), threads_allowed(),
                     detail::container_limits().cores});
}

struct FlowGraph::Parts {
    explicit Parts(Arenas& all) : arenas(all) {}

    Arenas& arenas;
    std::list<Arenas::Arena> borrowed;  // Just one.
    // Isolated, so that an exception or a cancellation in the host's own TBB work cannot drop signals.
    // Without concurrent_wait, each wait would end by resetting the context, while other threads signal.
    // Without fp_settings, the first signal would set that trait while the driver reads the others.
    tbb::task_group_context context{
        tbb::task_group_context::isolated,
        tbb::task_group_context::fp_settings | tbb::task_group_context::concurrent_wait};
    std::unique_ptr<tbb::flow::graph> graph;
    std::vector<NodeHandle> nodes;
};

FlowGraph::FlowGraph(Arenas& arenas, std::size_t threads, Priority priority, const std::vector<Node>& nodes,
                     const std::function<void(std::size_t)>& body)
    : parts_(std::make_unique<Parts>(arenas)) {
    {
        const std::lock_guard lock(arenas.mutex_);
        const auto found = std::ranges::find_if(arenas.idle_, [&](const Arenas::Arena& one) {
            return one.threads == threads && one.priority == priority;
        });
        if (found != arenas.idle_.end()) parts_->borrowed.splice(parts_->borrowed.end(), arenas.idle_, found);
    }
    if (parts_->borrowed.empty()) parts_->borrowed.emplace_back(threads, priority);
    // A graph belongs to the arena that it is made in.
    parts_->borrowed.front().arena.execute(
        [this] { parts_->graph = std::make_unique<tbb::flow::graph>(parts_->context); });
    for (const Node& node : nodes) {
        const auto make =
            node.is_blocking ? make_node<tbb::flow::queueing_lightweight> : make_node<tbb::flow::queueing>;
        const NodeHandle& made = parts_->nodes.emplace_back(make(*parts_->graph, body, parts_->nodes.size()));
        for (const std::size_t producer : node.producers) {
            tbb::flow::make_edge(*parts_->nodes[producer].ready, *made.input);
            tbb::flow::make_edge(*made.room, *parts_->nodes[producer].input);
        }
    }
}

FlowGraph::~FlowGraph() {
    wait();
    parts_->nodes.clear();
    parts_->graph.reset();
    Arenas& arenas = parts_->arenas;
    const std::lock_guard lock(arenas.mutex_);
    arenas.idle_.splice(arenas.idle_.begin(), parts_->borrowed);
    if (arenas.idle_.size() > most_idle_arenas) arenas.idle_.pop_back();
}

void FlowGraph::signal(std::size_t from, std::size_t to) {
    const NodeHandle& sender = parts_->nodes[from];
    if (from == to) {
        sender.input->try_put({});
    } else {
        (from < to ? sender.ready : sender.room)->try_put({});
    }
}

void FlowGraph::signal_later(std::size_t to, void (*before)()) {
    reserve_wait();
    parts_->borrowed.front().arena.enqueue([this, to, before] {
        before();
        signal(to, to);
        release_wait();
    });
}

void FlowGraph::reserve_wait() { parts_->graph->reserve_wait(); }
void FlowGraph::release_wait() { parts_->graph->release_wait(); }
void FlowGraph::wait() { parts_->graph->wait_for_all(); }
void FlowGraph::run_isolated(const std::function<void()>& work) { tbb::this_task_arena::isolate(work); }

}  // namespace weirline::engine
