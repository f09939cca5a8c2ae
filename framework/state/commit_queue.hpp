#pragma once

#include "held_entries.hpp"
#include "item_table.hpp"
#include "record_key.hpp"

#include <condition_variable>
#include <deque>

namespace weirline::state {

class CommitQueue;

// One record of the input on its way through a run with a state, or a failed record that has gone back in.
class KeptItem final : public KeyedItem, public std::enable_shared_from_this<KeptItem> {
public:
    // The queue outlives the run's last settling.
    KeptItem(CommitQueue& queue, std::shared_ptr<HoldingArea> area)
        : entries(area), failed_documents(std::move(area)), queue_(queue) {}

    void settle(bool has_failed, bool is_complete) noexcept override;

    // What the item's row becomes, if this record starts it anew. A failure from above the items has the
    // position 0.
    ItemRow row;
    std::string name;        // If an output names its documents by their items.
    bool is_new = false;     // The state cannot have a row for it.
    bool is_member = false;  // It adds to an item that another record with the same key has started.
    // It has settled earlier, and now only gives the entries that the state holds for it their turn.
    bool is_stored = false;
    bool digests_records = false;
    std::optional<std::int64_t> retried_failure;
    std::int64_t holder = 0;         // Stands for it in the table of failures until it settles.
    std::optional<Receipt> receipt;  // Keeps its source waiting for the checkpoint that covers it.

    HeldEntries entries;           // Each under the number of its output.
    HeldEntries failed_documents;  // Those that its failed or skipped records would have gone to.
    std::atomic<OutputSet> gave_to{0};
    std::atomic<std::uint64_t> records_digest{0};  // A sum, because records come in any order.
    std::atomic<bool> has_failure_rows{false};
    bool failed = false;
    bool complete = false;
    bool is_in_turn = true;  // In an ordered run: no earlier item is unfinished.

private:
    friend class CommitQueue;

    CommitQueue& queue_;
    bool is_in_line_ = false;
    bool is_settled_ = false;
};

// The settled items on their way to the thread that writes them. While it is full, no item begins.
class CommitQueue {
public:
    using Items = std::vector<std::shared_ptr<KeptItem>>;

    enum class Order {
        none,
        within_run,   // Items leave in the order in which they began.
        across_runs,  // The same, and those that have to wait for their turn can be stored.
    };

    explicit CommitQueue(Order order) : order_(order) {}

    const std::shared_ptr<HoldingArea>& area() const { return area_; }
    std::shared_ptr<KeptItem> make_item();
    // Waits for room, or for `stop`. Every item that begins must settle, unless the run is cancelled.
    void begin(const std::shared_ptr<KeptItem>& item, const std::stop_token& stop);
    void settle(KeptItem& item);
    // Waits a moment for the items that have begun to be written, and says how many are not. Unless
    // `counts_unsettled`, only those that have settled count.
    std::size_t await_written(bool counts_unsettled);

    // For the writer, who is done with `items`. Waits until something has settled, or until `due`.
    // False once the queue is closed and empty.
    bool take(Items& items, TimePoint due);
    // Whether take_early() would give any.
    bool has_early();
    // The items that have settled ahead of their turn since the last call. They keep their place.
    Items take_early();
    void close();

private:
    bool is_half_full() const;
    void leave_line();

    const Order order_;
    const std::shared_ptr<HoldingArea> area_ = std::make_shared<HoldingArea>();
    std::atomic<std::int64_t> last_holder_{0};
    std::mutex mutex_;
    std::condition_variable_any has_room_;
    std::condition_variable has_work_;
    std::deque<std::shared_ptr<KeptItem>> line_;
    Items ready_;
    std::size_t unwritten_ = 0;
    std::size_t being_written_ = 0;
    std::size_t items_ = 0;  // Those that have settled.
    std::size_t bytes_ = 0;
    bool has_early_ = false;
    bool has_gap_ = false;
    bool is_asleep_ = false;
    bool is_closed_ = false;
};

}  // namespace weirline::state
