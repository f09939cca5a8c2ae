#pragma once

#include "group.hpp"

#include <weirline/report.hpp>
#include <weirline/work.hpp>

#include <condition_variable>
#include <list>

namespace weirline::engine {

// An item that has settled, for whoever asked to hear of that.
struct Ack {
    std::size_t source = 0;
    Settlement settlement;
    std::shared_ptr<TrackedItem> tracked{};  // If there is one, it is told in place of the source.
    std::shared_ptr<Group> group{};          // Or else it is a group that is complete.
};

// What one thread has gathered for the tracker, so that it pays for sharing once a block.
struct AckBatch {
    // Empties the other.
    void add(AckBatch& other);

    ItemCounts counts;  // `pending` are those that have ended so.
    std::vector<Ack> acks;
};

// Counts each of the run's items once, when the last thing made from it is released, and tells its source.
// Any thread may call.
class AckTracker {
public:
    explicit AckTracker(std::function<void(const Ack&)> tell) : tell_(std::move(tell)) {}

    // Before the run. `are_items` says whether the source's outputs are the run's items.
    LineageNode& add_source(std::size_t source, bool tells_source, bool are_items);

    // These take a lineage over, and give its successor.
    Lineage track(Lineage lineage, std::shared_ptr<TrackedItem> item);
    Lineage fail(Lineage lineage, const Error& error, AckBatch& batch);
    static Lineage join(std::span<Item> items);

    // With `is_abandoned`, the item will count as pending.
    void release(Lineage lineage, bool is_abandoned, AckBatch& batch) const;
    // Releases the lineage of each finished item that still has one.
    void release(std::span<Item> finished, AckBatch& batch) const;
    // Empties the batch. Says whether there is something to deliver().
    bool commit(AckBatch& batch);
    // Tells of the items in the order in which they were committed. It runs the user's code, so hold no lock.
    void deliver();

    void hold_receipt() { ++receipts_; }
    void end_receipt();
    bool has_receipts() const { return receipts_ > 0; }
    // Until every item has been told of, and every receipt has ended or `stop` is requested.
    void await(const std::stop_token& stop);

    // What is cancelled above the items from now on was never going to be one.
    void end_items() { wants_items_ = false; }
    // As against a failure of an earlier run, also one that has been tried again.
    bool has_new_failure() const { return has_new_failure_; }
    // Without the `read` of the sources whose outputs are items, since their stages count that.
    ItemCounts counts() const { return {read_, ok_, failed_, skipped_, abandoned_}; }

private:
    struct Fate {
        std::unique_ptr<Error> error{};
        bool is_abandoned = false;
        bool has_items = false;
    };

    void release(Lineage lineage, std::uint64_t references, Fate fate, AckBatch& batch) const;
    void settle_root(Lineage root, Fate fate, AckBatch& batch) const;

    const std::function<void(const Ack&)> tell_;
    std::list<LineageNode> anchors_;
    std::atomic<bool> wants_items_{true};
    std::atomic<bool> has_new_failure_{false};
    std::atomic<std::uint64_t> read_{0};
    std::atomic<std::uint64_t> ok_{0};
    std::atomic<std::uint64_t> failed_{0};
    std::atomic<std::uint64_t> skipped_{0};
    std::atomic<std::uint64_t> abandoned_{0};
    std::atomic<std::size_t> receipts_{0};

    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Ack> queued_acks_;
    bool is_delivering_ = false;
};

}  // namespace weirline::engine
