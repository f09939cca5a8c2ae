#include "dispatcher.hpp"

#include <weirline/wake_together.hpp>

#include <ranges>
#include <system_error>

namespace weirline::engine {
namespace {

using Clock = std::chrono::steady_clock;

// A woken TBB worker spins for about this long before it sleeps again.
constexpr Duration longest_burst = std::chrono::microseconds(400);
// A thread takes its latest wake-up first, so a busy chain of stages could starve an older one. After this
// long its wake-ups go to the back of the line.
constexpr Duration time_slice = std::chrono::milliseconds(1);
constexpr Duration watch_interval = std::chrono::milliseconds(2);

struct Slice {
    TimePoint began;
    std::size_t visits = 0;
};
thread_local Slice slice;

void start_slice() { slice = {Clock::now()}; }

}  // namespace

// A CPU stage that this thread is serving. Runs may be nested.
struct Dispatcher::Visit {
    static inline thread_local Visit* innermost = nullptr;

    const Dispatcher* dispatcher;
    bool is_on_graph;
    bool is_prompt;
    bool is_past_slice;
    bool is_in_turn = false;
};

Dispatcher::Dispatcher(const Stages& stages, std::size_t cores, Threads& threads, Client& client)
    : stages_(stages),
      cores_(cores),
      threads_(threads),
      client_(client),
      nodes_(stages.size()),
      watchdog_(threads.timers, [this] { look(); }) {
    bool has_bulk = false;
    for (const auto& stage : stages) {
        Node& node = nodes_[stage->index];
        node.is_blocking = stage->is_blocking();
        if (node.is_blocking) continue;
        priority_ = std::max(priority_, stage->plan.options.priority);
        // An inlet or an outlet only hands items over, and may be on an interactive item's way.
        node.is_prompt = stage->plan.options.priority == Priority::interactive || stage->plan.wiring.port;
        has_bulk = has_bulk || !node.is_prompt;
    }
    for (Node& node : nodes_)
        node.is_prompt = node.is_prompt && has_bulk && priority_ == Priority::interactive;
}

bool Dispatcher::is_idle() const {
    return activities_ == 0 &&
           std::ranges::all_of(nodes_, [](const Node& node) { return node.state == State::asleep; }) &&
           activities_ == 0;
}

void Dispatcher::end_activity() {
    while (--activities_ == 0 && client_.on_idle()) {
    }
}

void Dispatcher::send(std::span<const Wake> wakes) {
    for (const Wake& wake : wakes | std::views::reverse) send(wake);
}

void Dispatcher::send(const Wake& wake) {
    Node& node = nodes_[wake.to];
    const bool may_wait = wake.may_wait || (detail::more_wakes_follow && wake.to == wake.from);
    for (State state = node.state;; state = node.state) {
        if (state == State::asleep) {
            if (!node.state.compare_exchange_strong(state, State::being_woken)) continue;
            take_activity();
            if (node.is_prompt) ++prompt_waiting_;
            node.state = may_wait ? State::dozing : State::woken;
            return may_wait ? watch() : deliver(wake);
        }
        if (state != State::dozing || may_wait) return;
        if (node.state.compare_exchange_strong(state, State::woken)) return deliver(wake);
    }
}

void Dispatcher::deliver(const Wake& wake) {
    const Node& node = nodes_[wake.to];
    const Visit* const here =
        Visit::innermost != nullptr && Visit::innermost->dispatcher == this ? Visit::innermost : nullptr;
    const bool gives_way =
        here != nullptr && !node.is_blocking &&
        (here->is_past_slice || (!here->is_prompt && !node.is_prompt && prompt_waiting_ > 0));
    if (here != nullptr && here->is_on_graph)
        return gives_way ? graph_->signal_later(wake.to, start_slice) : graph_->signal(wake.from, wake.to);
    if (node.is_blocking) return submit(wake.to);

    std::unique_lock lock(mutex_);
    if (is_on_graph_) {
        has_outside_signal_ = true;
        graph_->reserve_wait();
        lock.unlock();
        graph_->signal(wake.from, wake.to);
        return graph_->release_wait();
    }
    const bool goes_first = here != nullptr && !gives_way;
    goes_first ? queue_.insert(0, {wake.to}) : queue_.push_back({wake.to, true});
    if (!std::exchange(has_driver_, true)) return call_driver_();
    if (here == nullptr || here->is_in_turn) share_out_if_due();
}

void Dispatcher::submit(std::size_t stage) {
    State woken = State::woken;
    if (!nodes_[stage].state.compare_exchange_strong(woken, State::submitted)) return;
    has_used_pool_.store(true, std::memory_order_relaxed);
    try {
        threads_.blocking.submit(
            {this, [this, stage] { serve(stage, State::submitted, false, Clock::now()); }});
    } catch (const std::system_error& refusal) {
        // The driver fails the run, and winds the stage down itself.
        const std::lock_guard lock(mutex_);
        thread_refusal_ = refusal.what();
        queue_.push_back({stage});
        if (!std::exchange(has_driver_, true)) call_driver_();
    }
}

// A port signals all its neighbours, so a node may be called that nobody has woken.
void Dispatcher::serve(std::size_t stage, State expected, bool is_on_graph, TimePoint now) {
    Node& node = nodes_[stage];
    if (!node.state.compare_exchange_strong(expected, State::asleep)) return;
    if (node.is_prompt) --prompt_waiting_;
    // Interactive stages get their turns in a row however slow each is, so their share does not depend on
    // speed.
    const bool has_had_its_turns = ++slice.visits >= most_passed_over || !node.is_prompt;
    Visit visit{this, is_on_graph, node.is_prompt, has_had_its_turns && now - slice.began > time_slice};
    Visit* const outer = std::exchange(Visit::innermost, node.is_blocking ? nullptr : &visit);
    client_.serve(stage, now);
    end_activity();
    Visit::innermost = outer;
}

void Dispatcher::run_turn(const std::function<void()>& turn, bool is_slow) {
    Visit* const here = Visit::innermost;
    if (here == nullptr) return turn();
    if (here->is_on_graph) return FlowGraph::run_isolated(turn);
    if (cores_ > 1) {
        const std::lock_guard lock(mutex_);
        is_in_slow_turn_ = is_slow;
        if (!queue_.empty()) share_out_if_due();
    }
    here->is_in_turn = true;
    turn();
    here->is_in_turn = false;
}

// A stage waits for the driver, which is busy.
void Dispatcher::share_out_if_due() {
    if (cores_ > 1) is_in_slow_turn_ ? move_to_graph() : watch();
}

void Dispatcher::move_to_graph() {
    if (!graph_) {
        const std::size_t threads = std::min(cores_, Arenas::threads_allowed());
        if (threads == 1) return;
        std::vector<FlowGraph::Node> nodes;
        for (const auto& stage : stages_) {
            nodes.push_back({.is_blocking = stage->is_blocking()});
            for (const Stage* producer : stage->producers) nodes.back().producers.push_back(producer->index);
        }
        graph_ = std::make_unique<FlowGraph>(
            threads_.arenas, threads, priority_, nodes, [this](std::size_t stage) {
                if (nodes_[stage].state != State::woken) return;
                nodes_[stage].is_blocking ? submit(stage) : serve(stage, State::woken, true, Clock::now());
            });
    }
    is_on_graph_ = true;
    for (std::size_t left = queue_.size(); left > 0; --left) {
        const Queued queued = queue_.take();
        nodes_[queued.stage].is_blocking ? queue_.push_back(queued)
                                         : graph_->signal(queued.stage, queued.stage);
    }
}

bool Dispatcher::drive() {
    std::unique_lock lock(mutex_);
    while (is_on_graph_ || !queue_.empty()) {
        if (is_on_graph_) {
            has_outside_signal_ = false;
            lock.unlock();
            graph_->wait();
            lock.lock();
            is_on_graph_ = has_outside_signal_;
            burst_began_ = TimePoint::max();
            continue;
        }
        const TimePoint now = Clock::now();
        burst_began_ = std::min(burst_began_, now);
        if (cores_ > 1 && queue_.size() > 1 && now - burst_began_ > longest_burst) move_to_graph();
        if (is_on_graph_) continue;

        const Queued next = queue_.take();
        const bool was_refused = nodes_[next.stage].is_blocking;
        const std::string refusal = was_refused ? thread_refusal_ : "";
        is_in_slow_turn_ = false;
        lock.unlock();
        if (next.starts_slice) slice = {now};
        if (was_refused) client_.on_refused_thread(next.stage, refusal);
        serve(next.stage, was_refused ? State::submitted : State::woken, false, now);
        lock.lock();
    }
    burst_began_ = TimePoint::max();
    is_in_slow_turn_ = false;
    has_driver_ = is_finished_;
    return is_finished_;
}

void Dispatcher::finish() {
    const std::lock_guard lock(mutex_);
    is_finished_ = true;
    if (!std::exchange(has_driver_, true)) call_driver_();
}

void Dispatcher::watch() {
    if (!is_watched_ && !is_watched_.exchange(true)) watchdog_.set(Clock::now() + watch_interval);
}

void Dispatcher::look() {
    const Activity looking(*this);
    is_watched_ = false;
    for (std::size_t stage = 0; stage < nodes_.size(); ++stage) {
        if (is_dozing(stage)) notify(stage);
    }
    if (client_.on_watch()) watch();
    const std::lock_guard lock(mutex_);
    if (cores_ == 1 || is_on_graph_ || queue_.empty()) return;
    burst_began_ < Clock::now() - longest_burst ? move_to_graph() : watch();
}

void Dispatcher::shut_down() {
    watchdog_.cancel();
    if (has_used_pool_.exchange(false)) threads_.blocking.await(this);
    graph_.reset();
}

}  // namespace weirline::engine
