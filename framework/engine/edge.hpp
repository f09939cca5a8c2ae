#pragma once

// The queue in front of a stage. The credit rule holds for it in items and in bytes alike:
//
//     queued + claimed + reserved <= capacity
//
// - Queued items wait in the edge, or in the stage's AdmissionQueue.
// - Claimed items sit in a slot behind the one that it works on. That one needs no credit.
// - Reserved room is promised to the outputs of a turn that is under way.
//
// An edge that holds nothing admits one item of any size. A producer that finds no room joins the waiters.
// Nothing is reserved while one waits, so that even a large item gets its turn.

#include "block.hpp"
#include "ring.hpp"

#include <weirline/options.hpp>
#include <weirline/report.hpp>

namespace weirline::engine {

struct Credit {
    std::size_t items = 0;
    std::size_t bytes = 0;
};

class Edge {
public:
    explicit Edge(Buffer capacity) : capacity_(capacity) {}

    void resize(Buffer capacity) { capacity_ = capacity; }
    bool empty() const { return queued_ == 0; }
    std::size_t queued() const { return queued_; }
    Credit held() const { return held_; }
    bool holds_nothing() const { return held_.items + reserved_.items == 0; }
    bool is_half_full() const {
        return 2 * held_.items >= capacity_.items || 2 * held_.bytes >= capacity_.bytes.count;
    }
    BufferReport report() const;

    // For producers.
    bool admits(std::size_t bytes) const;
    // Grants at most half of the free bytes, which leaves some for the other producers.
    Credit reserve(Credit wanted);
    void unreserve(Credit credit);
    // Moves as many of the first `most` items as fit. Unless `items` is in use, its storage may be taken.
    std::size_t push(Block& items, std::size_t most, bool is_in_use);
    // Moves the first item, which must fit. It passes the others, as long as they get their share.
    void push_urgent(Block& items);

    // The waiters, in the order in which they came. `bytes` is the size of the producer's next item.
    void wait(std::size_t producer, std::size_t bytes);
    void stop_waiting(std::size_t producer);
    bool is_next(std::size_t producer) const {
        return waiters_.empty() || waiters_.front().producer == producer;
    }
    bool has_waiters() const { return !waiters_.empty(); }
    // The first waiter, if its item fits now.
    std::optional<std::size_t> waiter_with_room() const;

    // For the stage. Items keep their credit until release().
    const Block& front() const { return is_urgent_next() ? urgent_.front() : blocks_.front(); }
    bool has_urgent() const { return !urgent_.empty(); }
    // Adds up to `most` items to `claimed`. It stops at a gap, so that they are consecutive.
    void take(std::size_t most, Block& claimed);
    // Puts claimed items back in their old place.
    void put_back(Block items);
    void release(Credit credit);
    // Takes out the items whose requests are cancelled, and leaves no gap in the order.
    void take_cancelled(std::vector<Item>& taken);

private:
    struct Waiter {
        std::size_t producer = 0;
        std::size_t bytes = 0;
    };

    bool is_urgent_next() const {
        return has_urgent() && (blocks_.empty() || passed_over_ < most_passed_over);
    }
    void count_in(Credit arrived);
    Credit room() const;
    std::size_t count_fitting(const Block& items, std::size_t most) const;
    Block& last_block_with_room(std::size_t items);

    Buffer capacity_;
    Ring<Block> blocks_;
    Ring<Block> urgent_;  // Of one item each.
    std::size_t passed_over_ = 0;
    Block spare_;  // Saves an allocation for each item where they come one by one.
    std::size_t queued_ = 0;
    Credit held_;  // Queued and claimed.
    Credit reserved_;
    Credit peak_;
    std::uint64_t arrivals_ = 0;
    Ring<Waiter> waiters_;
};

}  // namespace weirline::engine
