#pragma once

#include "relay.hpp"

#include <weirline/detail/run.hpp>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace weirline::engine {

// What has to happen once the lock is released, because it runs the user's code.
struct Errands {
    bool empty() const { return tokens.empty() && discarded.empty() && settled.empty(); }

    std::vector<std::stop_source> tokens;
    std::vector<Value> discarded;
    std::vector<Settled> settled;
};

// Why a run ended early. Several may hold at once.
struct Ending {
    std::optional<Error> error;
    bool deadline = false;
    bool interrupted = false;
    bool closed = false;
};

// Where every item and slot of a run is, as a state machine with no thread and no lock of its own.
// The Scheduler holds the run's lock around every call, and calls advance() after every change.
//
// admit.cpp picks the next call and claim.cpp starts its turn. end_turn.cpp and commit.cpp end it.
// stall.cpp explains a run that cannot go on, and measure.cpp says where a run's time goes.
class Dataflow {
public:
    Dataflow(Plan plan, std::size_t cores, CallServices& services);

    // In plan order, so producers come first. The last one is the engine's own sink for failures.
    const std::vector<std::unique_ptr<Stage>>& stages() const { return stages_; }
    Timers& timers() { return timers_; }
    const Timers& timers() const { return timers_; }
    std::stop_token cancellation() const { return cancellation_.get_token(); }

    // Starts the clock of the deadline.
    void begin();
    // May be null even if there was work: a batch may still be gathering, or a limit may refuse.
    Slot* begin_turn(Stage& stage);
    void end_turn(Slot& slot);
    // For the source's slot, if begin_turn() has begun a relay. The slot that it returns has a turn to run.
    Slot& end_relay(Relay& relay);
    // Moves whatever the last change has unblocked.
    void advance();
    // Frees the inputs and products that are stuck with a slow step. Says whether to look again.
    bool rescue_slow_turns();
    bool needs_watching() const { return needs_watching_; }
    // Whether the stage's work is better left to a thread that is about to finish its turn. Two cores that
    // pass light items to and fro are slower than one.
    bool leave_to_running_turn(const Stage& stage);
    // Has any stage's work left to this turn's thread, if the stage's last turn was brief.
    void mark_if_brief(Slot& slot);
    // Whether a file's reader or writer is better woken a moment later, with more to do. Nothing waits for
    // it.
    bool lets_work_gather(const Stage& stage);

    void wake(Slot& slot);
    bool hold(Slot& slot, std::size_t bytes) { return memory_.hold(slot, bytes); }
    bool has_plenty_for(std::size_t bytes) const { return memory_.has_plenty_for(bytes); }
    void hold_receipt(Lineage* lineage);
    void await_settling(Stage& source, bool awaits) {
        source.runs_dry = awaits;
        may_run_dry_ = true;
    }
    void settle_receipt(Stage& stage, Lineage* lineage, bool confirmed);
    bool awaits_receipts() const { return receipts_ > 0 && !cancelled_; }

    void stop();
    void drain();
    void cancel();
    void fail(Error error);
    static std::size_t highest_cap(const Stage& stage) {
        return stage.guard && stage.guard->auto_cap ? stage.plan.options.concurrency.count : stage.cap;
    }
    void set_concurrency(Stage& stage, std::size_t calls) const;

    bool finished() const { return stages_.back()->finished; }
    std::size_t running() const { return running_; }
    // Whether a timer or another thread may yet unblock a run in which nothing runs.
    bool expects_progress() const;
    // What is left to try otherwise: says whether a paused call could be let go on over the budget.
    bool lend_memory();
    bool waits_for_another_run() const;
    std::string describe_stall() const;
    // Empty, unless an engine bug has left something taken after the last stage finished.
    std::string describe_leaks() const;

    bool has_errands() { return !errands_.empty() || !lineages_.newly_settled().empty(); }
    Errands take_errands();
    const Ending& ending() const { return ending_; }
    bool has_new_failure() const { return lineages_.has_new_failure(); }
    bool is_cancelled() const { return cancelled_; }

    // Call it before a change, with the latest reading of the real clock.
    void note_time(TimePoint real_time) {
        const TimePoint now = timers_.manual() ? timers_.now() : real_time;
        if (now - sample_interval >= sampled_until_) sample(now);
    }
    // For a manual clock, when nothing else can happen.
    void skip_to_next_timer();
    Report report() const;
    observe::Readings readings() const;

private:
    struct Round;
    static constexpr Duration light_step = std::chrono::nanoseconds(100) * WEIRLINE_SLOWDOWN;
    static constexpr Duration turn_overhead = std::chrono::nanoseconds(500) * WEIRLINE_SLOWDOWN;
    // No multiple of it is a round time, so samples do not fall in step with a rate.
    static constexpr Duration sample_interval = std::chrono::microseconds(211);

    // An input that wants a call. `slot` is null if it has none yet.
    struct Applicant {
        limits::Ticket& ticket;
        const Slot* slot;
        std::size_t input_bytes;
        bool is_oldest;
    };

    void add_stage(StagePlan plan, const Guard::Run& run);
    void mark_stages_above_items();
    void set_cap(Stage& stage, std::size_t calls) const;
    Slot& occupy_slot(Stage& stage);
    void vacate(Slot& slot);
    void stop_source(Stage& stage);
    void cancel_stages();
    void cancel_stage(Stage& stage);
    void interrupt(Slot& slot, Interrupt reason);
    void discard(Item& item);
    void discard_inputs(Stage& stage);
    void judge_failures();

    Slot* admit(Stage& stage);
    Slot* admit_resuming(Stage& stage, Round& round);
    Slot* admit_from_edge(Stage& stage, Round& round);
    Slot* admit_retry(Stage& stage, Round& round);
    Slot* admit_from_lobby(Stage& stage, Round& round);
    bool may_resume(Slot& slot, Round& round);
    bool admit_call(Stage& stage, Applicant applicant, limits::Permit& permit, Round& round);
    bool has_memory(Stage& stage, const Slot* slot, std::size_t bytes, bool is_oldest, Round& round);
    Slot* seat(Stage& stage, Lobby::Guest guest, limits::Permit permit);

    Slot* resume(Slot& slot);
    Slot* claim(Stage& stage, bool alone);
    void gather(Stage& stage);
    static void gather_one(Slot& slot);
    void reserve(Slot& slot, std::size_t steps);
    void start(Slot& slot, std::size_t input_bytes);
    void start_clock(Slot& slot);
    void stop_clock(Slot& slot);

    bool begin_relay(Slot& source);
    void disband(Relay& relay, TimePoint now);
    bool rescue_relay(Relay& relay);

    bool cut(Slot& slot);
    static void resize_turns(Stage& stage, const Slot& slot);
    void end_items();
    void wait(Slot& slot);
    void end_call(Slot& slot);
    void end_guarded_call(Slot& slot);
    bool queue_retry(Slot& slot);

    void flush(Slot& slot, bool ahead_of_waiters);
    void commit_products(Slot& slot, bool ahead_of_waiters);
    void commit_plain_run(Slot& slot, std::size_t published);
    void commit(Slot& slot, Product& product);
    void deliver(Slot& slot, Product& product, Lineage* lineage);
    Lineage* descend(Slot& slot, Product::Descent descent);
    void note_failure(Stage& stage, Failure& failure, Lineage& lineage);
    void retire_inputs(Slot& slot, const Product& product);
    void unblock(Stage& stage);

    void sample(TimePoint now);
    void measure_turn(Slot& slot);
    static void add_failures(std::vector<FailureGroup>& groups, const Error& error, std::uint64_t count);
    std::optional<std::uint64_t> expected_items() const;

    const RunOptions options_;
    const std::size_t cores_;
    const std::size_t shards_;
    CallServices& services_;
    Timers timers_;
    Lineages lineages_;
    std::vector<std::unique_ptr<Stage>> stages_;
    Memory memory_;
    Timer grace_timer_;
    Timer deadline_timer_;
    TimePoint deadline_ = TimePoint::max();
    TimePoint began_ = TimePoint::max();
    TimePoint sampled_until_ = TimePoint::max();
    Duration short_of_memory_{};
    std::uint64_t failed_ = 0;  // At all stages.
    std::stop_source cancellation_;
    Errands errands_;
    Ending ending_;
    std::size_t running_ = 0;
    std::size_t light_turns_ = 0;
    std::size_t brief_turns_ = 0;
    std::size_t receipts_ = 0;
    bool cancelled_ = false;
    bool tracks_items_ = false;
    bool may_run_dry_ = false;
    bool needs_watching_ = false;
};

}  // namespace weirline::engine
