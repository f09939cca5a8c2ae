#pragma once

#include <weirline/detail/tracked_item.hpp>
#include <weirline/error.hpp>
#include <weirline/notes.hpp>
#include <weirline/units.hpp>
#include <weirline/value.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

namespace weirline {

// How a worker's step ended.
enum class Step {
    done,  // This input, or this source, is finished.
    more,  // Step again when there is room downstream.
    wait,  // Step again when woken. The slot is held meanwhile, and no thread is.
    // This call has ended, and the same input needs another, such as for its next page. That one waits
    // for room and for the stage's limits, and has a timeout and attempts of its own.
    again,
};

// Resumes a call that returned Step::wait. Any thread may use it, also after the run has ended.
// Destroying it wakes the call too, so that a call cannot be forgotten.
class Waker {
public:
    Waker() = default;
    explicit Waker(std::function<void()> wake) : wake_(std::move(wake)) {}
    Waker(Waker&& other) noexcept : wake_(std::exchange(other.wake_, nullptr)) {}
    Waker& operator=(Waker&& other) noexcept {
        wake();
        wake_ = std::exchange(other.wake_, nullptr);
        return *this;
    }
    ~Waker() { wake(); }

    // Whether it has yet to fire.
    explicit operator bool() const { return bool(wake_); }

    void wake() noexcept {
        if (wake_) std::exchange(wake_, nullptr)();
    }

private:
    std::function<void()> wake_;
};

// Keeps an item unsettled after a sink's call has returned. Any thread may confirm it, and the run
// waits for that. A receipt that is destroyed unconfirmed leaves its item pending and fails the run.
class Receipt {
public:
    explicit Receipt(std::function<void(bool)> settle) : settle_(std::move(settle)) {}
    Receipt(Receipt&& other) noexcept : settle_(std::exchange(other.settle_, nullptr)) {}
    Receipt& operator=(Receipt&&) = delete;
    ~Receipt() { settle(false); }

    void confirm() noexcept { settle(true); }

private:
    void settle(bool confirmed) noexcept {
        if (settle_) std::exchange(settle_, nullptr)(confirmed);
    }

    std::function<void(bool)> settle_;
};

// Where an item came from. What a batch was joined into descends from the batch's first item.
struct Origin {
    std::size_t source = 0;  // The source's position in the plan.
    std::uint64_t item = 0;  // Which of that source's items, from 0, or the tracked item's number.
    // Its ordinal at each 1→N stage since. Where items are tracked, also its way into each merge.
    std::vector<std::uint64_t> path;
    detail::Provenance provenance{};
};

// A worker's view of the call that it is making. Use it only inside Worker::step, and do not derive from it.
// A step gives at most one output or one failure; a batch's step may give one for each input.
class Call {
public:
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    // The input stays at one address until the call ends. Change it only once the call can no longer
    // fail, because a failure reports the input as it entered the stage. A source has none, unless its
    // options use {{@since}}: then it is a Record with that cursor.
    Value& input() { return *input_; }
    // What the input, or the whole batch, counts for against byte bounds.
    virtual std::size_t input_bytes() const = 0;
    // True in an input's first step. A retry starts over, and the outputs that the failed attempt gave
    // are skipped. After Step::again a retry repeats only the latest call, and this stays false.
    bool starting() const { return starting_; }

    template <class T>
    void emit(T&& output) {
        output_bytes_ = byte_size_of(output);
        output_->emplace(std::forward<T>(output));
    }
    void emit_value(Value output, std::size_t bytes) {
        output_bytes_ = bytes;
        *output_ = std::move(output);
    }
    // With Step::done the input fails. With Step::more one part of it does, which `part` describes.
    void fail(Error error, Value part = {}) {
        error_ = std::move(error);
        failed_part_ = std::move(part);
    }

    // In a batch stage, emit() and fail() speak for the whole batch, and these for one of its inputs.
    virtual std::size_t batch_size() const = 0;
    virtual Value& input_at(std::size_t index) = 0;
    virtual void fail_at(std::size_t index, Error error) = 0;
    template <class T>
    void emit_at(std::size_t index, T&& output) {
        const std::size_t bytes = byte_size_of(output);
        set_output_at(index, Value::of(std::forward<T>(output)), bytes);
    }

    // Take one of these before returning Step::wait. A call may be woken early, so check on waking.
    virtual Waker waker() = 0;
    virtual void wake_after(Duration delay) = 0;

    // Takes `bytes` in all from the run's memory until the call ends, beside the stage's footprint.
    // If it says no, return Step::wait. The call's clock stands still, and it is woken once it has them.
    [[nodiscard]] virtual bool hold(std::size_t bytes) = 0;
    // The same for bytes that it may not need: it gets them only while the budget is mostly free, and never
    // waits.
    [[nodiscard]] virtual bool hold_if_plentiful(std::size_t bytes) = 0;

    // This call has asked nothing of its service, so the rates give back what it cost.
    virtual void waive_cost() = 0;
    // Its service has certainly not acted on it, so the quotas give back what it cost. The rates do not.
    virtual void waive_quota() = 0;
    // Whether one of the stage's limits has an `actual`. That function then gets `answer`.
    virtual bool settles_costs() const = 0;
    virtual void settle_cost(const Value& answer) = 0;
    // With StagePlan::starts_outside_limits, before Step::again: the next call waits for the limits, and pays
    // them.
    virtual void charge_next_call() = 0;
    // When this call's timeout comes and the flag is set, the flag is cleared and the time starts again.
    virtual void extend_timeout_on(std::shared_ptr<std::atomic<bool>> has_progressed) = 0;

    // Stopped when the call times out or the run is cancelled, and for a source when the run stops.
    // A result that the step returns all the same stands. So a step that is cut short must throw or fail().
    virtual std::stop_token stop_token() const = 0;
    // Whether its own timeout is what has stopped it.
    virtual bool has_timed_out() const = 0;
    virtual TimePoint now() const = 0;
    virtual Origin origin() const = 0;
    virtual Origin origin_at(std::size_t index) const = 0;
    virtual Receipt defer_settling() = 0;
    virtual Notes& notes() = 0;
    // For a source: whether it can give nothing more until what it has given has settled. Batches below then
    // stop waiting for items that cannot come.
    virtual void await_settling(bool awaits) = 0;
    // Ends the run at once and without an error, because nobody reads its output any more.
    virtual void close_run() = 0;

    // Not supported.
    virtual detail::Tracking& tracking() = 0;

protected:
    Call() = default;
    ~Call() = default;

    virtual void set_output_at(std::size_t index, Value output, std::size_t bytes) = 0;

    Value* input_ = nullptr;
    Value* output_ = nullptr;
    std::size_t output_bytes_ = 0;
    bool starting_ = true;
    std::optional<Error> error_;
    Value failed_part_;
};

}  // namespace weirline
