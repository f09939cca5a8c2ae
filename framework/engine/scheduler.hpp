#pragma once

#include "blocking_pool.hpp"
#include "dataflow.hpp"
#include "doorbell.hpp"
#include "flow_graph.hpp"
#include "limits/gate.hpp"
#include "precedence.hpp"

#include <mutex>
#include <thread>

namespace weirline::engine {

// Gives a Dataflow its lock and its threads: TBB's, the blocking pool's, and one for timers.
// The lock is never held across the user's code or a call into TBB.
class Scheduler final : private CallServices {
public:
    Scheduler(Plan plan, std::size_t cores);
    ~Scheduler();

    // Fixed parts only: the plan, the notes and the work.
    const std::vector<std::unique_ptr<Stage>>& stages() const { return flow_.stages(); }
    std::stop_token cancellation() const override { return flow_.cancellation(); }

    // The driving thread calls these in this order.
    void start_threads();
    void run_stages();
    void await_receipts();
    void shut_down();

    // Applies `change` to the dataflow and sets going whatever that unblocks. Any thread may call.
    template <class Change>
    void update(Change change) {
        gate_->pass([&] {
            std::unique_lock lock(mutex_);
            note_time(std::chrono::steady_clock::now());
            change(flow_);
            release(lock, nullptr);
        });
    }

    template <class Look>
    auto inspect(Look look) const {
        const std::lock_guard lock(mutex_);
        return look(flow_);
    }

    // Both as of now.
    std::pair<Report, observe::Readings> measure();

private:
    Waker make_waker(Slot& slot) override;
    Receipt make_receipt(Slot& slot, Lineage* lineage) override;
    TimePoint now() const override { return flow_.timers().now(); }
    bool hold(Slot& slot, std::size_t bytes) override;
    bool hold_if_plentiful(Slot& slot, std::size_t bytes) override;
    void await_settling(Stage& source, bool awaits) override {
        update([&](Dataflow& flow) { flow.await_settling(source, awaits); });
    }
    bool awaits_receipts() override {
        return inspect([](const Dataflow& flow) { return flow.awaits_receipts(); });
    }
    void ring() override { timekeeper_bell_.ring(); }

    void note_time(TimePoint time) {
        recent_ = std::max(recent_, time);
        flow_.note_time(recent_);
    }
    void serve(Stage& stage);
    Slot* next_turn_on_graph(const Stage& last);
    void keep_time();
    void release(std::unique_lock<std::mutex>& lock, const Stage* from);
    bool spares_a_wake_up(const Stage& stage);
    bool has_overdue_signal() const;
    bool is_idle() const;
    void resolve_idleness();
    bool timekeeper_oversleeps();
    void submit_blocking(Stage& stage, std::size_t threads_needed);
    void run(Errands errands);

    mutable std::mutex mutex_;
    Doorbell timekeeper_bell_;  // Other runs ring it for as long as `flow_` stands in a line.
    Dataflow flow_;
    Precedence precedence_;
    std::shared_ptr<limits::Gate> gate_ = std::make_shared<limits::Gate>();
    std::thread::id driver_;
    Doorbell driver_bell_;

    TimePoint recent_;               // The latest reading of the real clock, to save taking another.
    std::size_t blocking_work_ = 0;  // Blocking turns that run or have been signalled.
    bool started_ = false;
    bool driver_sleeps_ = false;
    TimePoint driver_woke_;
    Stage* for_driver_ = nullptr;  // Signalled past the graph, so that no worker wakes for it.
    bool closing_ = false;
    bool is_telling_ = false;
    std::vector<Settled> untold_;  // Left to the thread that is telling.
    TimePoint next_watch_ = TimePoint::max();
    TimePoint timekeeper_wakes_ = TimePoint::min();

    FlowGraph graph_;
    BlockingPool pool_;
    std::thread timekeeper_;
    std::atomic<std::size_t> running_errands_{0};
};

}  // namespace weirline::engine
