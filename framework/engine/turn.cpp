#include "turn.hpp"

#include <numeric>

namespace weirline::engine {

using Descent = Product::Descent;
using Tally = Product::Tally;

Slot::Slot(Stage& owner) : stage(owner) {}
Slot::~Slot() = default;

Origin Turn::origin() const {
    if (stage_.is_source()) return {stage_.index, emitted_, {}};
    return origin_of(*slot_.inputs[current_].lineage);
}

std::size_t Turn::input_bytes() const {
    if (stage_.is_source()) return 0;
    if (slot_.claimed_at_start == 0) return *relayed_bytes_;
    return stage_.is_batch() ? slot_.gathered_bytes : slot_.inputs[current_].bytes;
}

Receipt Turn::defer_settling() {
    if (stage_.is_source() || stage_.is_batch()) {
        throw std::logic_error("only a stage that takes one item at a time can defer its settling");
    }
    return services_.make_receipt(slot_, slot_.inputs[current_].lineage);
}

// Nobody has read this call's input, so it stays pending.
void Turn::close_run() {
    slot_.outcome.closes_run = true;
    slot_.interrupt.store(Interrupt::cancel, std::memory_order_release);
}

void Turn::set_output_at(std::size_t index, Value output, std::size_t bytes) {
    OneOfBatch& one = each_[open_.at(index)];
    one.output = std::move(output);
    one.bytes = bytes;
    one.error.reset();
}

void Turn::run() noexcept {
    made_ = 0;
    made_bytes_ = 0;
    must_end_ = false;
    try {
        if (!worker_) prepare();
        const TimePoint began = std::chrono::steady_clock::now();
        if (std::exchange(owes_record_, false)) {
            record_relayed_step();
        } else if (slot_.ticket.standing == limits::Ticket::Standing::fails) {
            record_verdict();
        } else {
            run_steps();
        }
        slot_.outcome.ended = std::chrono::steady_clock::now();
        slot_.outcome.took = slot_.outcome.ended - began;
        worker_->pause(*this);
    } catch (...) {
        slot_.outcome.fatal = current_error();
        slot_.outcome.last = Step::done;
        if (worker_) worker_->abandon();
    }
    if (slot_.outcome.last == Step::done) forget_input();
}

void Turn::prepare() {
    conditions_.clear();
    for (const Stage* consumer : stage_.consumers) {
        conditions_.push_back(consumer->plan.when ? consumer->plan.when() : Condition());
    }
    worker_ = stage_.work->make_worker();
}

void Turn::forget_input() {
    starting_ = true;
    emitted_ = given_ = repeats_left_ = 0;
    continued_ = false;
    resume_point_.clear();
    each_.clear();
    open_.clear();
    spare_input_.reset();
}

void Turn::pick_up_reentry() {
    if (!starting_ || given_ > 0 || stage_.plan.shape != Shape::one_to_many || stage_.is_source()) return;
    const auto& item = slot_.inputs[current_].lineage->tracked;
    if (!item || !item->reentry) return;
    emitted_ = item->reentry->emitted;
    given_ = emitted_ + item->reentry->failed_parts;
    resume_point_ = item->reentry->resume_point;
    repeats_left_ = resume_point_.empty() ? given_ : 0;
}

void Turn::open_batch() {
    if (each_.empty()) {
        each_.resize(slot_.claimed_at_start);
        open_.resize(each_.size());
        std::iota(open_.begin(), open_.end(), 0);
    }
    for (const std::size_t index : open_) each_[index] = {};
}

// The input has no attempt left, or never could have one.
void Turn::record_verdict() {
    current_ = 0;
    if (stage_.is_batch() && each_.empty()) open_batch();
    pick_up_reentry();
    if (!starting_) worker_->abandon();
    output_ = &slot_.products.front().value;
    record_trouble(Step::done, std::move(slot_.ticket.error));
    slot_.published.store(made_, std::memory_order_release);
}

void Turn::record_relayed_step() {
    current_ = 0;
    output_ = &slot_.products.front().value;
    slot_.outcome.last = record(relayed_step_);
    slot_.outcome.calls_ended = stage_.is_source() ? 0 : 1;
    slot_.published.store(made_, std::memory_order_release);
}

void Turn::run_steps() {
    slot_.outcome.began_call = starting_;
    if (starting_) {
        current_ = 0;
        if (stage_.is_batch()) open_batch();
        if (stage_.plan.wiring.copies_input) spare_input_ = slot_.inputs.front().value.copy();
    }
    if (stage_.is_source() && emitted_ >= stage_.plan.wiring.most_items) {
        worker_->abandon();  // The turn ends as done, without a step.
    } else if (continued_ && emitted_ >= stage_.plan.wiring.most_items) {
        worker_->abandon();
        output_ = &slot_.products.front().value;
        record_step(Step::done);
        slot_.published.store(made_, std::memory_order_release);
    } else if (stage_.is_source()) {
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

    const TurnQuota quota = slot.quota;
    Product* const products = slot.products.data();
    Item* const inputs = slot.inputs.data();
    Stage* const target = stage_.routes || stage_.consumers.empty() ? nullptr : stage_.consumers.front();

    std::size_t steps = 0;
    std::size_t last_step = quota.steps;
    if constexpr (Kind == Plain::source)
        last_step = std::min<std::size_t>(last_step, stage_.plan.wiring.most_items - emitted_);
    const std::size_t first_input = current_;
    Step step = Step::done;
    while (true) {
        if constexpr (Kind != Plain::source) input_ = &inputs[current_].value;
        Product& product = products[made_];
        output_ = &product.value;
        // An interrupt during the step before has ended the turn. One that has come since must not fail
        // an input that was never tried.
        step = take_step(steps > 0 || is_calm());

        const bool plain_step = Kind == Plain::source ? step == Step::more : step == Step::done && starting_;
        const bool plain_output =
            Kind == Plain::sink ? !product.value.has_value() : product.value.has_value() && target != nullptr;
        if (Kind != Plain::none && plain_step && plain_output && !error_ && is_calm()) [[likely]] {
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
    slot.outcome.calls_ended = calls_ended(steps, current_ - first_input, step);
}

std::size_t Turn::calls_ended(std::size_t steps, std::size_t inputs_passed, Step last) const {
    if (stage_.is_source()) return last == Step::wait ? steps - 1 : steps;
    return (stage_.is_batch() ? 0 : inputs_passed) + (last == Step::done || last == Step::again ? 1 : 0);
}

Step Turn::record(Step step) {
    pick_up_reentry();
    // A result stands however late it is, because its step may have used the input up or had an effect.
    const Interrupt interrupt = slot_.interrupt.load(std::memory_order_acquire);
    const bool stands = interrupt == Interrupt::none || has_result(step);
    if (!stands) {
        step = break_off(interrupt);
    } else if (interrupt != Interrupt::none && stage_.is_batch() && step == Step::done) {
        break_off_failed_inputs(interrupt);
    }
    if (marked_ && stands) resume_point_ = std::move(*marked_);
    marked_.reset();

    if (std::optional<Error> error = stage_.guard ? transient_error(step) : std::nullopt) {
        return record_setback(std::move(*error));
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
    if (step == Step::again) must_end_ = continued_ = true;
    if (interrupt != Interrupt::none) must_end_ = true;
    return step;
}

// Of an interrupted step. Its error is no result, since a step that is cut short has to fail. Nor is the end
// of a source, which is how a source answers a stop.
bool Turn::has_result(Step step) const {
    if (error_ || slot_.outcome.closes_run) return false;
    return output_->has_value() || (step != Step::wait && !stage_.is_source());
}

bool Turn::skips_repeat(Step step) {
    if (repeats_left_ == 0 || step == Step::done || !(output_->has_value() || error_)) return false;
    if (error_ && error_->severity == Severity::fatal) return false;
    --repeats_left_;
    return true;
}

// Of a batch, only the inputs that had a transient error stay open.
std::optional<Error> Turn::transient_error(Step step) {
    const auto is_transient = [](const std::optional<Error>& error) {
        return error && error->severity == Severity::transient;
    };
    if (step != Step::done || stage_.is_source()) return std::nullopt;
    if (error_ || must_end_) return is_transient(error_) ? std::exchange(error_, std::nullopt) : std::nullopt;
    std::vector<std::size_t> again;
    std::ranges::copy_if(open_, std::back_inserter(again),
                         [&](std::size_t index) { return is_transient(each_[index].error); });
    if (again.empty()) return std::nullopt;
    open_ = std::move(again);
    return each_[open_.front()].error;
}

// The input stays as it is, and the engine decides what becomes of it.
Step Turn::record_setback(Error error) {
    output_->reset();
    failed_part_.reset();
    if (spare_input_.has_value()) slot_.inputs.front().value = std::move(spare_input_);
    slot_.outcome.setback = {std::move(error), worker_->may_repeat()};
    slot_.outcome.movable = given_ == 0 && !continued_ && !stage_.is_batch();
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
