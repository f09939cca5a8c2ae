#pragma once

#include <weirline/call.hpp>
#include <weirline/report.hpp>
#include <weirline/work.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

namespace weirline::engine {

// One node of the tree that grows from a source's item. An item in flight holds a reference to its
// node and a node holds its parent, so the root is released when the last descendant is.
//
// The run's lock guards `references` and the marks. The rest is fixed while the node is held.
struct Lineage {
    Lineage* parent = nullptr;
    std::uint64_t ordinal = 0;
    std::unique_ptr<std::vector<Lineage*>> joined;  // A batch's items after the first, its `parent`.
    std::unique_ptr<Error> error;                   // One of the failures at or below it.
    std::shared_ptr<TrackedItem> tracked;
    std::uint32_t references = 0;

    std::uint16_t source = 0;
    bool tells_source = false;
    bool is_item = false;
    bool has_items = false;  // It stands above the run's items, and one was made from it.
    bool abandoned = false;
};

Origin origin_of(const Lineage& lineage);

struct Settled {
    std::size_t source;
    Settlement settlement;
    // If there is one, it is told in place of the source.
    std::shared_ptr<TrackedItem> tracked{};
    bool complete = true;
};

// Makes and recycles nodes, and counts each item once, when its node is released.
// Every function that returns a node gives the caller one reference to it.
class Lineages {
public:
    Lineage* root(std::size_t source, std::uint64_t item, bool tells_source, bool is_item) {
        Lineage* node = make(nullptr, item);
        node->source = static_cast<std::uint16_t>(source);
        node->tells_source = tells_source;
        node->is_item = is_item;
        counts_.read += is_item ? 1 : 0;
        return node;
    }

    // Makes a new node stand for `item`.
    Lineage* track(Lineage* node, std::shared_ptr<TrackedItem> item);
    void count_earlier(bool had_failed) {
        ++counts_.read;
        ++(had_failed ? counts_.failed : counts_.skipped);
    }
    // A failure above the run's items counts as one.
    void count_failure(const Lineage& node);
    // For items that have come and gone without a node.
    void count_ok(std::uint64_t items) {
        counts_.read += items;
        counts_.ok += items;
    }
    // What is cancelled above the items from now on was never going to be one.
    void end_items() { wants_items_ = false; }

    Lineage* child(Lineage* parent, std::uint64_t ordinal) { return make(retain(parent), ordinal); }

    // Takes over one reference to each parent.
    Lineage* join(std::vector<Lineage*> parents);

    static Lineage* retain(Lineage* node) {
        ++node->references;
        return node;
    }

    void release(Lineage* node) {
        if (--node->references == 0) retire(node);
    }

    void abandon(Lineage* node) {
        node->abandoned = true;
        release(node);
    }

    ItemCounts counts() const;
    // As against a failure of an earlier run, also one that has been tried again.
    bool has_new_failure() const { return has_new_failure_; }
    std::size_t nodes_held() const { return nodes_.size() - free_.size(); }
    // For the sources that asked to be told. The caller empties it.
    std::vector<Settled>& newly_settled() { return newly_settled_; }

private:
    Lineage* make(Lineage* parent, std::uint64_t ordinal) {
        if (free_.empty()) free_.push_back(&nodes_.emplace_back());
        Lineage* node = free_.back();
        free_.pop_back();
        node->parent = parent;
        node->ordinal = ordinal;
        node->references = 1;
        node->is_item = node->has_items = node->abandoned = false;
        return node;
    }

    void retire(Lineage* node);

    std::deque<Lineage> nodes_;
    std::vector<Lineage*> free_;
    ItemCounts counts_;
    bool wants_items_ = true;
    bool has_new_failure_ = false;
    std::vector<Settled> newly_settled_;
};

}  // namespace weirline::engine
