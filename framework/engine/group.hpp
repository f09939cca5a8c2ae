#pragma once

// One input of a stage that a gather names, and the parts that have been made from it. It hangs on a lineage
// node, and is complete when the last reference to that node is released. The node's place then passes to the
// gathered item.

#include "block.hpp"

#include <weirline/gather.hpp>

#include <map>

namespace weirline::engine {

struct Group {
    struct Part {
        std::vector<std::uint64_t> path;
        Value value;
    };

    // The innermost group that `lineage` lies in, or null. `path` gets its ordinals below that group.
    static Group* around(Lineage lineage, std::vector<std::uint64_t>* path = nullptr);

    // Any thread may call. The first error stands.
    void fail(Error why, bool had_parts);
    // Once it is complete. It sorts the parts, so hold no lock.
    void join();

    // Fixed when it opens.
    std::size_t gather = 0;      // The stage.
    std::uint64_t sequence = 0;  // Its input's.
    Gathered gathered;
    std::unique_ptr<Label> label;

    // Under the lock of the stage that gathers.
    std::vector<Part> parts;
    std::size_t bytes = 0;  // What the memory pool counts for it.

    std::atomic<bool> has_failed{false};
    // Once it is complete.
    Lineage place;
    bool is_abandoned = false;
};

// The complete groups of one stage that have yet to enter its edge.
class CompleteGroups {
public:
    explicit CompleteGroups(bool keeps_order) : keeps_order_(keeps_order) {}

    // Any thread may call this one.
    void note_opened() { ++unfinished_; }
    bool empty() const { return unfinished_ == 0; }

    void add(std::shared_ptr<Group> group) {
        groups_.emplace(keeps_order_ ? group->sequence : added_++, std::move(group));
    }
    // Null if none is next. Once the order no longer matters, `any` gives any.
    Group* next(bool any) const {
        return !groups_.empty() && (any || groups_.begin()->first == taken_) ? groups_.begin()->second.get()
                                                                             : nullptr;
    }
    std::shared_ptr<Group> take() {
        ++taken_;
        --unfinished_;
        return groups_.extract(groups_.begin()).mapped();
    }

private:
    const bool keeps_order_;
    std::atomic<std::size_t> unfinished_{0};
    std::map<std::uint64_t, std::shared_ptr<Group>> groups_;
    std::uint64_t added_ = 0;
    std::uint64_t taken_ = 0;
};

}  // namespace weirline::engine
