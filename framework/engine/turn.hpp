#pragma once

#include "stage.hpp"

#include <weirline/call.hpp>

namespace weirline::engine {

// What a call needs of the run as a whole. These take the run's lock themselves.
class CallServices {
public:
    virtual Waker make_waker(Slot& slot) = 0;
    virtual Receipt make_receipt(Slot& slot, Lineage* lineage) = 0;
    virtual TimePoint now() const = 0;
    virtual std::stop_token cancellation() const = 0;
    virtual bool hold(Slot& slot, std::size_t bytes) = 0;
    virtual bool hold_if_plentiful(Slot& slot, std::size_t bytes) = 0;
    virtual void await_settling(Stage& source, bool awaits) = 0;
    virtual bool awaits_receipts() = 0;
    // Has the run look at its stages soon. This one takes no run's lock, so it may be called under any.
    virtual void ring() = 0;

protected:
    ~CallServices() = default;
};

// Runs a slot's steps, without the run's lock, and turns what they give into products. All of the
// user's code runs here: bodies, branch conditions, and the copying and destroying of items.
//
// turn.cpp runs the steps, and products.cpp writes down what they gave.
class Turn final : public Call, private detail::Tracking {
public:
    Turn(Slot& slot, CallServices& services) : slot_(slot), stage_(slot.stage), services_(services) {
        input_ = &no_input_;
    }

    void run() noexcept;

    // For a relay, whose own cells hold the input and the output.
    void join_relay(Value& input, const std::size_t& bytes, Value& output) {
        input_ = &input;
        relayed_bytes_ = &bytes;
        output_ = &output;
    }
    // Takes one step and records nothing. Says whether it went as `usual`, without trouble.
    [[gnu::always_inline]] bool try_plain_step(Step usual) noexcept {
        const Step step = relayed_step_ = take_step(usual == Step::done || is_calm());
        return step == usual && !error_ && is_calm();
    }
    std::size_t output_bytes() const { return output_bytes_; }
    // The next run() only records that step, whose input and output the slot now has.
    void owe_record() { owes_record_ = true; }

    std::size_t batch_size() const override { return open_.size(); }
    std::size_t input_bytes() const override;
    Value& input_at(std::size_t index) override { return slot_.inputs[open_.at(index)].value; }
    void fail_at(std::size_t index, Error error) override { each_[open_.at(index)].error = std::move(error); }
    bool hold(std::size_t bytes) override { return services_.hold(slot_, bytes); }
    bool hold_if_plentiful(std::size_t bytes) override { return services_.hold_if_plentiful(slot_, bytes); }
    Waker waker() override { return services_.make_waker(slot_); }
    void wake_after(Duration delay) override { slot_.outcome.wake_after = delay; }
    void waive_cost() override { slot_.outcome.waives_cost = true; }
    std::stop_token stop_token() const override { return slot_.stop.get_token(); }
    TimePoint now() const override { return services_.now(); }
    Origin origin() const override;
    Origin origin_at(std::size_t index) const override {
        return origin_of(*slot_.inputs[open_.at(index)].lineage);
    }
    detail::Tracking& tracking() override { return *this; }
    void begin_item(std::shared_ptr<TrackedItem> item) override { item_ = std::move(item); }
    void skip_item(bool had_failed) override {
        skipped_as_ = had_failed ? Product::Tally::failed_earlier : Product::Tally::done_earlier;
    }
    Receipt defer_settling() override;
    void await_settling(bool awaits) override { services_.await_settling(stage_, awaits); }
    void end_items() override { slot_.outcome.ends_items = true; }
    std::optional<std::pair<std::string, std::string>> find_cut() const override;
    bool awaits_receipts() override { return services_.awaits_receipts(); }
    void mark_resume_point(std::string point) override { marked_ = std::move(point); }
    const std::string& resume_point() override {
        pick_up_reentry();
        return resume_point_;
    }
    Notes& notes() override { return stage_.notes; }
    void close_run() override;

private:
    enum class Plain { none, source, map, sink };

    struct OneOfBatch {
        Value output{};
        std::size_t bytes = 0;
        std::optional<Error> error{};
        bool is_cancelled = false;
    };

    void set_output_at(std::size_t index, Value output, std::size_t bytes) override;

    bool is_calm() const { return slot_.interrupt.load(std::memory_order_acquire) == Interrupt::none; }
    // A step that is not taken has no result, like one that waits.
    [[gnu::always_inline]] Step take_step(bool is_wanted) {
        try {
            return is_wanted ? worker_->step(*this) : Step::wait;
        } catch (...) {
            error_ = current_error();
            worker_->abandon();
            return Step::done;
        }
    }

    void record_relayed_step();
    void prepare();
    void open_batch();
    void run_steps();
    void record_verdict();
    template <Plain Kind>
    void run_steps_as();
    template <Plain Kind>
    void record_plain(Product& product, Stage* target);
    std::size_t calls_ended(std::size_t steps, std::size_t inputs_passed, Step last) const;
    Step record(Step step);
    bool has_result(Step step) const;
    Step break_off(Interrupt interrupt);
    void break_off_failed_inputs(Interrupt interrupt);
    Error timeout_error() const;
    bool skips_repeat(Step step);
    std::optional<Error> transient_error(Step step);
    Step record_setback(Error error);
    void forget_input();
    void pick_up_reentry();

    void record_step(Step step);
    void record_batch();
    void record_trouble(Step step, std::optional<Error> error);

    Product& add(Product::Descent descent, Product::Tally tally);
    void add_output(Product::Descent descent, std::size_t bytes);
    void add_routed(Product::Descent descent, std::size_t bytes);
    void find_takers(const Value& output, const Reentry* reentry, const Stage*& at);
    Failure& add_failure(Product::Descent descent, const Stage& at, Error error, Value input,
                         std::size_t bytes);
    void retire(std::size_t count);

    Slot& slot_;
    Stage& stage_;
    CallServices& services_;
    std::unique_ptr<Worker> worker_;
    std::vector<Condition> conditions_;  // One for each consumer; empty where it has none.
    std::vector<OneOfBatch> each_;
    std::vector<std::size_t> open_;  // The inputs of the batch that this attempt is for.
    std::vector<Stage*> takers_;
    Value no_input_;
    Value spare_input_;
    std::shared_ptr<TrackedItem> item_;
    std::optional<Product::Tally> skipped_as_;
    std::string resume_point_;
    std::optional<std::string> marked_;  // By the step under way.

    std::size_t current_ = 0;  // The input being worked on.
    std::size_t made_ = 0;     // Products written in this turn.
    std::size_t made_bytes_ = 0;
    std::uint64_t emitted_ = 0;       // Outputs of the present input.
    std::uint64_t given_ = 0;         // Its outputs and failed parts.
    std::uint64_t repeats_left_ = 0;  // Of those, the ones that a retry has yet to give again.
    bool continued_ = false;          // It has had a Step::again.
    bool must_end_ = false;

    const std::size_t* relayed_bytes_ = nullptr;
    Step relayed_step_ = Step::done;
    bool owes_record_ = false;
};

}  // namespace weirline::engine
