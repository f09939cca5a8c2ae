#pragma once

#include "turn.hpp"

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
    bool interrupted = false;
    bool closed = false;
};

// Where every item and slot of a run is, as a state machine with no thread and no lock of its own.
// The Scheduler holds the run's lock around every call, and calls advance() after every change.
//
// claim.cpp starts turns, commit.cpp ends them, and stall.cpp explains a run that cannot go on.
class Dataflow {
public:
    Dataflow(Plan plan, std::size_t cores, CallServices& services);

    // In plan order, so producers come first. The last one is the engine's own sink for failures.
    const std::vector<std::unique_ptr<Stage>>& stages() const { return stages_; }
    Timers& timers() { return timers_; }
    const Timers& timers() const { return timers_; }
    std::stop_token cancellation() const { return cancellation_.get_token(); }

    static bool has_work(const Stage& stage);
    // May be null even if there was work: a batch may still be gathering.
    Slot* begin_turn(Stage& stage);
    void end_turn(Slot& slot);
    // Moves whatever the last change has unblocked.
    void advance();
    // Frees the inputs and products that are stuck with a slow step. Says whether to look again.
    bool rescue_slow_turns();
    bool needs_watching() const { return needs_watching_; }
    // Whether the stage's work is better left to the thread that is running a light turn now.
    bool leave_to_light_turn(const Stage& stage);

    void wake(Slot& slot);
    void hold_receipt(Lineage* lineage);
    void settle_receipt(Stage& stage, Lineage* lineage, bool confirmed);
    bool awaits_receipts() const { return receipts_ > 0 && !cancelled_; }

    void stop();
    void cancel();
    void fail(Error error);
    void set_concurrency(Stage& stage, std::size_t calls) const;

    bool finished() const { return stages_.back()->finished; }
    std::size_t running() const { return running_; }
    // Whether a timer or another thread may yet unblock a run in which nothing runs.
    bool expects_progress() const;
    std::string describe_stall() const;
    // Empty, unless an engine bug has left something taken after the last stage finished.
    std::string describe_leaks() const;

    bool has_errands() { return !errands_.empty() || !lineages_.newly_settled().empty(); }
    Errands take_errands();
    const Ending& ending() const { return ending_; }
    Report report() const;

private:
    void add_stage(StagePlan plan);
    Slot& occupy_slot(Stage& stage);
    void vacate(Slot& slot);
    void cancel_stages();
    void cancel_stage(Stage& stage);
    void interrupt(Slot& slot, Interrupt reason);
    void discard(Item& item);

    Slot* claim(Stage& stage);
    Slot* gather(Stage& stage);
    static void take_inputs(Slot& slot, std::size_t most);
    static void reserve(Slot& slot, std::size_t steps);
    void start(Slot& slot);
    void start_clock(Slot& slot);
    void stop_clock(Slot& slot);

    bool cut(Slot& slot);
    static void resize_turns(Stage& stage, const Slot& slot);
    void end_call(Slot& slot);
    void flush(Slot& slot, bool ahead_of_waiters);
    void commit_plain_run(Slot& slot, std::size_t published);
    void commit(Slot& slot, Product& product);
    Lineage* descend(Slot& slot, Product::Descent descent);
    static void note_failure(Stage& stage, Failure& failure, Lineage& lineage);
    void retire_inputs(Slot& slot, const Product& product);
    void unblock(Stage& stage);

    const RunOptions options_;
    const std::size_t cores_;
    CallServices& services_;
    Timers timers_;
    Lineages lineages_;
    std::vector<std::unique_ptr<Stage>> stages_;
    Timer grace_timer_;
    std::stop_source cancellation_;
    Errands errands_;
    Ending ending_;
    std::size_t running_ = 0;
    std::size_t light_turns_ = 0;
    std::size_t receipts_ = 0;
    bool cancelled_ = false;
    bool needs_watching_ = false;
};

}  // namespace weirline::engine
