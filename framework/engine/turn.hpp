#pragma once

#include "ack_tracker.hpp"
#include "call_policy.hpp"
#include "edge.hpp"
#include "stage.hpp"

#include <weirline/call.hpp>

namespace weirline::engine {

enum class Interrupt : std::uint8_t { none, timeout, stop, cancel };

// What a slot has made for one target, and has not yet delivered.
struct Outbox {
    Block items;
    // A running turn fills the cells from `first_cell` on. take_in() adds those that it has finished to
    // `items`.
    Item* first_cell = nullptr;
    std::atomic<std::size_t> filled{0};
    Credit reserved;
    bool is_parked = false;

    void take_in() {
        items.grow(
            static_cast<std::size_t>(first_cell + filled.load(std::memory_order_acquire) - items.end()));
    }
};

// How far a turn may go.
struct TurnQuota {
    std::size_t steps = 1;
    std::size_t bytes = 0;  // The turn ends with the output that passes this.
};

// What a turn leaves for its stage.
struct TurnOutcome {
    struct Failed {
        const Stage* at;  // A branch's condition fails in the branch's name.
        Error error;
        bool is_answered;  // A caller who submitted the item is told.
    };

    Step last = Step::done;
    std::size_t steps = 0;
    std::size_t calls_begun = 0;
    std::size_t calls_ended = 0;
    std::size_t waived = 0;
    std::uint64_t out = 0;
    std::uint64_t dropped = 0;
    std::size_t shared_bytes = 0;  // That its outputs have in common, and that would be charged twice.
    std::size_t group_bytes = 0;   // Of the copies that it has kept for a gather.
    Duration took{};
    TimePoint ended;
    std::optional<Duration> wake_after;
    std::vector<Failed> failures;
    std::optional<Error> fatal;
    bool closes_run = false;
    bool ends_items = false;
    std::optional<limits::TransientFailure> transient;  // With Step::again.
    bool is_movable = false;  // Nothing of the failed call is left in the slot but its input.
};

class Turn;

// What a call needs of its stage and its run.
class CallServices {
public:
    virtual Waker make_waker(Turn& turn) = 0;
    virtual Receipt make_receipt(Lineage lineage) = 0;
    virtual bool hold(Turn& turn, std::size_t bytes, bool only_if_plentiful) = 0;
    virtual void await_settling(bool awaits) = 0;
    virtual TimePoint now() const = 0;
    virtual bool is_answered(const Origin& origin) const = 0;
    virtual void note_group_opened() = 0;
    virtual void extend_timeout_on(Turn& turn, std::shared_ptr<std::atomic<bool>> has_progressed) = 0;
    // Takes back a timeout, and gives the call its whole time. False if something else has interrupted it.
    virtual bool restart_timeout(Turn& turn) = 0;

protected:
    ~CallServices() = default;
};

// Runs one slot's steps on its inputs, without any lock, and puts what they give into its outboxes. All of
// the user's code runs here: bodies, branch conditions, and the copying and destroying of items.
//
// turn.cpp runs the steps, turn_results.cpp judges what they return, and turn_outputs.cpp writes that down.
class Turn : public Call, private detail::Tracking {
public:
    Turn(const Stage& stage, CallServices& services, AckTracker& acks, std::stop_token cancellation);

    // The innermost turn that this thread is in, or null.
    static Turn* current();
    const Stage& stage() const { return stage_; }
    const std::stop_token& cancellation() const { return cancellation_; }

    // Under the stage's lock, before run().
    void begin(TurnQuota quota);
    void run() noexcept;
    void end_worker() { worker_.reset(); }

    // These may be called while it runs.
    // The inputs that it has finished, or a source's outputs.
    std::size_t progress() const { return progress_.load(); }
    // After a true, it touches no input beyond the one at progress(), and ends with that step.
    bool cut_short();
    // Returns the source to stop, once no lock is held.
    std::stop_source interrupt(Interrupt reason);
    Interrupt interruption() const { return interrupt_.load(std::memory_order_acquire); }
    void clear_interrupt();

    Block inputs;
    std::vector<Outbox> outboxes;  // One for each of the stage's targets.
    limits::Ticket ticket;
    limits::Permit permit;
    CallPolicy::Billing billing;  // Of the attempt.
    TurnOutcome outcome;
    AckBatch acks;

private:
    class Tracer;
    enum class Kind { source, map, generator, sink, batch };

    struct OneOfBatch {
        Value output{};
        std::size_t bytes = 0;
        std::optional<Error> error{};
        bool is_cancelled = false;
    };

    // Call and Tracking.
    std::size_t input_bytes() const final {
        return stage_.is_batch() ? inputs.bytes() : stage_.is_source() ? 0 : current_->bytes;
    }
    std::size_t batch_size() const final {
        return open_.empty() && stage_.is_batch() ? inputs.size() : open_.size();
    }
    Value& input_at(std::size_t index) final { return current_[open_index(index)].value; }
    void fail_at(std::size_t index, Error error) final { one_of_batch(index).error = std::move(error); }
    void set_output_at(std::size_t index, Value output, std::size_t bytes) final;
    bool hold(std::size_t bytes) final { return services_.hold(*this, bytes, false); }
    bool hold_if_plentiful(std::size_t bytes) final { return services_.hold(*this, bytes, true); }
    Waker waker() final { return services_.make_waker(*this); }
    void wake_after(Duration delay) final { outcome.wake_after = delay; }
    void waive_cost() final { ++outcome.waived; }
    void waive_quota() final { billing.waives_quota = true; }
    bool settles_costs() const final { return std::ranges::any_of(stage_.limits, &Limit::has_actual); }
    void settle_cost(const Value& answer) final;
    void charge_next_call() final { billing.charges_next = true; }
    void extend_timeout_on(std::shared_ptr<std::atomic<bool>> flag) final {
        services_.extend_timeout_on(*this, std::move(flag));
    }
    Value& output() final { return *output_; }
    std::stop_token stop_token() const final { return stop_.get_token(); }
    bool has_timed_out() const final { return interruption() == Interrupt::timeout; }
    TimePoint now() const final { return services_.now(); }
    Origin origin() const final;
    Origin origin_at(std::size_t index) const final { return origin_of(current_[open_index(index)].lineage); }
    Receipt defer_settling() final;
    Notes& notes() final { return stage_.notes; }
    void await_settling(bool awaits) final { services_.await_settling(awaits); }
    void close_run() final;
    detail::Tracking& tracking() final { return *this; }
    void begin_item(std::shared_ptr<TrackedItem> item) final { item_ = std::move(item); }
    void begin_request(std::shared_ptr<detail::Request> request) final { request_ = std::move(request); }
    void skip_item(bool had_failed) final { skipped_as_failed_ = had_failed; }
    void end_items() final { outcome.ends_items = true; }
    std::optional<std::pair<std::string, std::string>> find_cut() const final;
    bool awaits_receipts() final { return tracker_.has_receipts() && !cancellation_.stop_requested(); }
    void mark_resume_point(std::string point) final { marked_ = std::move(point); }
    const std::string& resume_point() final { return resume_point_; }

    // turn.cpp
    void make_worker();
    std::unique_ptr<Worker> traced(std::unique_ptr<Worker> worker);
    void run_steps();
    template <Kind StageKind>
    void run_steps_as();
    template <Kind StageKind>
    bool is_usual(Step step) const;
    bool is_usual_end(Step step) const;
    bool note_progress(std::size_t progress);
    Step take_step(bool is_wanted);
    bool is_calm() const { return interruption() == Interrupt::none; }
    void begin_input();
    void open_group();
    void pick_up_reentry();
    void forget_input();
    std::size_t open_index(std::size_t index) const;
    OneOfBatch& one_of_batch(std::size_t index);
    void itemise_batch();

    // turn_results.cpp
    Step record(Step step);
    bool has_result(Step step) const;
    Step break_off(Interrupt interrupt);
    void break_off_failed_inputs(Interrupt interrupt);
    Error timeout_error() const;
    bool skips_repeat(Step step);
    std::optional<Error> transient_error();
    Step record_transient(Error error);

    // turn_outputs.cpp
    void record_step(Step step);
    void record_batch();
    void record_trouble(Step step, std::optional<Error> error);
    Lineage inherited_lineage();
    Lineage next_lineage() {
        return stage_.anchor != nullptr ? Lineage{stage_.anchor, emitted_}
                                        : offspring_.next(current_->lineage, given_);
    }
    void add_output(Value& output, Lineage lineage, std::size_t bytes);
    bool has_request() const {
        return stage_.is_source() ? request_ != nullptr : current_->request() != nullptr;
    }
    void label_for(const Stage& taker, Item& cell);
    void put(std::size_t target, Value& output, Lineage lineage, std::size_t bytes);
    void route(Value& output, Lineage lineage, std::size_t bytes);
    void find_takers(const Value& output, const Reentry* reentry, const Stage*& at);
    void hand_out(Value& output, Lineage lineage, std::size_t bytes);
    // Null if the item is a part, whose whole fails in its place.
    Failure* add_failure(Lineage lineage, const Stage& at, Error error, Value input, std::size_t bytes);
    Item& free_cell(std::size_t target);
    void publish(std::size_t target) {
        std::atomic<std::size_t>& filled = outboxes[target].filled;
        filled.store(filled.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    // The stage releases the input's lineage, unless an output has inherited it.
    void finish_input() {
        offspring_.end();
        if (current_->label) current_->label->order.clear();
        (current_++)->value.reset();
    }

    const Stage& stage_;
    CallServices& services_;
    AckTracker& tracker_;
    const std::stop_token cancellation_;
    const bool has_heavy_fence_;
    std::unique_ptr<Worker> worker_;
    std::vector<Condition> conditions_;  // One for each consumer; empty where it has none.

    // Shared with the stage while the turn runs.
    std::atomic<std::size_t> progress_{0};
    std::atomic<bool> is_cut_{false};
    std::atomic<Interrupt> interrupt_{Interrupt::none};
    std::stop_source stop_;

    bool has_warned_of_actual_ = false;

    // Of this turn.
    TurnQuota quota_;
    Item* first_ = nullptr;
    Item* current_ = nullptr;
    Item* end_ = nullptr;
    std::uint64_t first_sequence_ = 0;
    std::size_t made_bytes_ = 0;
    bool must_end_ = false;

    // Of the present input.
    Offspring offspring_;
    std::uint64_t emitted_ = 0;
    std::uint64_t given_ = 0;         // Its outputs and failed parts.
    std::uint64_t repeats_left_ = 0;  // Of those, the ones that a retry has yet to give again.
    bool continued_ = false;          // It has had a Step::again.
    std::string resume_point_;
    Value spare_input_;
    std::vector<OneOfBatch> each_;   // Empty while the whole batch has one fate.
    std::vector<std::size_t> open_;  // Of those, the ones that this attempt is for.

    // Of the present step.
    Value no_input_;
    Value scratch_;
    std::shared_ptr<TrackedItem> item_;
    std::shared_ptr<detail::Request> request_;
    std::optional<bool> skipped_as_failed_;
    std::optional<std::string> marked_;
    std::vector<std::size_t> takers_;
};

}  // namespace weirline::engine
