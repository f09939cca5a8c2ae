#pragma once

// The credit rule, in items and in bytes alike:
//
//     queued + claimed + reserved <= capacity
//
// - Queued items wait in the edge, or in the lobby of a stage that has limits.
// - Claimed items sit in a slot behind the one that it works on. That one needs no credit.
// - Reserved room is promised to a turn that is under way, for all its outputs but the last.
//
// An output that finds no room parks in its slot, and the slot joins `waiters`. An edge that holds
// nothing admits one item of any size. Nothing is reserved while a slot waits, so it gets its turn.

#include "lineage.hpp"
#include "ring.hpp"

#include <weirline/options.hpp>

#include <algorithm>
#include <deque>
#include <span>

namespace weirline::engine {

struct Slot;

struct Item {
    Value value;
    Lineage* lineage = nullptr;
    std::size_t bytes = 0;
    std::uint64_t sequence = 0;  // Its place in the order of arrival at this edge.
};

struct Credit {
    std::size_t items = 0;
    std::size_t bytes = 0;
};

class Edge {
public:
    explicit Edge(Buffer capacity) : capacity_(capacity) {}

    void resize(Buffer capacity) { capacity_ = capacity; }
    bool empty() const { return queue_.empty(); }
    std::size_t queued() const { return queue_.size(); }
    const Item& peek(std::size_t index) const { return queue_[index]; }
    bool holds_nothing() const { return held_.items + reserved_.items == 0; }
    Credit held() const { return held_; }
    bool is_half_full() const {
        return 2 * held_.items >= capacity_.items || 2 * held_.bytes >= capacity_.bytes.count ||
               !waiters.empty();
    }
    Credit reserved() const { return reserved_; }
    std::uint64_t next_sequence() const { return arrivals_; }

    Credit room() const {
        const auto left = [](std::size_t all, std::size_t used) { return all > used ? all - used : 0; };
        return {left(capacity_.items, held_.items + reserved_.items),
                left(capacity_.bytes.count, held_.bytes + reserved_.bytes)};
    }

    bool admits(std::size_t bytes) const {
        return (held_.items + reserved_.items < capacity_.items &&
                held_.bytes + reserved_.bytes + bytes <= capacity_.bytes.count) ||
               holds_nothing();
    }

    // Queues items for as long as they fit and `next(cell, room)` fills in the cell's value, lineage
    // and bytes, and takes them off `room`. It returns false if it has no item that small.
    template <class Next>
    std::size_t push_run(std::size_t most, Next next) {
        const Credit free = room();
        most = std::min(most, free.items);
        std::size_t bytes_left = free.bytes;
        std::size_t pushed = 0;
        for (bool more = most > 0; more;) {
            const std::span<Item> cells = queue_.free_run();
            const std::size_t fitting = std::min(cells.size(), most - pushed);
            const std::uint64_t first = arrivals_ + pushed;
            std::size_t count = 0;
            for (; count < fitting && next(cells[count], bytes_left); ++count) {
                cells[count].sequence = first + count;
            }
            queue_.grow_back(count);
            pushed += count;
            more = count == fitting && pushed < most;
        }
        arrivals_ += pushed;
        held_.items += pushed;
        held_.bytes += free.bytes - bytes_left;
        return pushed;
    }

    // The caller has asked admits().
    void push(Value& value, Lineage* lineage, std::size_t bytes) {
        Item& item = queue_.free_run().front();
        item.value.fill_from(value);
        item.lineage = lineage;
        item.bytes = bytes;
        item.sequence = hold(bytes);
        queue_.grow_back(1);
    }

    // Takes credit for an item that waits elsewhere, and returns its sequence.
    std::uint64_t hold(std::size_t bytes) {
        ++held_.items;
        held_.bytes += bytes;
        return arrivals_++;
    }

    // The item keeps its credit until release().
    void claim(std::size_t index, Item& to) { queue_.move_out(index, to); }

    // Claims from the front. It stops at a gap left by items that are claimed elsewhere, because an
    // ordered slot must not hold both sides of one.
    std::size_t claim_run(std::span<Item> to) {
        const std::uint64_t first = queue_[0].sequence;
        std::size_t claimed = 0;
        for (bool more = true; more;) {
            const std::span<Item> cells = queue_.front_run();
            const std::size_t most = std::min(cells.size(), to.size() - claimed);
            std::size_t count = 0;
            for (; count < most && cells[count].sequence == first + claimed; ++count, ++claimed) {
                Item& from = cells[count];
                to[claimed].lineage = from.lineage;
                to[claimed].bytes = from.bytes;
                to[claimed].sequence = from.sequence;
                to[claimed].value.fill_from(from.value);
            }
            queue_.drop_front(count);
            more = count == cells.size() && claimed < to.size() && !queue_.empty();
        }
        return claimed;
    }

    void release(const Item& claimed) { release(Credit{1, claimed.bytes}); }
    void release(Credit credit) {
        peak_ = peak();
        held_.items -= credit.items;
        held_.bytes -= credit.bytes;
    }

    // Puts a claimed item back in its old place.
    void hand_back(Item&& item) {
        std::size_t index = 0;
        while (index < queue_.size() && queue_[index].sequence < item.sequence) ++index;
        queue_.insert(index, std::move(item));
    }

    void reserve(Credit credit) {
        reserved_.items += credit.items;
        reserved_.bytes += credit.bytes;
    }

    void unreserve(Credit credit) {
        reserved_.items -= credit.items;
        reserved_.bytes -= credit.bytes;
    }

    BufferReport report() const {
        return {capacity_.items, peak().items, capacity_.bytes.count, peak().bytes, held_.items, held_.bytes};
    }

    std::deque<Slot*> waiters;

private:
    Credit peak() const { return {std::max(peak_.items, held_.items), std::max(peak_.bytes, held_.bytes)}; }

    Buffer capacity_;
    Ring<Item> queue_;
    Credit held_;  // Queued and claimed.
    Credit reserved_;
    Credit peak_;  // As of the last release, the only time that `held_` falls.
    std::uint64_t arrivals_ = 0;
};

}  // namespace weirline::engine
