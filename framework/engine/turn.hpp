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

protected:
    ~CallServices() = default;
};

// Runs a slot's steps, without the run's lock, and turns what they give into products. All of the
// user's code runs here: bodies, branch conditions, and the copying and destroying of items.
class Turn final : public Call {
public:
    Turn(Slot& slot, CallServices& services) : slot_(slot), stage_(slot.stage), services_(services) {
        input_ = &no_input_;
    }

    void run() noexcept;

    std::size_t batch_size() const override { return slot_.claimed_at_start; }
    Value& input_at(std::size_t index) override { return slot_.inputs.at(index).value; }
    void fail_at(std::size_t index, Error error) override { each_.at(index).error = std::move(error); }
    Waker waker() override { return services_.make_waker(slot_); }
    void wake_after(Duration delay) override { slot_.outcome.wake_after = delay; }
    std::stop_token stop_token() const override { return slot_.stop.get_token(); }
    TimePoint now() const override { return services_.now(); }
    Origin origin() const override;
    Receipt defer_settling() override;
    Notes& notes() override { return stage_.notes; }
    void close_run() override { slot_.outcome.closes_run = true; }

private:
    enum class Plain { none, source, map, sink };

    struct OneOfBatch {
        Value output;
        std::size_t bytes = 0;
        std::optional<Error> error;
    };

    void set_output_at(std::size_t index, Value output, std::size_t bytes) override;

    void prepare();
    void run_steps();
    template <Plain Kind>
    void run_steps_as();
    template <Plain Kind>
    void record_plain(Product& product, Stage* target);
    Step record(Step step);
    Step break_off(Interrupt interrupt);
    void record_step(Step step);
    void record_batch();
    void record_trouble(Step step, std::optional<Error> error);

    Product& add(Product::Descent descent, Product::Tally tally);
    void add_output(Product::Descent descent, std::size_t bytes);
    void add_routed(Product::Descent descent, std::size_t bytes);
    void add_failure(Product::Descent descent, const Stage& at, Error error, Value input, std::size_t bytes);
    void retire(std::size_t count);

    Slot& slot_;
    Stage& stage_;
    CallServices& services_;
    std::unique_ptr<Worker> worker_;
    std::vector<Condition> conditions_;  // One for each consumer; empty where it has none.
    std::vector<OneOfBatch> each_;
    std::vector<Stage*> takers_;
    Value no_input_;

    std::size_t current_ = 0;  // The input being worked on.
    std::size_t made_ = 0;     // Products written in this turn.
    std::size_t made_bytes_ = 0;
    std::uint64_t emitted_ = 0;  // Outputs of the present call.
    bool gave_anything_ = false;
    bool must_end_ = false;
};

}  // namespace weirline::engine
