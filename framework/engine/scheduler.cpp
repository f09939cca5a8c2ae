#include "scheduler.hpp"

#include <algorithm>
#include <system_error>

namespace weirline::engine {
namespace {

// A TBB thread runs its newest task first, so a busy chain of stages could starve an older signal.
// Once one has waited this long, no stage gets another turn or signal until it has been served.
constexpr Duration signal_patience = std::chrono::milliseconds(1);
// A turn that is met by two looks in a row is stuck in a slow step.
constexpr Duration watch_interval = std::chrono::milliseconds(2);
// TBB moves a thread to a run of higher priority only between two tasks.
constexpr Duration longest_task = std::chrono::milliseconds(1);

// Waking a TBB worker costs more CPU than this much work, since it spins before it sleeps again.
constexpr Duration longest_alone = std::chrono::microseconds(400);

// The lock is held for about a microsecond, which is far less than going to sleep costs.
void acquire(std::unique_lock<std::mutex>& lock) {
    constexpr int tries = 64;
    constexpr int pauses_between = 8;
    for (int attempt = 0; attempt < tries; ++attempt) {
        if (lock.try_lock()) return;
        for (int pause = 0; pause < pauses_between; ++pause) {
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            asm volatile("yield");
#endif
        }
    }
    lock.lock();
}

}  // namespace

Scheduler::Scheduler(Plan plan, std::size_t cores)
    : flow_(std::move(plan), cores, *this),
      precedence_(flow_.stages()),
      graph_(flow_.stages(), cores, precedence_.highest(), [this](Stage& stage) { serve(stage); }),
      pool_([this](Stage& stage) { serve(stage); }) {}

Scheduler::~Scheduler() { shut_down(); }

void Scheduler::start_threads() {
    // With one thread in hand, a run can always wind down when the system refuses a second.
    pool_.grow_to(1);
    update([](Dataflow& flow) { flow.begin(); });
    timekeeper_ = std::thread([this] { keep_time(); });
}

void Scheduler::run_stages() {
    update([this](Dataflow&) {
        started_ = driver_sleeps_ = true;
        driver_ = std::this_thread::get_id();
    });
    // Sleeping here, and not inside TBB, is what makes a waiting run cheap.
    for (bool finished = false; !finished;) {
        driver_bell_.wait();
        std::unique_lock lock(mutex_);
        driver_sleeps_ = false;
        driver_woke_ = recent_;
        Stage* const first = std::exchange(for_driver_, nullptr);
        lock.unlock();
        if (first != nullptr) graph_.run_here([&] { serve(*first); });
        graph_.work_until_idle();
        lock.lock();
        finished = flow_.finished();
        driver_sleeps_ = !finished;
    }
    graph_.work_until_idle();
    pool_.join();
}

void Scheduler::await_receipts() {
    while (awaits_receipts()) driver_bell_.wait();
    // Another thread may still be telling a stage of the last items.
    while (running_errands_ > 0) std::this_thread::yield();
}

void Scheduler::shut_down() {
    gate_->close();
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    timekeeper_bell_.ring();
    if (timekeeper_.joinable()) timekeeper_.join();
    pool_.join();
}

std::pair<Report, observe::Readings> Scheduler::measure() {
    const std::lock_guard lock(mutex_);
    note_time(std::chrono::steady_clock::now());
    return {flow_.report(), flow_.readings()};
}

void Scheduler::serve(Stage& stage) {
    const bool blocking = stage.is_blocking();
    std::unique_lock lock(mutex_, std::defer_lock);
    acquire(lock);
    stage.signalled = false;
    Slot* slot = blocking ? nullptr : precedence_.interactive_turn(flow_);
    if (slot == nullptr) slot = flow_.begin_turn(stage);
    for (TimePoint began = TimePoint::max(); slot != nullptr;) {
        if (!blocking && recent_ - driver_woke_ < longest_alone) flow_.mark_if_brief(*slot);
        if (!blocking) precedence_.note_turn(slot->stage);
        if (Relay* const relay = slot->stage.relay.get(); relay != nullptr && relay->holds_all) {
            release(lock, &stage);
            FlowGraph::run_isolated([relay] { relay->run(); });
            acquire(lock);
            note_time(relay->ended);
            slot = &flow_.end_relay(*relay);
        }
        release(lock, blocking ? nullptr : &slot->stage);
        if (blocking) {
            slot->turn->run();
        } else {
            FlowGraph::run_isolated([slot] { slot->turn->run(); });
        }
        acquire(lock);
        note_time(slot->outcome.ended);
        flow_.end_turn(*slot);
        flow_.advance();
        began = std::min(began, slot->outcome.ended - slot->outcome.took);
        // All runs share TBB's workers, whereas the driver is this run's own.
        if (!blocking && recent_ - longest_task >= began && std::this_thread::get_id() != driver_) break;
        slot = blocking ? flow_.begin_turn(stage) : next_turn_on_graph(slot->stage);
    }
    if (blocking) --blocking_work_;
    release(lock, blocking ? nullptr : &stage);
}

// A thread goes downstream with the items that are warm in its cache. What else there is to do is signalled
// along the graph's edges, for other threads to take.
Slot* Scheduler::next_turn_on_graph(const Stage& last) {
    if (Slot* slot = precedence_.interactive_turn(flow_)) return slot;
    if (has_overdue_signal()) return nullptr;
    const auto& stages = flow_.stages();
    for (std::size_t ahead = 1; ahead <= stages.size(); ++ahead) {
        const std::size_t index = last.index + ahead;
        Stage& next = *stages[index < stages.size() ? index : index - stages.size()];
        if (next.is_blocking() || !next.has_work() || (next.relay && next.relay->awaits_empty_edges()) ||
            flow_.leave_to_running_turn(next))
            continue;
        if (Slot* slot = flow_.begin_turn(next)) return slot;
    }
    return nullptr;
}

// Every change of state ends here, and every stage is looked at again, so no wake-up can be missed.
void Scheduler::release(std::unique_lock<std::mutex>& lock, const Stage* from) {
    std::vector<Stage*> on_graph;
    std::vector<Stage*> on_pool;
    if (started_) {
        flow_.advance();
        resolve_idleness();
        const bool hold_back = has_overdue_signal();
        for (const auto& stage : flow_.stages()) {
            if (stage->signalled || (hold_back && !stage->is_blocking()) || !stage->has_work()) continue;
            if (spares_a_wake_up(*stage)) continue;
            stage->signalled = true;
            stage->signalled_at = recent_;
            (stage->is_blocking() ? on_pool : on_graph).push_back(stage.get());
        }
    }
    const std::size_t threads_needed = blocking_work_ += on_pool.size();
    const bool needs_driver = flow_.finished() || (from == nullptr && !on_graph.empty());
    if (from == nullptr && !on_graph.empty() && std::exchange(driver_sleeps_, false)) {
        for_driver_ = on_graph.back();
        on_graph.pop_back();
    }
    const bool needs_timekeeper = timekeeper_oversleeps();
    std::optional<Errands> errands;
    if (flow_.has_errands()) {
        errands = flow_.take_errands();
        ++running_errands_;
        // One thread at a time tells of them, so that items are heard of in the order in which they settled.
        if (!errands->settled.empty() && std::exchange(is_telling_, true)) {
            std::ranges::move(errands->settled, std::back_inserter(untold_));
            errands->settled.clear();
        }
    }
    lock.unlock();

    for (Stage* stage : on_pool) submit_blocking(*stage, threads_needed);
    if (!on_graph.empty()) graph_.signal(on_graph, from);
    if (needs_timekeeper) timekeeper_bell_.ring();
    if (errands) {
        run(std::move(*errands));
        --running_errands_;
    }
    if (needs_driver) driver_bell_.ring();
}

// Whether a thread that is awake will soon come by, or the work is better left to gather.
bool Scheduler::spares_a_wake_up(const Stage& stage) {
    if (stage.is_blocking())
        return recent_ - stage.signalled_at < watch_interval && flow_.lets_work_gather(stage);
    return flow_.leave_to_running_turn(stage) || (for_driver_ != nullptr && stage.brief);
}

bool Scheduler::has_overdue_signal() const {
    return std::ranges::any_of(flow_.stages(), [this](const auto& stage) {
        return stage->signalled && !stage->is_blocking() && recent_ - stage->signalled_at > signal_patience;
    });
}

bool Scheduler::is_idle() const {
    return flow_.running() == 0 && !flow_.finished() &&
           std::ranges::none_of(flow_.stages(), [](const auto& stage) { return stage->has_work(); });
}

void Scheduler::resolve_idleness() {
    while (is_idle()) {
        if (flow_.expects_progress()) {
            if (!flow_.timers().manual() || flow_.timers().armed() == 0) return;
            flow_.skip_to_next_timer();
        } else if (!flow_.lend_memory()) {
            if (flow_.waits_for_another_run()) return;
            // Cancelling gives every slot a last turn, so a second stall would be a bug in the engine.
            if (flow_.is_cancelled()) std::terminate();
            flow_.fail({"stall", flow_.describe_stall(), Severity::fatal});
        }
        flow_.advance();
    }
}

bool Scheduler::timekeeper_oversleeps() {
    const Timers& timers = flow_.timers();
    // A manual clock tells nobody that it was advanced, and an idle run moves it by itself.
    const bool watches_clock = timers.manual() && timers.armed() > 0 && flow_.running() > 0;
    if ((flow_.needs_watching() || watches_clock) && next_watch_ == TimePoint::max())
        next_watch_ = recent_ + watch_interval;
    const TimePoint due = timers.manual() ? next_watch_ : std::min(next_watch_, timers.next_due());
    if (due >= timekeeper_wakes_) return false;
    timekeeper_wakes_ = due;
    return true;
}

void Scheduler::keep_time() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
        timekeeper_wakes_ = TimePoint::max();
        timekeeper_oversleeps();
        const TimePoint until = timekeeper_wakes_;
        lock.unlock();
        timekeeper_bell_.wait(until);
        lock.lock();
        if (closing_) return;
        timekeeper_wakes_ = TimePoint::min();
        note_time(std::chrono::steady_clock::now());
        if (recent_ >= next_watch_) {
            next_watch_ = flow_.rescue_slow_turns() ? recent_ + watch_interval : TimePoint::max();
        }
        flow_.timers().fire_due();
        release(lock, nullptr);
        lock.lock();
    }
}

void Scheduler::submit_blocking(Stage& stage, std::size_t threads_needed) {
    pool_.submit(stage);
    try {
        pool_.grow_to(threads_needed);
    } catch (const std::system_error& refusal) {
        const std::string message =
            std::string("cannot start a thread (") + refusal.what() + "); lower its concurrency";
        update([&](Dataflow& flow) { flow.fail(blame(stage, {"threads", message, Severity::fatal})); });
    }
}

void Scheduler::run(Errands errands) {
    for (std::stop_source& token : errands.tokens) token.request_stop();
    errands.discarded.clear();
    while (!errands.settled.empty()) {
        for (const Settled& settled : errands.settled) {
            if (settled.tracked) {
                settled.tracked->settle(settled.settlement.outcome == ItemOutcome::failed, settled.complete);
            } else {
                flow_.stages()[settled.source]->work->settled(settled.settlement);
            }
        }
        errands.settled.clear();
        const std::lock_guard lock(mutex_);
        errands.settled.swap(untold_);
        is_telling_ = !errands.settled.empty();
    }
}

Waker Scheduler::make_waker(Slot& slot) {
    const std::lock_guard lock(mutex_);
    ++slot.wakers;
    return Waker([this, gate = gate_, &slot, call = slot.call_number] {
        gate->pass([&] {
            update([&](Dataflow& flow) {
                if (slot.call_number != call) return;
                --slot.wakers;
                flow.wake(slot);
            });
        });
    });
}

bool Scheduler::hold(Slot& slot, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    return flow_.hold(slot, bytes);
}

bool Scheduler::hold_if_plentiful(Slot& slot, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    return flow_.has_plenty_for(bytes) && flow_.hold(slot, bytes);
}

Receipt Scheduler::make_receipt(Slot& slot, Lineage* lineage) {
    const std::lock_guard lock(mutex_);
    flow_.hold_receipt(lineage);
    return Receipt([this, gate = gate_, &stage = slot.stage, lineage](bool confirmed) {
        gate->pass([&] { update([&](Dataflow& flow) { flow.settle_receipt(stage, lineage, confirmed); }); });
    });
}

}  // namespace weirline::engine
