#include "turn.hpp"

namespace weirline::engine {

using Descent = Product::Descent;
using Tally = Product::Tally;

Slot::Slot(Stage& owner) : stage(owner) {}
Slot::~Slot() = default;

Origin Turn::origin() const {
    if (stage_.is_source()) return {stage_.index, emitted_, {}};
    return origin_of(*slot_.inputs[current_].lineage);
}

Receipt Turn::defer_settling() {
    if (stage_.is_source() || stage_.is_batch()) {
        throw std::logic_error("only a stage that takes one item at a time can defer its settling");
    }
    return services_.make_receipt(slot_, slot_.inputs[current_].lineage);
}

void Turn::set_output_at(std::size_t index, Value output, std::size_t bytes) {
    each_.at(index).output = std::move(output);
    each_[index].bytes = bytes;
}

void Turn::run() noexcept {
    made_ = 0;
    made_bytes_ = 0;
    must_end_ = false;
    try {
        if (!worker_) prepare();
        const TimePoint began = std::chrono::steady_clock::now();
        run_steps();
        slot_.outcome.ended = std::chrono::steady_clock::now();
        slot_.outcome.took = slot_.outcome.ended - began;
        worker_->pause(*this);
    } catch (...) {
        slot_.outcome.fatal = current_error();
        slot_.outcome.last = Step::done;
        if (worker_) worker_->abandon();
        starting_ = true;
    }
}

void Turn::prepare() {
    conditions_.clear();
    for (const Stage* consumer : stage_.consumers) {
        conditions_.push_back(consumer->plan.when ? consumer->plan.when() : Condition());
    }
    worker_ = stage_.work->make_worker();
}

void Turn::run_steps() {
    slot_.outcome.began_call = starting_;
    if (starting_) current_ = 0;
    if (stage_.is_source()) {
        run_steps_as<Plain::source>();
    } else if (stage_.plan.shape != Shape::one_to_one) {
        run_steps_as<Plain::none>();
    } else if (stage_.plan.role == Role::sink) {
        run_steps_as<Plain::sink>();
    } else {
        run_steps_as<Plain::map>();
    }
}

template <Turn::Plain Kind>
[[gnu::always_inline]] inline void Turn::record_plain(Product& product, Stage* target) {
    product.bytes = output_bytes_;
    product.target = target;
    made_bytes_ += output_bytes_;
    ++made_;
    if constexpr (Kind == Plain::source) {
        product.marks = {.descent = Descent::child, .tally = Tally::out};
        ++emitted_;
        starting_ = false;
    } else {
        product.marks = {.retires = 1,
                         .descent = Kind == Plain::map ? Descent::inherit : Descent::none,
                         .tally = Tally::out};
        input_->reset();
    }
}

// This loop is most of what a trivial stage costs. So each kind of stage has its own copy, which
// records that kind's plain step with a few stores and leaves every other to record().
template <Turn::Plain Kind>
void Turn::run_steps_as() {
    Slot& slot = slot_;
    Worker& worker = *worker_;
    const TurnQuota quota = slot.quota;
    Product* const products = slot.products.data();
    Item* const inputs = slot.inputs.data();
    Stage* const target = stage_.routes || stage_.consumers.empty() ? nullptr : stage_.consumers.front();
    const auto calm = [&] { return slot.interrupt.load(std::memory_order_acquire) == Interrupt::none; };

    std::size_t steps = 0;
    std::size_t last_step = quota.steps;
    Step step = Step::done;
    while (true) {
        if constexpr (Kind != Plain::source) input_ = &inputs[current_].value;
        if (Kind == Plain::none && starting_ && stage_.is_batch())
            each_ = std::vector<OneOfBatch>(batch_size());
        Product& product = products[made_];
        output_ = &product.value;
        step = Step::done;
        try {
            if (calm()) step = worker.step(*this);
        } catch (...) {
            error_ = current_error();
            worker.abandon();
        }

        const bool plain_step = Kind == Plain::source ? step == Step::more : step == Step::done && starting_;
        const bool plain_output =
            Kind == Plain::sink ? !product.value.has_value() : product.value.has_value() && target != nullptr;
        if (Kind != Plain::none && plain_step && plain_output && !error_ && calm()) [[likely]] {
            record_plain<Kind>(product, target);
        } else {
            step = record(step);
            if (must_end_ || step == Step::wait || (Kind == Plain::source && step == Step::done))
                last_step = steps + 1;
        }
        slot.published.store(made_, std::memory_order_release);

        if (++steps >= last_step || made_bytes_ > quota.bytes) break;
        // Even within one call this is a read-modify-write, so that whoever cuts the turn has seen
        // every product but those of one step.
        const bool new_input = Kind != Plain::source && starting_;
        const std::size_t next = slot.cursor.fetch_add(new_input ? 1 : 0, std::memory_order_acq_rel);
        if (next >= (new_input ? slot.claimed_at_start : Slot::cut)) break;
        if (new_input) current_ = next;
    }
    slot.outcome.steps = steps;
    slot.outcome.last = step;
}

Step Turn::record(Step step) {
    // A body that saw its token stop may have returned half a result, so nothing of it is trusted. A
    // stopped source is the exception: what it has taken from outside must not vanish.
    const Interrupt interrupt = slot_.interrupt.load(std::memory_order_acquire);
    if (interrupt != Interrupt::none && !(stage_.is_source() && output_->has_value()))
        step = break_off(interrupt);

    if (error_ || must_end_) {
        record_trouble(step, std::exchange(error_, std::nullopt));
    } else if (!stage_.is_batch()) {
        record_step(step);
    } else if (step == Step::done) {
        record_batch();
    }
    starting_ = step == Step::done;
    if (starting_) {
        emitted_ = 0;
        gave_anything_ = false;
    }
    return step;
}

Step Turn::break_off(Interrupt interrupt) {
    worker_->abandon();
    must_end_ = true;
    failed_part_.reset();
    if (interrupt == Interrupt::timeout) {
        const Duration timeout = stage_.plan.options.timeout.value_or(Duration());
        error_ =
            Error{"timeout", "no result within the timeout of " + to_string(timeout), Severity::transient};
    } else {
        error_.reset();
    }
    return Step::done;
}

void Turn::record_step(Step step) {
    const bool is_source = stage_.is_source();
    const bool is_sink = stage_.plan.role == Role::sink;
    const bool ends_input = step == Step::done && !is_source;
    if (output_->has_value() && !is_sink) {
        const bool only_output = ends_input && stage_.plan.shape == Shape::one_to_one && !gave_anything_;
        add_output(only_output ? Descent::inherit : Descent::child, output_bytes_);
        ++emitted_;
        gave_anything_ = true;
    } else if (ends_input) {
        output_->reset();
        add(Descent::none, is_sink ? Tally::out : gave_anything_ ? Tally::nothing : Tally::dropped);
    }
    if (ends_input) retire(1);
}

void Turn::record_batch() {
    if (output_->has_value() && stage_.plan.role != Role::sink) {
        add_output(Descent::join, output_bytes_);
        retire(each_.size());
        return;
    }
    output_->reset();
    for (OneOfBatch& one : each_) {
        Item& input = slot_.inputs[current_];
        if (one.error) {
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
    must_end_ = true;  // No room is reserved for failures, so this has to be the turn's last step.
    if (!error || error->severity == Severity::fatal || stage_.failures == nullptr ||
        (stage_.is_source() && step == Step::done)) {
        slot_.outcome.fatal = std::move(error);
        if (stage_.is_source() || step != Step::done) return;
        add(Descent::none, Tally::nothing).marks.unfinished = true;
        retire(stage_.is_batch() ? each_.size() : 1);
    } else if (step != Step::done) {
        add_failure(Descent::child, stage_, std::move(*error), std::move(failed_part_), 0);
        gave_anything_ = true;
        if (stage_.is_source()) ++emitted_;
    } else if (stage_.is_batch()) {
        for (OneOfBatch& one : each_) one.error = error;
        record_batch();
    } else {
        Item& input = slot_.inputs[current_];
        add_failure(Descent::inherit, stage_, std::move(*error), std::move(input.value), input.bytes);
        retire(1);
    }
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

void Turn::add_routed(Descent descent, std::size_t bytes) {
    Value output = std::move(slot_.products[made_].value);
    const std::size_t first = made_;
    const Stage* at = &stage_;
    try {
        takers_.clear();
        Stage* otherwise = nullptr;
        bool matched = false;
        for (std::size_t index = 0; index < conditions_.size(); ++index) {
            Stage* consumer = stage_.consumers[index];
            at = consumer;
            if (consumer->plan.otherwise) {
                otherwise = consumer;
            } else if (!conditions_[index] || conditions_[index](output, stop_token())) {
                takers_.push_back(consumer);
                matched = matched || conditions_[index];
            }
        }
        if (otherwise != nullptr && !matched) takers_.push_back(otherwise);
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
            add_failure(descent, *at, current_error(), std::move(output), bytes);
            slot_.products[first].marks.tally = Tally::out;
        }
        return;
    }

    if (takers_.empty()) {
        add(descent, Tally::dropped);
        return;
    }
    slot_.products[first].value = std::move(output);
    for (Stage* taker : takers_) {
        Product& product = made_ == first ? add(descent, Tally::out) : add(Descent::same, Tally::nothing);
        product.bytes = bytes;
        product.target = taker;
        product.marks.shares_onward = taker != takers_.back();
    }
}

void Turn::add_failure(Descent descent, const Stage& at, Error error, Value input, std::size_t bytes) {
    if (!slot_.outcome.failure) slot_.outcome.failure = blame(at, error);
    Failure failure;
    failure.stage = at.plan.name;
    failure.error = std::move(error);
    failure.emitted = &at == &stage_ && !stage_.is_source() ? emitted_ : 0;
    failure.input = std::move(input);
    bytes += failure.byte_size();
    slot_.products[made_].value.emplace(std::move(failure));
    Product& product = add(descent, Tally::nothing);
    product.bytes = bytes;
    product.target = stage_.failures;
}

void Turn::retire(std::size_t count) {
    slot_.products[made_ - 1].marks.retires = static_cast<std::uint32_t>(count);
    for (std::size_t index = 0; index < count; ++index) slot_.inputs[current_ + index].value.reset();
}

}  // namespace weirline::engine
