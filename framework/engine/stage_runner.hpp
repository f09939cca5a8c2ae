#pragma once

#include "admission_queue.hpp"
#include "call_policy.hpp"
#include "key_order.hpp"
#include "reorder_buffer.hpp"
#include "run_context.hpp"
#include "slot.hpp"
#include "spin_mutex.hpp"
#include "stage_meter.hpp"
#include "turn_sizer.hpp"

namespace weirline::engine {

// One stage's edge and slots, and its cycle: claim inputs under its lock, run a turn without it, and commit
// the outputs under it again. It may take a consumer's lock while it holds its own, and never a producer's.
//
// stage_runner.cpp has the cycle, stage_claim.cpp and stage_commit.cpp its two halves, stage_calls.cpp what
// happens to a call between turns, and stage_status.cpp what the stage says of itself. stage_requests.cpp and
// stage_gather.cpp are for the stages that get requests, and for those that gather.
class StageRunner final : private CallServices {
public:
    // What others need of a call that is paused for memory, the least first.
    enum class Need { none, slot, permit, verdict };

    StageRunner(const Stage& stage, RunContext& run, std::uint64_t seed);

    const Stage& stage() const { return stage_; }

    // Call these under no lock.
    void begin(TimePoint now);
    // Its work is open. A source that follows the others is started a second time, when it may run.
    void start(bool may_run);
    // The body of its node.
    void serve(TimePoint real_now);
    // Says whether the source had yet to end.
    bool stop_source();
    // Acts on the mark below, and on any timer that is due.
    void catch_up();
    // Frees what is stuck in a turn with a slow step. Says whether to look again.
    bool rescue_slow_turns();
    void give_up_calls();
    void drop_cancelled();
    void complete(std::shared_ptr<Group> group);
    void nest_in(const limits::Nesting* nesting) {
        if (policy_) policy_->nest_in(nesting);
    }
    void lend_memory(const Slot* paused);
    void set_concurrency(std::size_t calls);
    void set_buffer(Buffer buffer);
    void cancel_alarm() {
        alarm_.cancel();
        straggler_alarm_.cancel();
    }
    void end_workers();

    // Hold its lock for these. Take several in plan order.
    void lock() const { mutex_.lock(); }
    void unlock() const { mutex_.unlock(); }
    void mark_cancelled() { is_cancelled_ = true; }
    void sample(TimePoint now) {
        if (meter_.is_due(now)) take_sample(now);
    }
    bool is_started() const { return is_started_; }
    bool is_idle() const {
        return occupied_ == 0 && edge_.empty() && (!waiting_ || waiting_->empty()) &&
               (!groups_ || groups_->empty());
    }
    bool is_finished() const { return supply_ == Supply::ended; }
    bool has_missed_wake_up() const;
    BlockedOn blocked_on() const;
    std::string describe_wait() const;
    bool awaits_outside() const;
    // Its calls that may end by themselves, and what else may let it go on.
    std::size_t live_calls() const;
    bool awaits_reader() const;
    TimePoint next_due() const { return timers_.next_due(); }
    bool holds_permit() const;
    bool is_in_line() const { return policy_ && policy_->is_in_line(); }
    bool has_leaked() const;
    bool is_running() const { return std::ranges::count(slots_, Slot::Phase::running, &Slot::phase) > 0; }
    std::pair<const Slot*, Need> neediest_paused() const;
    std::size_t highest_cap() const;
    const StageReport& tally() const { return meter_.tally; }
    TimePoint sampled_until() const { return meter_.sampled_until(); }
    StageReport row() const;
    observe::StageReadings readings() const;

private:
    // Whether a stage may give more. It is dry if it cannot until what is under way has settled.
    enum class Supply { flowing, dry, ended };

    // What one hold of the lock leaves to be done, together with the holds of consumers' locks inside it.
    struct Effects {
        TimePoint now;
        MemoryPool::Change memory{};
        AckBatch acks{};
        // After the lock, since they run the user's code or take other locks.
        std::vector<Dispatcher::Wake> wakes{};
        std::vector<std::stop_source> stops{};
        std::vector<Value> discarded{};
        std::optional<Error> abort{};
        bool rings_port = false;
        std::optional<std::string> spent_limit{};
    };

    // An input that wants a turn.
    struct Applicant {
        limits::Ticket& ticket;
        std::size_t bytes = 0;
        bool is_oldest = true;
        std::size_t steps = 1;
        std::size_t calls = 1;
    };

    struct Straggler {
        limits::Permit permit;
        TimePoint lost_at;  // By the real clock, since its reply comes from outside the run.
    };

    // One look at the calls that wait.
    struct Round {
        Effects& effects;
        MemoryPool::Shortage shortage{};
    };

    // stage_runner.cpp
    template <class Change>
    void update(Change change);
    void release(Effects& effects);
    void publish(std::size_t cause, Effects& effects);
    void publish_memory(Effects& effects);
    void note_supply(std::size_t producer, Supply before, Supply after, Effects& effects);
    void end_run_if_told(Slot& slot);
    void abort_run(Error error, Effects& effects);
    void wind_down(Effects& effects);
    StageRunner& runner_of(const Stage& stage) const { return *run_.runners[stage.index]; }

    // stage_claim.cpp
    bool has_work() const;
    bool has_input() const { return !edge_.empty() || (waiting_ && waiting_->has_new()); }
    std::size_t free_cap() const { return cap_ - std::min(cap_, stragglers_.size()); }
    bool has_free_slot() const;
    bool must_flush() const { return flowing_producers_ == 0 || run_.memory.must_flush(); }
    bool is_oldest(const Block& inputs) const {
        return !stage_.is_ordered() || order_.is_next(inputs.sequence());
    }
    std::size_t steps_for(const Block& inputs) const;
    Slot* claim(Effects& effects);
    Slot* admit_next(Round& round);
    Slot* admit_resuming(Round& round);
    Slot* admit_waiting(bool retries, Round& round);
    Slot* admit_from_edge(Round& round);
    Item take_from_edge(Slot& spare);
    bool admit(Slot& slot, const Applicant& applicant, Round& round);
    MemoryPool::Grant ask_memory(const Slot& slot, std::size_t bytes, bool is_oldest, Round& round);
    void reserve_room(Slot& slot, std::size_t steps);
    void claim_block(Slot& slot, std::size_t most, Effects& effects);
    void gather(Effects& effects);
    Slot& spare_slot();
    Slot& occupy(Slot& slot);
    void begin_turn(Slot& slot, Effects& effects);

    // stage_commit.cpp
    void end_turn(Slot& slot, Effects& effects);
    void count_turn(Slot& slot, Effects& effects);
    void take_stock(Slot& slot, std::size_t started);
    void commit(Slot* slot, Effects& effects);
    void deliver_parked(Effects& effects);
    void receive(std::size_t producer, Outbox& outbox, bool is_first, bool is_in_use, Effects& effects);
    void return_room(Slot& slot, Effects& effects);
    void retire(Slot& slot, Effects& effects);
    void move_on(Slot& slot, Effects& effects);
    bool may_queue_retry(const Slot& slot) const;
    void release_credit(Slot& slot);
    void recharge(Slot& slot);
    void vacate(Slot& slot);
    void end_label(Item& item, Effects& effects);
    void abandon(std::span<Item> items, Effects& effects);

    // stage_calls.cpp
    Waker make_waker(Turn& turn) override;
    Receipt make_receipt(Lineage lineage) override;
    bool hold(Turn& turn, std::size_t bytes, bool only_if_plentiful) override;
    void await_settling(bool awaits) override;
    TimePoint now() const override { return run_.now(); }
    void begin_attempt(Slot& slot, TimePoint now);
    void end_attempt(Slot& slot, TimePoint now);
    void extend_timeout_on(Turn& turn, std::shared_ptr<std::atomic<bool>> has_progressed) override;
    bool restart_timeout(Turn& turn) override;
    void time_out(Slot& slot, Effects& effects);
    void keep_straggler(Slot& slot);
    void forget_lost_stragglers();
    void wait(Slot& slot, TimePoint now);
    void wake(Slot& slot, Effects& effects);
    void interrupt(Slot& slot, Interrupt reason, Effects& effects);
    void stop_clock(Slot& slot, TimePoint now);
    bool grant_extra(Slot& slot, bool may_fit, Round& round);
    void resume_paused(Round& round);
    void set_cap(std::size_t calls);

    // stage_requests.cpp
    bool is_answered(const Origin& origin) const override;
    std::size_t inputs_to_share(std::size_t most) const;
    void receive_requests(Block& items, Effects& effects);

    // stage_gather.cpp
    void note_group_opened() override { runner_of(*stage_.opens_groups_for).groups_->note_opened(); }
    void absorb(Block& parts, Effects& effects);
    void queue_complete_groups(Effects& effects);

    // stage_status.cpp
    void take_sample(TimePoint now);

    const Stage& stage_;
    RunContext& run_;
    const bool may_run_blocks_;
    // For its neighbours to read without its lock.
    std::atomic<bool> may_doze_{false};
    std::atomic<bool> is_busy_{false};

    alignas(64) mutable SpinMutex mutex_;
    Edge edge_;
    std::size_t cap_ = 1;
    std::size_t occupied_ = 0;
    std::size_t calls_ = 0;
    std::size_t working_ = 0;  // Slots that run or wait.
    std::size_t slot_bytes_ = 0;
    std::size_t port_bytes_ = 0;
    std::size_t open_producers_;
    std::size_t flowing_producers_;
    Supply supply_ = Supply::flowing;
    bool is_started_ = false;
    bool is_aborting_ = false;
    bool is_cancelled_ = false;
    bool is_wound_down_ = false;
    bool awaits_settling_ = false;
    bool has_looked_ = false;  // Nothing was admitted, and nothing has changed since.
    bool is_short_of_memory_ = false;

    std::vector<std::unique_ptr<Slot>> slots_;
    Ring<Slot*> idle_;
    Ring<Slot*> ready_;
    Ring<Slot*> resuming_;             // Ready, once the memory budget and the limits admit them.
    Ring<Slot*> paused_;               // Calls under way that wait for more memory.
    std::vector<Ring<Slot*>> parked_;  // For each target, the slots that wait to deliver to it.
    Slot* gathering_ = nullptr;
    ReorderBuffer<Slot> order_;
    std::unique_ptr<CallPolicy> policy_;
    std::unique_ptr<AdmissionQueue> waiting_;
    std::unique_ptr<KeyOrder> key_order_;
    std::unique_ptr<CompleteGroups> groups_;
    // Calls that go on after their timeout, by their slot and attempt.
    std::map<std::pair<const Slot*, std::uint64_t>, Straggler> stragglers_;
    TurnSizer sizer_;
    StageMeter meter_;

    StageTimers timers_;
    StageTimers::Timer next_look_{{}};
    StageTimers::Timer port_timer_{{.is_for_port = true}};
    TimePoint alarm_due_ = TimePoint::max();
    Alarm alarm_;
    Alarm straggler_alarm_;
};

template <class Change>
void StageRunner::update(Change change) {
    const Dispatcher::Activity updating(run_.dispatcher);
    lock();
    Effects effects{now()};
    sample(effects.now);
    change(effects);
    release(effects);
}

}  // namespace weirline::engine
