#include "flow_graph.hpp"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace weirline::engine {
namespace {

struct Signal {};
using Node = tbb::flow::multifunction_node<Signal, std::tuple<Signal, Signal>>;
constexpr std::size_t ready_port = 0;
constexpr std::size_t room_port = 1;

std::size_t threads_allowed() {
    return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
}

}  // namespace

struct FlowGraph::Nodes {
    // One place is kept for the driving thread, so a run needs no TBB worker at all, and is never starved.
    Nodes(std::size_t threads, Priority priority)
        : arena(static_cast<int>(std::min(threads, threads_allowed())), 1,
                priority == Priority::interactive ? tbb::task_arena::priority::high
                                                  : tbb::task_arena::priority::normal) {}

    tbb::task_arena arena;
    // Isolated, so that an exception or a cancellation in the host's own TBB work cannot drop signals.
    // Without concurrent_wait, each wait would end by resetting the context, while other threads signal.
    // Without fp_settings, the first signal would set that trait while the driver reads the others.
    tbb::task_group_context context{
        tbb::task_group_context::isolated,
        tbb::task_group_context::fp_settings | tbb::task_group_context::concurrent_wait};
    std::unique_ptr<tbb::flow::graph> graph;
    std::vector<std::unique_ptr<Node>> of_stage;  // Null for a blocking stage.
};

FlowGraph::FlowGraph(std::span<const std::unique_ptr<Stage>> stages, std::size_t threads, Priority priority,
                     const std::function<void(Stage&)>& serve)
    : nodes_(std::make_unique<Nodes>(threads, priority)) {
    // A graph belongs to the arena that it is made in.
    nodes_->arena.execute([this] { nodes_->graph = std::make_unique<tbb::flow::graph>(nodes_->context); });
    for (const auto& stage : stages) {
        auto& node = nodes_->of_stage.emplace_back();
        if (stage->is_blocking()) continue;
        node = std::make_unique<Node>(
            *nodes_->graph, tbb::flow::unlimited,
            [serve, &stage = *stage](Signal, Node::output_ports_type&) { serve(stage); });
        for (const Stage* producer : stage->producers) {
            if (const auto& upstream = nodes_->of_stage[producer->index]) {
                tbb::flow::make_edge(tbb::flow::output_port<ready_port>(*upstream), *node);
                tbb::flow::make_edge(tbb::flow::output_port<room_port>(*node), *upstream);
            }
        }
    }
}

FlowGraph::~FlowGraph() { work_until_idle(); }

void FlowGraph::signal(std::span<Stage* const> stages, const Stage* from) {
    bool upstream = false;
    bool downstream = false;
    for (const Stage* stage : stages) {
        if (from != nullptr && std::ranges::count(from->producers, stage) > 0) {
            upstream = true;
        } else if (from != nullptr && std::ranges::count(from->consumers, stage) > 0) {
            downstream = true;
        } else {
            nodes_->of_stage[stage->index]->try_put({});
        }
    }
    if (upstream) tbb::flow::output_port<room_port>(*nodes_->of_stage[from->index]).try_put({});
    // Last, because a thread runs its newest task first, and so carries on with warm data.
    if (downstream) tbb::flow::output_port<ready_port>(*nodes_->of_stage[from->index]).try_put({});
}

void FlowGraph::run_here(const std::function<void()>& work) { nodes_->arena.execute(work); }

void FlowGraph::work_until_idle() { nodes_->graph->wait_for_all(); }

void FlowGraph::run_isolated(const std::function<void()>& work) { tbb::this_task_arena::isolate(work); }

std::size_t FlowGraph::available_threads() {
    return std::min({static_cast<std::size_t>(tbb::info::default_concurrency()), threads_allowed(),
                     detail::container_limits().cores});
}

}  // namespace weirline::engine
