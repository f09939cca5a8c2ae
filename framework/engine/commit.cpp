// A turn's products go to the edges, in order, as there is room.

#include "dataflow.hpp"

#include <algorithm>

namespace weirline::engine {

void Dataflow::flush(Slot& slot, bool ahead_of_waiters) {
    Stage& stage = slot.stage;
    stage.refused = false;
    if (!slot.parked) commit_products(slot, ahead_of_waiters);
    if (slot.parked) {
        // The stage that it waits for may need the same limit.
        if (slot.phase == Slot::Phase::ready && slot.permit.held()) {
            slot.permit.end(limits::Evidence::healthy, timers_.now());
            slot.needs_admission = true;
        }
    } else if (slot.phase == Slot::Phase::ready) {
        const bool asks =
            std::exchange(slot.needs_admission, false) && slot.interrupt.load() == Interrupt::none;
        (asks ? stage.resuming : stage.ready).push_back(&slot);
    } else if (slot.phase == Slot::Phase::draining) {
        return vacate(slot);
    }
    Memory::recharge(slot);
}

[[gnu::flatten]] void Dataflow::commit_products(Slot& slot, bool ahead_of_waiters) {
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
                ++stage.gauges.without_room;
                slot.parked = true;
                return;
            }
        }
        commit(slot, product);
    }
}

// The commonest products without the general bookkeeping: a source's items, outputs that take their
// inputs' places, and what a sink has finished with.
void Dataflow::commit_plain_run(Slot& slot, std::size_t published) {
    Stage& stage = slot.stage;
    if (stage.routes || stage.is_batch() || cancelled_ || !stage.memory.shared.empty()) return;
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
    if (product.marks.tally >= Product::Tally::done_earlier)
        lineages_.count_earlier(product.marks.tally == Product::Tally::failed_earlier);

    if (product.marks.descent != Product::Descent::none) {
        Lineage* lineage = descend(slot, product.marks.descent);
        if (stage.plan.wiring.begins_items && slot.labels[slot.committed].item)
            lineages_.track(lineage, std::move(slot.labels[slot.committed].item));
        if (product.marks.shares_onward) slot.shared_lineage = Lineages::retain(lineage);
        if (product.target == stage.failures) note_failure(stage, product.value.as<Failure>(), *lineage);

        if (product.target != nullptr && !product.target->cancelled) [[likely]] {
            deliver(slot, product, lineage);
        } else if (product.target == nullptr && !product.marks.unfinished) {
            lineages_.release(lineage);
        } else {
            Item item{std::move(product.value), lineage};
            discard(item);
        }
    }
    retire_inputs(slot, product);
}

void Dataflow::deliver(Slot& slot, Product& product, Lineage* lineage) {
    Stage& target = *product.target;
    if (!slot.stage.routes || &target == slot.stage.failures) {
        target.input.push(product.value, lineage, product.bytes);
        return;
    }
    Label& label = slot.labels[slot.committed];
    // Copies of one record that meet again must not have one origin.
    if (const auto& from = target.plan.from;
        tracks_items_ && from.size() > 1 && !slot.stage.plan.wiring.reenters) {
        Lineage* const above = lineage;
        lineage = lineages_.child(above, std::ranges::find(from, slot.stage.plan.name) - from.begin());
        lineages_.release(above);
    }
    if (const auto shared = std::move(label.shared))
        memory_.share(target, target.input.next_sequence(), shared);
    if (!target.guard) return target.input.push(product.value, lineage, product.bytes);
    const std::uint64_t sequence = target.input.hold(product.bytes);
    target.guard->lobby.arrive(
        {{std::move(product.value), lineage, product.bytes, sequence}, std::move(label.ticket)});
    target.refused = false;
}

Lineage* Dataflow::descend(Slot& slot, Product::Descent descent) {
    Stage& stage = slot.stage;
    if (descent == Product::Descent::inherit)
        return std::exchange(slot.inputs[slot.retired].lineage, nullptr);
    if (descent == Product::Descent::same) return slot.shared_lineage;
    if (stage.is_source()) {
        return lineages_.root(stage.index, stage.tally.in++, stage.plan.wants_settled,
                              !stage.is_above_items && !stage.plan.wiring.begins_items);
    }
    if (descent == Product::Descent::child) {
        Lineage* const input = slot.inputs[slot.retired].lineage;
        const Reentry* reentry =
            input->tracked && input->tracked->reentry ? &*input->tracked->reentry : nullptr;
        const std::uint64_t passed_over = reentry == nullptr ? 0 : reentry->emitted + reentry->failed_parts;
        return lineages_.child(input, passed_over + slot.next_ordinal++);
    }
    std::vector<Lineage*> parents;
    parents.reserve(slot.claimed);
    for (std::size_t index = 0; index < slot.claimed; ++index) {
        parents.push_back(std::exchange(slot.inputs[index].lineage, nullptr));
    }
    return lineages_.join(std::move(parents));
}

[[gnu::noinline]] void Dataflow::note_failure(Stage& stage, Failure& failure, Lineage& lineage) {
    if (!lineage.error) lineage.error = std::make_unique<Error>(failure.error);
    lineages_.count_failure(lineage);
    failure.item = origin_of(lineage).item;
    // A branch's condition runs in its producer's turn, and fails in its own name.
    Stage* blamed = &stage;
    for (Stage* consumer : stage.consumers) {
        if (consumer->plan.name == failure.stage) blamed = consumer;
    }
    if (blamed != &stage) ++blamed->tally.in;
    ++failed_;
    if (blamed->tally.failed++ == 0) blamed->tally.first_error = failure.error;
    add_failures(blamed->tally.failures, failure.error, 1);
}

void Dataflow::retire_inputs(Slot& slot, const Product& product) {
    Stage& stage = slot.stage;
    for (std::uint32_t count = 0; count < product.marks.retires; ++count) {
        const Item& input = slot.inputs[slot.retired++];
        if (input.lineage != nullptr) {
            if (product.marks.unfinished) input.lineage->abandoned = true;
            lineages_.release(input.lineage);
        }
        if (!stage.memory.shared.empty()) memory_.unshare(stage, input.sequence);
        stage.next_in_order = input.sequence + 1;
        slot.next_ordinal = 0;
        // The next input becomes the one that the slot may hold without credit.
        if (slot.retired < slot.claimed && !stage.is_batch()) stage.input.release(slot.inputs[slot.retired]);
    }
}

void Dataflow::unblock(Stage& stage) {
    const auto unpark = [this](Slot& slot, bool ahead_of_waiters) {
        slot.parked = false;
        flush(slot, ahead_of_waiters);
    };
    while (!stage.out_of_order.empty() &&
           (stage.out_of_order.begin()->first == stage.next_in_order || stage.cancelled)) {
        unpark(*stage.out_of_order.extract(stage.out_of_order.begin()).mapped(), false);
    }
    Edge& edge = stage.input;
    if (stage.cancelled) discard_inputs(stage);
    while (!edge.waiters.empty()) {
        Slot& slot = *edge.waiters.front();
        if (!stage.cancelled && !edge.admits(slot.products[slot.committed].bytes)) break;
        edge.waiters.pop_front();
        --slot.stage.gauges.without_room;
        unpark(slot, true);
    }
}

}  // namespace weirline::engine
