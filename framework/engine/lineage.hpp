#pragma once

// Everything that is made from a source's item forms a tree, and the item has settled when its last leaf has.
// Most items never fan out, so a node is made only where one does, or where a failure has to be noted.

#include <weirline/call.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace weirline::engine {

struct Group;
struct LineageNode;

// A place in that tree. It counts as one reference to `parent`, which AckTracker::release() gives back.
struct Lineage {
    // In place of an ordinal: the place of the node `parent` itself.
    static constexpr std::uint64_t itself = ~std::uint64_t{0};

    LineageNode* parent = nullptr;
    std::uint64_t ordinal = 0;
};

// The parent of all of one source's items is its anchor, a node that has no place and counts no references.
struct LineageNode {
    bool is_anchor() const { return place.parent == nullptr; }
    // A turn makes or ends hundreds at once, which is more than the allocator keeps ready for a thread.
    static void* operator new(std::size_t bytes);
    static void operator delete(void* node);

    // Fixed before the node is shared.
    Lineage place{};
    std::vector<Lineage> joined{};  // The other items of a batch, whose first item had `place`.
    std::shared_ptr<TrackedItem> tracked{};
    Group* group = nullptr;     // Owned.
    std::uint32_t source = 0;   // Of an anchor.
    bool tells_source = false;  // Of an anchor.
    bool is_item = false;       // It counts among the run's items. For an anchor, its children do.

    std::atomic<bool> is_abandoned{false};  // Something below it was cancelled.
    std::atomic<bool> has_items{false};     // One of the run's items was made below it.
    std::atomic<std::uint64_t> references{1};
    std::atomic<Error*> error{nullptr};  // Owned. One of the failures at or below it.
};

// The node at this place, which is made if there is none yet.
inline LineageNode& node_at(Lineage& lineage) {
    if (lineage.ordinal != Lineage::itself) lineage = {new LineageNode{lineage}, Lineage::itself};
    return *lineage.parent;
}

// A second reference to the same place.
inline Lineage share(Lineage& lineage) {
    node_at(lineage).references.fetch_add(1, std::memory_order_relaxed);
    return lineage;
}

// Null unless a tracked item begins at this very place.
inline const TrackedItem* tracked_at(const Lineage& lineage) {
    return lineage.ordinal == Lineage::itself ? lineage.parent->tracked.get() : nullptr;
}

Origin origin_of(Lineage lineage);

// Gives the outputs of one input their places. It takes references in bulk, to save an atomic step for each.
class Offspring {
public:
    Lineage next(Lineage& input, std::uint64_t ordinal) {
        if (parent_ == nullptr) {
            const bool is_shared = input.ordinal == Lineage::itself;
            parent_ = &node_at(input);
            spare_ = bulk;
            if (is_shared) {
                parent_->references.fetch_add(bulk, std::memory_order_relaxed);
            } else {
                parent_->references.store(1 + bulk, std::memory_order_relaxed);
            }
        }
        --spare_;
        return {parent_, ordinal};
    }

    // Call it while the input still has its own reference.
    void end() {
        if (parent_ != nullptr)
            std::exchange(parent_, nullptr)->references.fetch_sub(spare_, std::memory_order_acq_rel);
    }

private:
    static constexpr std::uint64_t bulk = std::uint64_t{1} << 48U;

    LineageNode* parent_ = nullptr;
    std::uint64_t spare_ = 0;
};

}  // namespace weirline::engine
