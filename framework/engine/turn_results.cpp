// What a step's result means: whether it stands after an interrupt, and whether its call is made again.

#include "turn.hpp"

namespace weirline::engine {

[[gnu::noinline]] Step Turn::record(Step step) {
    // A result stands however late it is, because its step may have used the input up or had an effect.
    const Interrupt interrupt = interruption();
    const bool stands = interrupt == Interrupt::none || has_result(step);
    if (!stands) {
        step = break_off(interrupt);
    } else if (interrupt != Interrupt::none && step == Step::done) {
        break_off_failed_inputs(interrupt);
    }
    if (marked_ && stands) resume_point_ = std::move(*marked_);
    marked_.reset();

    if (!stage_.limits.empty() && step == Step::done && !stage_.is_source()) {
        if (std::optional<Error> error = transient_error()) return record_transient(std::move(*error));
    }
    if (skips_repeat(step)) {
        output_->reset();
        error_.reset();
    } else if (error_ || must_end_) {
        record_trouble(step, std::exchange(error_, std::nullopt));
    } else if (!stage_.is_batch()) {
        record_step(step);
    } else if (step == Step::done) {
        record_batch();
    }
    starting_ = false;
    if (step == Step::done) forget_input();
    if (step == Step::again) continued_ = true;
    const bool may_go_on = step == Step::more || (step == Step::done && !stage_.is_source());
    if (!may_go_on || interrupt != Interrupt::none) must_end_ = true;
    return step;
}

// Of an interrupted step. Its error is no result, since a step that is cut short has to fail. Nor is the end
// of a source, which is how a source answers a stop.
bool Turn::has_result(Step step) const {
    if (error_ || outcome.closes_run) return false;
    return output_->has_value() || (step != Step::wait && !stage_.is_source());
}

bool Turn::skips_repeat(Step step) {
    if (repeats_left_ == 0 || step == Step::done || !(output_->has_value() || error_)) return false;
    if (error_ && error_->severity == Severity::fatal) return false;
    --repeats_left_;
    return true;
}

// Of a batch, only the inputs that had a transient error stay open.
std::optional<Error> Turn::transient_error() {
    const auto is_transient = [](const std::optional<Error>& error) {
        return error && error->severity == Severity::transient;
    };
    if (error_ || must_end_) return is_transient(error_) ? std::exchange(error_, std::nullopt) : std::nullopt;
    std::vector<std::size_t> again;
    std::ranges::copy_if(open_, std::back_inserter(again),
                         [&](std::size_t index) { return is_transient(each_[index].error); });
    if (again.empty()) return std::nullopt;
    open_ = std::move(again);
    return each_[open_.front()].error;
}

// The input stays as it is, and the call policy decides what becomes of it.
Step Turn::record_transient(Error error) {
    output_->reset();
    failed_part_.reset();
    if (spare_input_.has_value()) current_->value = std::move(spare_input_);
    outcome.transient = {std::move(error), worker_->may_repeat()};
    outcome.is_movable = given_ == 0 && !continued_ && !stage_.is_batch();
    starting_ = !continued_;
    if (starting_ && resume_point_.empty()) repeats_left_ = given_;
    must_end_ = true;
    return Step::again;
}

Step Turn::break_off(Interrupt interrupt) {
    worker_->abandon();
    must_end_ = true;
    failed_part_.reset();
    if (interrupt != Interrupt::timeout) {
        error_.reset();
    } else if (!error_ || error_->severity != Severity::fatal) {
        error_ = timeout_error();
    }
    return Step::done;
}

// The other inputs of the batch keep their results.
void Turn::break_off_failed_inputs(Interrupt interrupt) {
    for (const std::size_t index : open_) {
        OneOfBatch& one = each_[index];
        if (!one.error) continue;
        if (interrupt != Interrupt::timeout) {
            one = {.is_cancelled = true};
        } else if (one.error->severity != Severity::fatal) {
            one.error = timeout_error();
        }
    }
}

Error Turn::timeout_error() const {
    const Duration timeout = stage_.plan.options.timeout.value_or(Duration());
    return {"timeout", "no result within the timeout of " + to_string(timeout), Severity::transient};
}

}  // namespace weirline::engine
