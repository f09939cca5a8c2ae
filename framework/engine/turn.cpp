#include "turn.hpp"

#include "heavy_fence.hpp"

#include <numeric>

namespace weirline::engine {
namespace {

thread_local Turn* innermost_turn = nullptr;

}  // namespace

Turn* Turn::current() { return innermost_turn; }

Turn::Turn(const Stage& stage, CallServices& services, AckTracker& acks, std::stop_token cancellation)
    : outboxes(stage.targets()),
      stage_(stage),
      services_(services),
      tracker_(acks),
      cancellation_(std::move(cancellation)),
      has_heavy_fence_(has_heavy_fence()) {}

void Turn::begin(TurnQuota quota) {
    quota_ = quota;
    first_ = current_ = inputs.begin();
    end_ = inputs.end();
    first_sequence_ = inputs.sequence();
    made_bytes_ = 0;
    must_end_ = false;
    outcome = {};
    progress_.store(0, std::memory_order_relaxed);
    is_cut_.store(false, std::memory_order_relaxed);
    for (std::size_t target = 0; target < outboxes.size(); ++target) {
        Outbox& outbox = outboxes[target];
        outbox.items.reserve(target < stage_.consumers.size() ? quota.steps : 0);
        outbox.first_cell = outbox.items.end();
        outbox.filled.store(0, std::memory_order_relaxed);
    }
}

// The turn stores its progress and then reads the flag, and this does the opposite. The fence keeps both from
// missing the other's store.
bool Turn::cut_short() {
    is_cut_.store(true);
    return !has_heavy_fence_ || heavy_fence();
}

std::stop_source Turn::interrupt(Interrupt reason) {
    if (reason > interruption()) interrupt_.store(reason, std::memory_order_release);
    return stop_;
}

void Turn::clear_interrupt() {
    interrupt_.store(Interrupt::none);
    stop_ = std::stop_source();
}

Origin Turn::origin() const {
    return stage_.is_source() ? Origin{stage_.index, emitted_, {}} : origin_of(current_->lineage);
}

Receipt Turn::defer_settling() {
    if (stage_.is_source() || stage_.is_batch())
        throw std::logic_error("only a stage that takes one item at a time can defer its settling");
    return services_.make_receipt(share(current_->lineage));
}

// Nobody has read this call's input, so it stays pending.
void Turn::close_run() {
    outcome.closes_run = true;
    interrupt_.store(Interrupt::cancel, std::memory_order_release);
}

std::size_t Turn::open_index(std::size_t index) const {
    if (index >= batch_size()) throw std::out_of_range("the batch has no such input");
    return open_.empty() ? index : open_[index];
}

void Turn::itemise_batch() {
    if (!each_.empty()) return;
    each_.resize(inputs.size());
    open_.resize(inputs.size());
    std::iota(open_.begin(), open_.end(), 0);
}

Turn::OneOfBatch& Turn::one_of_batch(std::size_t index) {
    index = open_index(index);
    itemise_batch();
    return each_[index];
}

void Turn::set_output_at(std::size_t index, Value output, std::size_t bytes) {
    one_of_batch(index) = {std::move(output), bytes};
}

void Turn::run() noexcept {
    Turn* const outer = std::exchange(innermost_turn, this);
    input_ = &no_input_;
    output_ = &scratch_;
    try {
        if (!worker_) make_worker();
        const TimePoint began = std::chrono::steady_clock::now();
        run_steps();
        outcome.ended = std::chrono::steady_clock::now();
        outcome.took = outcome.ended - began;
        worker_->pause(*this);
    } catch (...) {
        outcome.fatal = current_error();
        outcome.last = Step::done;
        outcome.ended = std::chrono::steady_clock::now();
        if (worker_) worker_->abandon();
        offspring_.end();
        forget_input();
    }
    innermost_turn = outer;
}

void Turn::make_worker() {
    conditions_.clear();
    for (std::size_t target = 0; (stage_.routes || stage_.gets_requests) && target < stage_.consumers.size();
         ++target) {
        const StagePlan& branch = stage_.consumers[target]->plan;
        conditions_.push_back(branch.when ? branch.when() : Condition());
    }
    worker_ = stage_.work->make_worker();
    if (stage_.on_call) worker_ = traced(std::move(worker_));
}

void Turn::run_steps() {
    const StagePlan& plan = stage_.plan;
    const bool has_enough = (stage_.is_source() || continued_) && emitted_ >= plan.wiring.most_items;
    if (ticket.fails() || has_enough) {
        // The input ends without a step.
        if (stage_.opens_groups_for != nullptr) open_group();
        starting_ ? pick_up_reentry() : worker_->abandon();
        ticket.fails() ? record_trouble(Step::done, std::move(ticket.error)) : record_step(Step::done);
        progress_.store(static_cast<std::size_t>(current_ - first_), std::memory_order_release);
        forget_input();
    } else if (stage_.is_source()) {
        quota_.steps = std::min<std::size_t>(quota_.steps, plan.wiring.most_items - emitted_);
        run_steps_as<Kind::source>();
    } else if (stage_.is_batch()) {
        run_steps_as<Kind::batch>();
    } else if (plan.role == Role::sink) {
        run_steps_as<Kind::sink>();
    } else if (plan.shape == Shape::one_to_many) {
        run_steps_as<Kind::generator>();
    } else {
        run_steps_as<Kind::map>();
    }
}

// A step that is not taken has no result, like one that waits.
[[gnu::always_inline]] inline Step Turn::take_step(bool is_wanted) {
    try {
        return is_wanted ? worker_->step(*this) : Step::wait;
    } catch (...) {
        error_ = current_error();
        worker_->abandon();
        return Step::done;
    }
}

// Says whether the turn may go on.
[[gnu::always_inline]] inline bool Turn::note_progress(std::size_t progress) {
    has_heavy_fence_ ? progress_.store(progress, std::memory_order_release) : progress_.store(progress);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return !is_cut_.load();
}

// Whether it is the step that this kind of stage mostly takes, which a few stores can record.
template <Turn::Kind StageKind>
[[gnu::always_inline]] inline bool Turn::is_usual(Step step) const {
    if (error_ || !is_calm()) return false;
    if constexpr (StageKind == Kind::map || StageKind == Kind::sink) {
        return step == Step::done && starting_ && output_->has_value() == (StageKind == Kind::map);
    } else {
        return StageKind != Kind::batch && step == Step::more && output_->has_value() && repeats_left_ == 0 &&
               !marked_;
    }
}

// Whether it only says that an input which has given outputs has no more.
[[gnu::always_inline]] inline bool Turn::is_usual_end(Step step) const {
    return step == Step::done && given_ > 0 && !output_->has_value() && !error_ && is_calm() && !continued_ &&
           repeats_left_ == 0 && !marked_ && resume_point_.empty() && !skipped_as_failed_ &&
           !spare_input_.has_value();
}

// This loop is most of what a trivial stage costs, so each kind of stage has its own copy.
template <Turn::Kind StageKind>
void Turn::run_steps_as() {  // NOLINT(readability-function-cognitive-complexity): a copy has few branches
    constexpr bool is_source = StageKind == Kind::source;
    constexpr bool is_one_to_one = StageKind == Kind::map || StageKind == Kind::sink;
    const bool prepares_inputs =
        !is_one_to_one || stage_.plan.wiring.copies_input || stage_.opens_groups_for != nullptr;
    const bool looks_ahead = is_one_to_one && current_->value.has_hot_memory();
    const bool was_starting = starting_;
    const std::uint64_t first_output = emitted_;
    // With one consumer and nothing to route, a step's output is made in its place.
    const bool is_direct =
        StageKind != Kind::sink && StageKind != Kind::batch && !stage_.routes && !has_request();
    Outbox* const outbox = outboxes.data();
    Item* const cells = is_direct ? outbox->first_cell : nullptr;

    std::size_t steps = 0;
    std::size_t progress = 0;
    std::size_t filled = 0;
    Step step = Step::done;
    for (bool goes_on = true; goes_on; goes_on = note_progress(progress) && goes_on && steps < quota_.steps) {
        Item* const input = current_;
        if constexpr (!is_source) {
            if (prepares_inputs && starting_) begin_input();
            input_ = &input->value;
            if (looks_ahead && end_ - input > 3) input[3].value.prefetch();
        } else if (!is_direct) {
            request_.reset();
        }
        if (is_direct) output_ = &cells[filled].value;
        // An interrupt during the step before has ended the turn. One that has come since must not fail
        // an input that was never tried, and nor must a timeout that has come before the turn's first step.
        step = take_step(steps++ > 0 || is_calm() ||
                         (!is_source && starting_ && services_.restart_timeout(*this)));

        if (StageKind == Kind::generator && is_usual_end(step)) {
            finish_input();
            starting_ = true;
            emitted_ = given_ = 0;
            ++progress;
            goes_on = current_ != end_;
            continue;
        }
        if (!is_usual<StageKind>(step)) [[unlikely]] {
            step = record(step);
            progress = is_source ? emitted_ - first_output : static_cast<std::size_t>(current_ - first_);
            goes_on = !must_end_ && made_bytes_ <= quota_.bytes && (is_source || current_ != end_);
            if (is_direct) filled = outbox->filled.load(std::memory_order_relaxed);
            continue;
        }
        if constexpr (StageKind != Kind::sink) {
            const Lineage lineage = is_one_to_one ? std::exchange(input->lineage, {}) : next_lineage();
            if (is_direct) {
                Item& cell = cells[filled];
                cell.lineage = lineage;
                made_bytes_ += cell.bytes = output_bytes_;
                outbox->filled.store(++filled, std::memory_order_release);
            } else {
                route(scratch_, lineage, output_bytes_);
                if (is_one_to_one && input->label) input->label->order.clear();
            }
            goes_on = made_bytes_ <= quota_.bytes && !must_end_;
        }
        if (is_direct || StageKind == Kind::sink) ++outcome.out;
        if constexpr (is_one_to_one) {
            input->value.reset();
            current_ = input + 1;
            goes_on = goes_on && input + 1 != end_;
        } else {
            starting_ = false;
            ++emitted_;
            ++given_;
        }
        if constexpr (StageKind != Kind::generator) ++progress;
    }

    if (step == Step::done) forget_input();
    const std::size_t finished = StageKind == Kind::batch ? (step == Step::done ? 1 : 0) : progress;
    outcome.last = step;
    outcome.steps = steps;
    outcome.calls_begun =
        is_source ? steps : finished + (step == Step::done ? 0 : 1) - (was_starting ? 0 : 1);
    outcome.calls_ended =
        is_source ? steps - (step == Step::wait ? 1 : 0) : finished + (step == Step::again ? 1 : 0);
}

// Also before each further attempt.
void Turn::begin_input() {
    for (const std::size_t index : open_) each_[index] = {};
    if (stage_.plan.wiring.copies_input) spare_input_ = current_->value.copy();
    if (stage_.opens_groups_for != nullptr) open_group();
    pick_up_reentry();
}

void Turn::open_group() {
    Lineage& lineage = current_->lineage;
    const Group* const open = lineage.ordinal == Lineage::itself ? lineage.parent->group : nullptr;
    if (open != nullptr && open->gather == stage_.opens_groups_for->index) return;
    auto group = std::make_unique<Group>();
    group->gather = stage_.opens_groups_for->index;
    group->sequence = first_sequence_ + static_cast<std::uint64_t>(current_ - first_);
    if (current_->value.can_copy()) group->gathered.whole = current_->value.copy();
    outcome.group_bytes += group->bytes = sizeof(Group) + (current_->value.can_copy() ? current_->bytes : 0);
    if (const Label* const label = current_->label.get()) {
        group->label = std::make_unique<Label>();
        group->label->order = label->order;
        group->label->request = label->request;
    }
    lineage = {new LineageNode{.place = lineage, .group = group.release()}, Lineage::itself};
    services_.note_group_opened();
}

void Turn::pick_up_reentry() {
    if (stage_.plan.shape != Shape::one_to_many || stage_.is_source() || given_ > 0) return;
    const TrackedItem* const item = tracked_at(current_->lineage);
    if (item == nullptr || !item->reentry) return;
    emitted_ = item->reentry->emitted;
    given_ = emitted_ + item->reentry->failed_parts;
    resume_point_ = item->reentry->resume_point;
    repeats_left_ = resume_point_.empty() ? given_ : 0;
}

void Turn::forget_input() {
    starting_ = true;
    if (!stage_.is_source()) emitted_ = 0;
    given_ = repeats_left_ = 0;
    continued_ = false;
    resume_point_.clear();
    each_.clear();
    open_.clear();
    spare_input_.reset();
}

}  // namespace weirline::engine
