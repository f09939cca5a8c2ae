// The end of a turn: its products go to the edges, in order, as there is room.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {
namespace {

// Long enough to make a trip to the lock cheap, and short enough to keep the cores evenly loaded.
constexpr Duration turn_target = std::chrono::microseconds(50);
constexpr std::size_t most_turn_steps = 256;
constexpr Duration light_step = std::chrono::nanoseconds(100);
constexpr Duration turn_overhead = std::chrono::nanoseconds(500);

}  // namespace

void Dataflow::end_turn(Slot& slot) {
    Stage& stage = slot.stage;
    TurnOutcome& outcome = slot.outcome;
    --running_;
    const bool had_room = cut(slot);
    resize_turns(stage, slot);

    if (outcome.fatal) {
        fail(blame(stage, std::move(*outcome.fatal)));
        cancel_stage(stage);
    } else if (outcome.failure && options_.policy == FailurePolicy::fail_fast) {
        fail(std::move(*outcome.failure));
    } else if (outcome.closes_run) {
        ending_.closed = true;
        cancel_stages();
    }

    if (outcome.last == Step::done) {
        end_call(slot);
        slot.phase = Slot::Phase::draining;
    } else if (outcome.last == Step::more || slot.woken) {
        if (outcome.began_call) slot.time_left = stage.plan.options.timeout.value_or(Duration());
        stop_clock(slot);
        slot.phase = Slot::Phase::ready;
    } else {
        slot.phase = Slot::Phase::waiting;
        if (outcome.wake_after) timers_.arm(slot.wake_timer, timers_.now() + *outcome.wake_after);
    }
    flush(slot, had_room);
}

// Lets the turn start no further step, and gives back its unstarted inputs and its reservation.
// Says whether it had one, in which case its products may pass the slots that wait for room.
bool Dataflow::cut(Slot& slot) {
    Stage& stage = slot.stage;
    light_turns_ -= std::exchange(slot.light, false) ? 1 : 0;
    const std::size_t started = slot.cursor.exchange(Slot::cut, std::memory_order_acq_rel);
    while (slot.claimed > started) {
        stage.input.hand_back(std::move(slot.inputs[--slot.claimed]));
        --stage.tally.in;
    }
    const Credit reserved = std::exchange(slot.reserved, {});
    for (Stage* consumer : stage.consumers) consumer->input.unreserve(reserved);
    return reserved.items > 0;
}

void Dataflow::resize_turns(Stage& stage, const Slot& slot) {
    const Duration took = std::max(slot.outcome.took, Duration(1));
    const auto affordable = static_cast<std::size_t>(turn_target * slot.outcome.steps / took);
    stage.turn_steps =
        std::clamp<std::size_t>(std::min(affordable, 2 * stage.turn_steps), 1, most_turn_steps);
    // A short turn says little: most of its time goes to reading the clock and warming the cache.
    const Duration margin = stage.light ? turn_overhead : Duration();
    stage.light = stage.plan.execution == Execution::cpu && took < light_step * slot.outcome.steps + margin;
    if (slot.outcome.began_call) stage.turn_inputs = std::max<std::size_t>(1, 2 * slot.claimed);
}

bool Dataflow::rescue_slow_turns() {
    bool look_again = std::exchange(needs_watching_, false);
    for (const auto& stage : stages_) {
        for (std::size_t index = 0; index < stage->slots.size() && stage->calls > 0; ++index) {
            Slot& slot = *stage->slots[index];
            if (slot.phase != Slot::Phase::running || (slot.reserved.items == 0 && !slot.light)) continue;
            if (std::exchange(slot.seen_running, true)) {
                stage->turn_steps = 1;
                stage->light = false;
                flush(slot, cut(slot));
            } else {
                look_again = true;
            }
        }
    }
    return look_again;
}

void Dataflow::end_call(Slot& slot) {
    timers_.disarm(slot.timeout_timer);
    slot.in_call = false;
    --slot.stage.calls;
    ++slot.call_number;
    slot.wakers = 0;
    if (slot.interrupt.load(std::memory_order_relaxed) != Interrupt::none) {
        slot.interrupt.store(Interrupt::none);
        slot.stop = std::stop_source();
    }
}

[[gnu::flatten]] void Dataflow::flush(Slot& slot, bool ahead_of_waiters) {
    if (slot.parked) return;
    Stage& stage = slot.stage;
    const std::size_t published = slot.published.load(std::memory_order_acquire);
    // A slot's inputs are consecutive, so once the first has its place the others follow.
    if (slot.committed < published && stage.is_ordered() && !stage.cancelled &&
        slot.inputs[slot.retired].sequence != stage.next_in_order) {
        stage.out_of_order.emplace(slot.inputs[slot.retired].sequence, &slot);
        slot.parked = true;
        return;
    }
    if (ahead_of_waiters) commit_plain_run(slot, published);
    for (; slot.committed < published; ++slot.committed) {
        Product& product = slot.products[slot.committed];
        if (product.target != nullptr && !product.target->cancelled) {
            Edge& edge = product.target->input;
            if (!edge.admits(product.bytes) || (!ahead_of_waiters && !edge.waiters.empty())) {
                edge.waiters.push_back(&slot);
                slot.parked = true;
                return;
            }
        }
        commit(slot, product);
    }
    if (slot.phase == Slot::Phase::ready) stage.ready.push_back(&slot);
    if (slot.phase == Slot::Phase::draining) vacate(slot);
}

// The commonest products without the general bookkeeping: a source's items, outputs that take their
// inputs' places, and what a sink has finished with.
void Dataflow::commit_plain_run(Slot& slot, std::size_t published) {
    Stage& stage = slot.stage;
    if (stage.routes || stage.is_batch() || cancelled_) return;
    Stage* const target = stage.consumers.empty() ? nullptr : stage.consumers.front();
    Product* product = slot.products.data() + slot.committed;
    const Item* input = slot.inputs.data() + slot.retired;
    const auto move_to = [&](Item& cell, std::size_t& room, Product::Descent descent) {
        if (product->marks.descent != descent || product->target != target || product->bytes > room)
            return false;
        room -= product->bytes;
        cell.bytes = product->bytes;
        cell.value.fill_from((product++)->value);
        return true;
    };

    std::size_t count = published - slot.committed;
    if (stage.is_source()) {
        count = target->input.push_run(count, [&](Item& cell, std::size_t& room) {
            if (!move_to(cell, room, Product::Descent::child)) return false;
            cell.lineage = descend(slot, Product::Descent::child);
            return true;
        });
    } else {
        // The last input is left to commit(), so each one here has a successor whose credit it frees.
        const std::size_t most = std::min(count, std::max(slot.claimed - slot.retired, std::size_t{1}) - 1);
        std::size_t freed_bytes = 0;
        if (target == nullptr) {
            for (count = 0; count < most && product[count].marks.tally == Product::Tally::out; ++count) {
                lineages_.release(input->lineage);
                freed_bytes += (++input)->bytes;
            }
        } else {
            count = target->input.push_run(most, [&](Item& cell, std::size_t& room) {
                if (!move_to(cell, room, Product::Descent::inherit)) return false;
                cell.lineage = input->lineage;
                freed_bytes += (++input)->bytes;
                return true;
            });
        }
        stage.input.release(Credit{count, freed_bytes});
        stage.next_in_order += count;
        slot.retired += count;
    }
    stage.tally.out += count;
    slot.committed += count;
}

void Dataflow::commit(Slot& slot, Product& product) {
    Stage& stage = slot.stage;
    if (product.marks.tally == Product::Tally::out) ++stage.tally.out;
    if (product.marks.tally == Product::Tally::dropped) ++stage.tally.dropped;

    if (product.marks.descent != Product::Descent::none) {
        Lineage* lineage = descend(slot, product.marks.descent);
        if (product.marks.shares_onward) slot.shared_lineage = Lineages::retain(lineage);
        if (product.target == stage.failures) note_failure(stage, product.value.as<Failure>(), *lineage);

        if (product.target != nullptr && !product.target->cancelled) [[likely]] {
            product.target->input.push(product.value, lineage, product.bytes);
        } else if (product.target == nullptr && !product.marks.unfinished) {
            lineages_.release(lineage);
        } else {
            Item item{std::move(product.value), lineage};
            discard(item);
        }
    }
    retire_inputs(slot, product);
}

Lineage* Dataflow::descend(Slot& slot, Product::Descent descent) {
    Stage& stage = slot.stage;
    if (descent == Product::Descent::inherit)
        return std::exchange(slot.inputs[slot.retired].lineage, nullptr);
    if (descent == Product::Descent::same) return slot.shared_lineage;
    if (stage.is_source()) return lineages_.root(stage.index, stage.tally.in++, stage.plan.wants_settled);
    if (descent == Product::Descent::child) {
        return lineages_.child(slot.inputs[slot.retired].lineage, slot.next_ordinal++);
    }
    std::vector<Lineage*> parents;
    parents.reserve(slot.claimed);
    for (std::size_t index = 0; index < slot.claimed; ++index) {
        parents.push_back(std::exchange(slot.inputs[index].lineage, nullptr));
    }
    return lineages_.join(std::move(parents));
}

[[gnu::noinline]] void Dataflow::note_failure(Stage& stage, Failure& failure, Lineage& lineage) {
    lineage.failed = true;
    failure.item = origin_of(lineage).item;
    // A branch's condition runs in its producer's turn, and fails in its own name.
    Stage* blamed = &stage;
    for (Stage* consumer : stage.consumers) {
        if (consumer->plan.name == failure.stage) blamed = consumer;
    }
    if (blamed != &stage) ++blamed->tally.in;
    if (blamed->tally.failed++ == 0) blamed->tally.first_error = failure.error;
}

void Dataflow::retire_inputs(Slot& slot, const Product& product) {
    Stage& stage = slot.stage;
    for (std::uint32_t count = 0; count < product.marks.retires; ++count) {
        const Item& input = slot.inputs[slot.retired++];
        if (input.lineage != nullptr) {
            if (product.marks.unfinished) input.lineage->abandoned = true;
            lineages_.release(input.lineage);
        }
        stage.next_in_order = input.sequence + 1;
        slot.next_ordinal = 0;
        // The next input becomes the one that the slot may hold without credit.
        if (slot.retired < slot.claimed && !stage.is_batch()) stage.input.release(slot.inputs[slot.retired]);
    }
}

void Dataflow::unblock(Stage& stage) {
    const auto resume = [this](Slot& slot, bool ahead_of_waiters) {
        slot.parked = false;
        flush(slot, ahead_of_waiters);
    };
    while (!stage.out_of_order.empty() &&
           (stage.out_of_order.begin()->first == stage.next_in_order || stage.cancelled)) {
        resume(*stage.out_of_order.extract(stage.out_of_order.begin()).mapped(), false);
    }
    Edge& edge = stage.input;
    while (stage.cancelled && !edge.empty()) {
        Item item;
        edge.claim(0, item);
        edge.release(item);
        discard(item);
    }
    while (!edge.waiters.empty()) {
        Slot& slot = *edge.waiters.front();
        if (!stage.cancelled && !edge.admits(slot.products[slot.committed].bytes)) break;
        edge.waiters.pop_front();
        resume(slot, true);
    }
}

}  // namespace weirline::engine
