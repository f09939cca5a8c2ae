#include "ack_tracker.hpp"

namespace weirline::engine {
namespace {

void note_error(LineageNode& node, std::unique_ptr<Error> error) {
    Error* none = nullptr;
    if (node.error.compare_exchange_strong(none, error.get())) std::ignore = error.release();
}

ItemOutcome outcome_of(bool has_failed, bool is_abandoned) {
    return has_failed ? ItemOutcome::failed : is_abandoned ? ItemOutcome::pending : ItemOutcome::ok;
}

void count(ItemOutcome outcome, ItemCounts& counts) {
    ++(outcome == ItemOutcome::ok       ? counts.ok
       : outcome == ItemOutcome::failed ? counts.failed
                                        : counts.pending);
}

}  // namespace

void AckBatch::add(AckBatch& other) {
    const ItemCounts more = std::exchange(other.counts, {});
    counts = {counts.read + more.read, counts.ok + more.ok, counts.failed + more.failed,
              counts.skipped + more.skipped, counts.pending + more.pending};
    std::ranges::move(other.acks, std::back_inserter(acks));
    other.acks.clear();
}

LineageNode& AckTracker::add_source(std::size_t source, bool tells_source, bool are_items) {
    LineageNode& anchor = anchors_.emplace_back();
    anchor.source = static_cast<std::uint32_t>(source);
    anchor.tells_source = tells_source;
    anchor.is_item = are_items;
    return anchor;
}

Lineage AckTracker::track(Lineage lineage, std::shared_ptr<TrackedItem> item) {
    const bool counts = item->counts;
    if (counts) read_.fetch_add(1, std::memory_order_relaxed);
    return {new LineageNode{.place = lineage, .tracked = std::move(item), .is_item = counts},
            Lineage::itself};
}

Lineage AckTracker::fail(Lineage lineage, const Error& error, AckBatch& batch) {
    note_error(node_at(lineage), std::make_unique<Error>(error));
    const LineageNode* node = lineage.parent;
    for (; node != nullptr && !node->is_item; node = node->place.parent) {
        if (node->tracked && node->tracked->is_part) return lineage;
    }
    if (node != nullptr && node->tracked && node->tracked->is_part) return lineage;
    has_new_failure_ = true;
    // A failure above the run's items counts as one.
    if (node == nullptr) {
        ++batch.counts.read;
        ++batch.counts.failed;
    }
    return lineage;
}

Lineage AckTracker::join(std::span<Item> items) {
    auto* const node = new LineageNode{std::exchange(items.front().lineage, {})};
    node->joined.reserve(items.size() - 1);
    for (Item& item : items.subspan(1)) node->joined.push_back(std::exchange(item.lineage, {}));
    return {node, Lineage::itself};
}

void AckTracker::release(Lineage lineage, bool is_abandoned, AckBatch& batch) const {
    release(lineage, 1, {.is_abandoned = is_abandoned}, batch);
}

void AckTracker::release(std::span<Item> finished, AckBatch& batch) const {
    for (auto item = finished.begin(); item != finished.end();) {
        const Lineage lineage = item->lineage;
        const auto first = item;
        while (item != finished.end() && item->lineage.parent == lineage.parent) ++item;
        if (lineage.parent == nullptr) continue;
        // Neighbours mostly have one parent, and are then released in one step.
        const auto neighbours = static_cast<std::uint64_t>(item - first);
        if (!lineage.parent->is_anchor()) {
            release(lineage, neighbours, {}, batch);
        } else if (!lineage.parent->tells_source) {
            batch.counts.ok += lineage.parent->is_item ? neighbours : 0;
        } else {
            for (const Item& root : std::span(first, item)) settle_root(root.lineage, {}, batch);
        }
    }
}

// The recursion is no deeper than the pipeline is long.
void AckTracker::release(Lineage lineage, std::uint64_t references, Fate fate, AckBatch& batch) const {
    for (; !lineage.parent->is_anchor(); references = 1) {
        LineageNode& node = *lineage.parent;
        if (fate.error) note_error(node, std::move(fate.error));
        if (fate.is_abandoned) node.is_abandoned.store(true, std::memory_order_relaxed);
        if (fate.has_items) node.has_items.store(true, std::memory_order_relaxed);
        if (node.references.load(std::memory_order_acquire) != references &&
            node.references.fetch_sub(references, std::memory_order_acq_rel) != references)
            return;

        const std::unique_ptr<LineageNode> last(&node);
        if (node.group != nullptr) {
            node.group->place = node.place;
            node.group->is_abandoned = node.is_abandoned;
            batch.acks.emplace_back().group.reset(node.group);
            return;
        }
        fate = {std::unique_ptr<Error>(node.error.load()), node.is_abandoned, node.has_items || node.is_item};
        const ItemOutcome outcome = outcome_of(fate.error != nullptr, fate.is_abandoned);
        if (node.is_item) count(outcome, batch.counts);
        if (node.tracked)
            batch.acks.push_back({0, {0, outcome, nullptr, !fate.is_abandoned}, std::move(node.tracked)});
        const bool is_plain = !fate.error && !fate.is_abandoned;
        for (const Lineage& other : node.joined) {
            if (is_plain && other.parent->is_anchor() && !other.parent->tells_source) {
                batch.counts.ok += other.parent->is_item ? 1 : 0;
                continue;
            }
            release(other, 1,
                    {fate.error ? std::make_unique<Error>(*fate.error) : nullptr, fate.is_abandoned,
                     fate.has_items},
                    batch);
        }
        lineage = node.place;
    }
    settle_root(lineage, std::move(fate), batch);
}

void AckTracker::settle_root(Lineage root, Fate fate, AckBatch& batch) const {
    const LineageNode& anchor = *root.parent;
    const ItemOutcome outcome = outcome_of(fate.error != nullptr, fate.is_abandoned);
    // It was cancelled before it came to be an item.
    const bool was_on_its_way =
        !anchor.is_item && outcome == ItemOutcome::pending && !fate.has_items && wants_items_;
    batch.counts.read += was_on_its_way ? 1 : 0;
    if (anchor.is_item || was_on_its_way) count(outcome, batch.counts);
    if (anchor.tells_source)
        batch.acks.push_back(
            {anchor.source, {root.ordinal, outcome, std::move(fate.error), !fate.is_abandoned}});
}

bool AckTracker::commit(AckBatch& batch) {
    const auto add = [](std::atomic<std::uint64_t>& total, std::uint64_t& more) {
        if (more > 0) total.fetch_add(std::exchange(more, 0), std::memory_order_relaxed);
    };
    add(read_, batch.counts.read);
    add(ok_, batch.counts.ok);
    add(failed_, batch.counts.failed);
    add(skipped_, batch.counts.skipped);
    add(abandoned_, batch.counts.pending);
    if (batch.acks.empty()) return false;
    const std::lock_guard lock(mutex_);
    std::ranges::move(batch.acks, std::back_inserter(queued_acks_));
    batch.acks.clear();
    return true;
}

void AckTracker::deliver() {
    std::unique_lock lock(mutex_);
    if (std::exchange(is_delivering_, true)) return;
    for (; !queued_acks_.empty(); lock.lock()) {
        std::vector<Ack> acks = std::exchange(queued_acks_, {});
        lock.unlock();
        for (const Ack& ack : acks) tell_(ack);
        acks.clear();
    }
    is_delivering_ = false;
    changed_.notify_all();
}

void AckTracker::end_receipt() {
    const std::lock_guard lock(mutex_);
    if (--receipts_ == 0) changed_.notify_all();
}

void AckTracker::await(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] {
        const std::lock_guard lock(mutex_);
        changed_.notify_all();
    });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
        return (receipts_ == 0 || stop.stop_requested()) && !is_delivering_ && queued_acks_.empty();
    });
}

}  // namespace weirline::engine
