#include "call_policy.hpp"
#include "limits/key_table.hpp"
#include "turn.hpp"

#include <weirline/suggest.hpp>

namespace weirline::engine {
namespace {

// Keeping track of less than this would cost more than counting it twice.
constexpr Bytes least_shared = kibibytes(16);
constexpr Bytes longest_order_key = kibibytes(4);

}  // namespace

Lineage Turn::inherited_lineage() {
    offspring_.end();
    return std::exchange(current_->lineage, {});
}

void Turn::record_step(Step step) {
    const bool is_sink = stage_.plan.role == Role::sink;
    const bool ends_input = step == Step::done && !stage_.is_source();
    if (output_->has_value() && !is_sink) {
        const bool is_only_output = ends_input && stage_.plan.shape == Shape::one_to_one && given_ == 0;
        add_output(*output_, is_only_output ? inherited_lineage() : next_lineage(), output_bytes_);
        ++emitted_;
        ++given_;
    } else if (ends_input && skipped_as_failed_) {
        ++acks.counts.read;
        ++(*std::exchange(skipped_as_failed_, std::nullopt) ? acks.counts.failed : acks.counts.skipped);
    } else {
        output_->reset();
        if (ends_input && (is_sink || given_ == 0)) ++(is_sink ? outcome.out : outcome.dropped);
    }
    if (ends_input) finish_input();
}

void Turn::record_batch() {
    const bool is_sink = stage_.plan.role == Role::sink;
    if (output_->has_value() && !is_sink) {
        if (std::ranges::any_of(each_, [](const OneOfBatch& one) { return one.error || one.is_cancelled; }))
            return record_trouble(Step::done,
                                  Error{"misuse", "a batch cannot have both emit() and fail_at()"});
        if (current_->label) current_->label->request.reset();  // The output is no one request's.
        add_output(*output_, AckTracker::join({current_, end_}), output_bytes_);
        while (current_ != end_) finish_input();
        return;
    }
    output_->reset();
    itemise_batch();
    for (OneOfBatch& one : each_) {
        if (one.is_cancelled) {
            tracker_.release(inherited_lineage(), true, acks);
        } else if (one.error) {
            add_failure(inherited_lineage(), stage_, std::move(*one.error), std::move(current_->value),
                        current_->bytes);
        } else if (one.output.has_value() && !is_sink) {
            add_output(one.output, inherited_lineage(), one.bytes);
        } else {
            ++(is_sink ? outcome.out : outcome.dropped);
        }
        finish_input();
    }
}

// Without an error, the call was cancelled.
void Turn::record_trouble(Step step, std::optional<Error> error) {
    output_->reset();
    item_.reset();
    skipped_as_failed_.reset();
    must_end_ = true;  // No room is reserved for failures, so this has to be the turn's last step.
    if (stage_.is_batch()) itemise_batch();
    if (!error && stage_.is_batch()) {
        // The results of earlier attempts stand.
        for (const std::size_t index : open_) each_[index] = {.is_cancelled = true};
        record_batch();
    } else if (!error || error->severity == Severity::fatal || stage_.takes_failures() ||
               (stage_.is_source() && step == Step::done)) {
        outcome.fatal = std::move(error);
        if (stage_.is_source() || step != Step::done) return;
        for (const Item* const last = stage_.is_batch() ? end_ : current_ + 1; current_ != last;
             finish_input())
            tracker_.release(inherited_lineage(), true, acks);
    } else if (step != Step::done) {
        add_failure(next_lineage(), stage_, std::move(*error), std::move(failed_part_), 0);
        ++given_;
        if (stage_.is_source()) ++emitted_;
    } else if (stage_.is_batch()) {
        for (const std::size_t index : open_) {
            if (!each_[index].error) each_[index].error = error;
        }
        record_batch();
    } else {
        Value input = std::move(spare_input_.has_value() ? spare_input_ : current_->value);
        if (Failure* const failure = add_failure(inherited_lineage(), stage_, std::move(*error),
                                                 std::move(input), current_->bytes)) {
            failure->emitted += emitted_;
            failure->failed_parts = given_ - emitted_;
            if (repeats_left_ == 0) failure->resume_point = resume_point_;
        }
        finish_input();
    }
}

void Turn::settle_cost(const Value& answer) {
    billing.actual.resize(stage_.limits.size());
    for (std::size_t index = 0; index < stage_.limits.size(); ++index) {
        const Limit& limit = stage_.limits[index];
        try {
            if (const auto actual = limits::KeyTable::actual_of(limit, answer))
                billing.actual[index] = billing.actual[index].value_or(0) + *actual;
        } catch (const std::exception& trouble) {
            const std::string name = in_quotes(limit.options().name);
            stage_.notes.count("calls counted at their cost, since the \"actual\" of " + name + " gave none",
                               1);
            if (!std::exchange(has_warned_of_actual_, true))
                stage_.notes.warn("the \"actual\" of " + name + " gave no cost: " + trouble.what());
        }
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

// Only a batch's outputs and the failures have no cells ready, and the stage leaves those alone during a
// turn.
inline Item& Turn::free_cell(std::size_t target) {
    Outbox& outbox = outboxes[target];
    if (stage_.is_batch() || target == stage_.consumers.size()) {
        outbox.take_in();
        outbox.items.reserve(1);
        outbox.first_cell = outbox.items.end();
        outbox.filled.store(0, std::memory_order_relaxed);
    }
    return outbox.first_cell[outbox.filled.load(std::memory_order_relaxed)];
}

void Turn::add_output(Value& output, Lineage lineage, std::size_t bytes) {
    if (stage_.routes || has_request()) return route(output, lineage, bytes);
    made_bytes_ += bytes;
    ++outcome.out;
    put(0, output, lineage, bytes);
}

inline void Turn::put(std::size_t target, Value& output, Lineage lineage, std::size_t bytes) {
    Item& cell = free_cell(target);
    cell.value = std::move(output);  // Mostly it is there already.
    cell.lineage = lineage;
    cell.bytes = bytes;
    publish(target);
}

// `at` is the consumer whose condition is being tested. A condition is no part of the call, so the call's
// timeout does not stop it.
void Turn::find_takers(const Value& output, const Reentry* reentry, const Stage*& at) {
    std::optional<std::size_t> otherwise;
    bool has_matched = false;
    for (std::size_t target = 0; target < conditions_.size(); ++target) {
        const StagePlan& branch = (at = stage_.consumers[target])->plan;
        if (reentry != nullptr && reentry->after.empty()) {
            if (branch.name == reentry->stage) takers_.push_back(target);
        } else if (reentry != nullptr && std::ranges::count(branch.from, reentry->after) == 0) {
            continue;
        } else if (branch.otherwise) {
            otherwise = target;
        } else if (!conditions_[target] || conditions_[target](output, cancellation_)) {
            takers_.push_back(target);
            has_matched = has_matched || conditions_[target];
        }
    }
    if (otherwise && !has_matched) takers_.push_back(*otherwise);
}

void Turn::route(Value& output, Lineage lineage, std::size_t bytes) {
    const Reentry* const reentry = item_ && item_->reentry ? &*item_->reentry : nullptr;
    if (item_) lineage = tracker_.track(lineage, std::move(item_));
    const Stage* at = &stage_;
    takers_.clear();
    try {
        if (stage_.plan.size_of) bytes = std::min(stage_.plan.size_of(output), no_bound >> 16U);
        find_takers(output, reentry, at);
        for (std::size_t copy = 1; copy < takers_.size(); ++copy) {
            at = stage_.consumers[takers_[copy]];
            free_cell(takers_[copy]).value = output.copy();
        }
    } catch (...) {
        for (const std::size_t target : takers_) free_cell(target).value.reset();
        must_end_ = true;
        ++outcome.out;
        if (interruption() != Interrupt::cancel) {
            if (Failure* const failure = add_failure(lineage, *at, current_error(), std::move(output), bytes))
                failure->after = reentry == nullptr ? stage_.plan.name : reentry->after;
            return;
        }
        output.reset();
        return tracker_.release(lineage, true, acks);
    }
    ++(takers_.empty() ? outcome.dropped : outcome.out);
    if (takers_.empty()) {
        output.reset();
        return tracker_.release(lineage, false, acks);
    }
    made_bytes_ += bytes;
    if (takers_.size() > 1 || stage_.labels_outputs || has_request()) return hand_out(output, lineage, bytes);
    put(takers_.front(), output, lineage, bytes);
}

// The copies for all takers but the first are in their cells.
void Turn::hand_out(Value& output, Lineage lineage, std::size_t bytes) {
    std::shared_ptr<SharedBody> shared;
    if (takers_.size() > 1 && std::min(output.shared_size(), bytes) >= least_shared.count) {
        shared = std::make_shared<SharedBody>(std::min(output.shared_size(), bytes), takers_.size());
        outcome.shared_bytes += shared->bytes * (takers_.size() - 1);
    }
    MergeOrder::Tokens tokens;
    if (!stage_.is_source() && current_->label) tokens = current_->label->order;
    for (MergeOrder* order : stage_.starts_orders) {
        const MergeOrder::Rank rank(first_sequence_ + static_cast<std::uint64_t>(current_ - first_), given_);
        tokens.push_back(std::make_shared<const MergeOrder::Token>(*order, rank));
    }

    free_cell(takers_.front()).value = std::move(output);
    for (const std::size_t target : takers_) {
        const Stage& taker = *stage_.consumers[target];
        Item& cell = free_cell(target);
        cell.bytes = bytes;
        cell.lineage = target == takers_.back() ? lineage : share(lineage);
        if (taker.numbers_its_ways && !stage_.plan.wiring.reenters) {
            const auto& from = taker.plan.from;
            cell.lineage = {
                &node_at(cell.lineage),
                static_cast<std::uint64_t>(std::ranges::find(from, stage_.plan.name) - from.begin())};
        }
        if (shared) cell.own_label().shared = shared;
        if (has_request())
            cell.own_label().request = stage_.is_source() ? request_ : current_->label->request;
        if (taker.needs_tickets) label_for(taker, cell);
        for (const auto& token : tokens) {
            if (std::ranges::count(taker.within_orders, token->order()) > 0)
                cell.own_label().order.push_back(token);
        }
        publish(target);
    }
}

void Turn::label_for(const Stage& taker, Item& cell) {
    Label& label = cell.own_label();
    label.ticket = CallPolicy::ticket_for(taker.limits, cell.value, now());
    if (!taker.plan.options.order_by) return;
    try {
        std::string key = taker.plan.options.order_by(cell.value);
        if (key.size() > longest_order_key.count)
            throw StageError("order_by", "its key is longer than " + to_string(longest_order_key));
        label.order_key = std::move(key);
    } catch (...) {
        label.ticket = {.attempts = 1, .error = current_error(), .standing = limits::Ticket::Standing::fails};
    }
}

Failure* Turn::add_failure(Lineage lineage, const Stage& at, Error error, Value input, std::size_t bytes) {
    outcome.failures.push_back(
        {&at, error,
         (stage_.gets_requests || stage_.plan.wiring.port) && services_.is_answered(origin_of(lineage))});
    if (Group* const group = stage_.may_be_gathered ? Group::around(lineage) : nullptr) {
        const bool is_its_input =
            at.opens_groups_for != nullptr && at.opens_groups_for->index == group->gather;
        if (!is_its_input)
            error.message = "a part failed in stage " + in_quotes(at.plan.name) + ": " + error.message;
        group->fail(std::move(error), !is_its_input || given_ > 0);
        tracker_.release(lineage, false, acks);
        return nullptr;
    }
    const std::size_t target = stage_.consumers.size();
    Item& cell = free_cell(target);
    cell.lineage = tracker_.fail(lineage, error, acks);
    Failure failure;
    failure.stage = at.plan.name;
    failure.error = std::move(error);
    failure.item = origin_of(cell.lineage).item;
    if (!stage_.limits.empty() && &at == &stage_) failure.attempts = ticket.attempts;
    failure.input = std::move(input);
    // A retry has to make all the parts again.
    if (failure.input.holds<Gathered>()) {
        failure.stage = stage_.plan.gathers;
        failure.emitted = failure.input.as<Gathered>().had_parts ? 1 : 0;
        failure.input = Value(std::move(failure.input.as<Gathered>().whole));
    }
    cell.bytes = bytes + failure.byte_size();
    cell.value.emplace(std::move(failure));
    publish(target);
    return &cell.value.as<Failure>();
}

}  // namespace weirline::engine
