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
    std::uint32_t references = 0;

    std::uint16_t source = 0;
    bool tells_source = false;

    bool abandoned = false;
};

Origin origin_of(const Lineage& lineage);

struct Settled {
    std::size_t source;
    Settlement settlement;
};

// Makes and recycles nodes, and counts each source item once, when its root is released.
// Every function that returns a node gives the caller one reference to it.
class Lineages {
public:
    Lineage* root(std::size_t source, std::uint64_t item, bool tells_source) {
        Lineage* node = make(nullptr, item);
        node->source = static_cast<std::uint16_t>(source);
        node->tells_source = tells_source;
        ++counts_.read;
        return node;
    }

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

        node->abandoned = false;
        return node;
    }

    void retire(Lineage* node);

    std::deque<Lineage> nodes_;
    std::vector<Lineage*> free_;
    ItemCounts counts_;
    std::vector<Settled> newly_settled_;
};

}  // namespace weirline::engine
