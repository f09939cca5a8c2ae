#include "turn.hpp"

namespace weirline::engine {
namespace {

// Keeping track of less than this would cost more than counting it twice.
constexpr Bytes least_shared = kibibytes(16);

}  // namespace

using Descent = Product::Descent;
using Tally = Product::Tally;

void Turn::record_step(Step step) {
    const bool is_source = stage_.is_source();
    const bool is_sink = stage_.plan.role == Role::sink;
    const bool ends_input = step == Step::done && !is_source;
    if (output_->has_value() && !is_sink) {
        const bool only_output =
            ends_input && stage_.plan.shape == Shape::one_to_one && given_ == 0 && !item_;
        add_output(only_output ? Descent::inherit : Descent::child, output_bytes_);
        ++emitted_;
        ++given_;
    } else if (ends_input) {
        output_->reset();
        const Tally tally = is_sink ? Tally::out : given_ > 0 ? Tally::nothing : Tally::dropped;
        add(Descent::none, std::exchange(skipped_as_, std::nullopt).value_or(tally));
    }
    if (ends_input) retire(1);
}

void Turn::record_batch() {
    const bool joins = output_->has_value() && stage_.plan.role != Role::sink;
    const auto has_failed = [](const OneOfBatch& one) { return one.error || one.is_cancelled; };
    if (joins && std::ranges::any_of(each_, has_failed)) {
        return record_trouble(Step::done, Error{"misuse", "a batch cannot have both emit() and fail_at()"});
    }
    if (joins) {
        add_output(Descent::join, output_bytes_);
        retire(each_.size());
        return;
    }
    output_->reset();
    for (OneOfBatch& one : each_) {
        Item& input = slot_.inputs[current_];
        if (one.is_cancelled) {
            add(Descent::none, Tally::nothing).marks.unfinished = true;
        } else if (one.error) {
            add_failure(Descent::inherit, stage_, std::move(*one.error), std::move(input.value), input.bytes);
        } else if (stage_.plan.role == Role::sink) {
            add(Descent::none, Tally::out);
        } else if (one.output.has_value()) {
            slot_.products[made_].value = std::move(one.output);
            add_output(Descent::inherit, one.bytes);
        } else {
            add(Descent::none, Tally::dropped);
        }
        retire(1);
        ++current_;
    }
}

// Without an error, the call was cancelled.
void Turn::record_trouble(Step step, std::optional<Error> error) {
    output_->reset();
    item_.reset();
    skipped_as_.reset();
    must_end_ = true;  // No room is reserved for failures, so this has to be the turn's last step.
    if (!error && stage_.is_batch()) {
        // The results of earlier attempts stand.
        for (const std::size_t index : open_) each_[index] = {.is_cancelled = true};
        record_batch();
    } else if (!error || error->severity == Severity::fatal || stage_.failures == nullptr ||
               (stage_.is_source() && step == Step::done)) {
        slot_.outcome.fatal = std::move(error);
        if (stage_.is_source() || step != Step::done) return;
        add(Descent::none, Tally::nothing).marks.unfinished = true;
        retire(stage_.is_batch() ? each_.size() : 1);
    } else if (step != Step::done) {
        add_failure(Descent::child, stage_, std::move(*error), std::move(failed_part_), 0);
        ++given_;
        if (stage_.is_source()) ++emitted_;
    } else if (stage_.is_batch()) {
        for (const std::size_t index : open_) {
            if (!each_[index].error) each_[index].error = error;
        }
        record_batch();
    } else {
        Item& input = slot_.inputs[current_];
        Failure& failure =
            add_failure(Descent::inherit, stage_, std::move(*error), std::move(input.value), input.bytes);
        failure.emitted = emitted_;
        failure.failed_parts = given_ - emitted_;
        if (repeats_left_ == 0) failure.resume_point = resume_point_;
        retire(1);
    }
}

// A source of reentries feeds every stage that has an input, so its consumers' producers are all the rest.
std::optional<std::pair<std::string, std::string>> Turn::find_cut() const {
    for (const Stage* consumer : stage_.consumers) {
        for (const Stage* stage : consumer->producers) {
            if (std::string cut = stage->notes.cut(); stage->is_above_items && !cut.empty())
                return std::pair(stage->plan.name, std::move(cut));
        }
    }
    return std::nullopt;
}

Product& Turn::add(Descent descent, Tally tally) {
    Product& product = slot_.products[made_++];
    product.bytes = 0;
    product.target = nullptr;
    product.marks = {.descent = descent, .tally = tally};
    return product;
}

// The output is already in the next product's place.
void Turn::add_output(Descent descent, std::size_t bytes) {
    made_bytes_ += bytes;
    if (stage_.routes) [[unlikely]] {
        add_routed(descent, bytes);
        return;
    }
    Product& product = add(descent, Tally::out);
    product.bytes = bytes;
    product.target = stage_.consumers.front();
}

// `at` is the consumer whose condition is being tested. A condition is no part of the call, so the call's
// timeout does not stop it.
void Turn::find_takers(const Value& output, const Reentry* reentry, const Stage*& at) {
    takers_.clear();
    Stage* otherwise = nullptr;
    bool matched = false;
    for (std::size_t index = 0; index < conditions_.size(); ++index) {
        Stage* consumer = stage_.consumers[index];
        at = consumer;
        if (reentry != nullptr && reentry->after.empty()) {
            if (consumer->plan.name == reentry->stage) takers_.push_back(consumer);
        } else if (reentry != nullptr && std::ranges::count(consumer->plan.from, reentry->after) == 0) {
            continue;
        } else if (consumer->plan.otherwise) {
            otherwise = consumer;
        } else if (!conditions_[index] || conditions_[index](output, services_.cancellation())) {
            takers_.push_back(consumer);
            matched = matched || conditions_[index];
        }
    }
    if (otherwise != nullptr && !matched) takers_.push_back(otherwise);
}

void Turn::add_routed(Descent descent, std::size_t bytes) {
    Value output = std::move(slot_.products[made_].value);
    const std::size_t first = made_;
    const Stage* at = &stage_;
    const Reentry* const reentry = item_ && item_->reentry ? &*item_->reentry : nullptr;
    slot_.labels[first].item = std::move(item_);
    try {
        if (stage_.plan.size_of) {
            made_bytes_ -= bytes;
            bytes = std::min(stage_.plan.size_of(output), no_bound >> 16U);
            made_bytes_ += bytes;
        }
        find_takers(output, reentry, at);
        for (std::size_t index = 1; index < takers_.size(); ++index) {
            at = takers_[index];
            slot_.products[first + index].value = output.copy();
        }
    } catch (...) {
        for (std::size_t index = 1; index < takers_.size(); ++index)
            slot_.products[first + index].value.reset();
        must_end_ = true;
        if (slot_.interrupt.load() == Interrupt::cancel) {
            add(descent, Tally::out).marks.unfinished = true;
        } else {
            add_failure(descent, *at, current_error(), std::move(output), bytes).after =
                reentry == nullptr ? stage_.plan.name : reentry->after;
            slot_.products[first].marks.tally = Tally::out;
        }
        return;
    }

    if (takers_.empty()) {
        add(descent, Tally::dropped);
        return;
    }
    const std::size_t shared_size = takers_.size() > 1 ? std::min(output.shared_size(), bytes) : 0;
    const auto shared =
        shared_size < least_shared.count ? nullptr : std::make_shared<SharedBytes>(SharedBytes{shared_size});
    slot_.products[first].value = std::move(output);
    for (Stage* taker : takers_) {
        Label& label = slot_.labels[made_];
        label.shared = shared;
        if (taker->guard) label.ticket = taker->guard->ticket_for(slot_.products[made_].value, now());
        Product& product = made_ == first ? add(descent, Tally::out) : add(Descent::same, Tally::nothing);
        product.bytes = bytes;
        product.target = taker;
        product.marks.shares_onward = taker != takers_.back();
    }
}

Failure& Turn::add_failure(Descent descent, const Stage& at, Error error, Value input, std::size_t bytes) {
    if (!slot_.outcome.failure) slot_.outcome.failure = blame(at, error);
    Failure failure;
    failure.stage = at.plan.name;
    failure.error = std::move(error);
    if (stage_.guard && &at == &stage_) failure.attempts = slot_.ticket.attempts;

    failure.input = std::move(input);
    bytes += failure.byte_size();
    slot_.products[made_].value.emplace(std::move(failure));
    Product& product = add(descent, Tally::nothing);
    product.bytes = bytes;
    product.target = stage_.failures;
    return product.value.as<Failure>();
}

void Turn::retire(std::size_t count) {
    slot_.products[made_ - 1].marks.retires = static_cast<std::uint32_t>(count);
    for (std::size_t index = 0; index < count; ++index) slot_.inputs[current_ + index].value.reset();
}

}  // namespace weirline::engine
