#pragma once

#include "done_items.hpp"
#include "held_entries.hpp"
#include "record_key.hpp"

#include <condition_variable>
#include <deque>

namespace weirline::state {

class Backlog;

// An item of a run that keeps state, or a failed record that has gone back in.
class KeptItem final : public KeyedItem, public std::enable_shared_from_this<KeptItem> {
public:
    // The backlog outlives the run's last settling.
    KeptItem(Backlog& backlog, std::shared_ptr<HoldingArea> area)
        : entries(std::move(area)), backlog_(backlog) {}

    void settle(bool has_failed, bool is_complete) noexcept override;

    Identity identity;
    std::optional<std::int64_t> position;  // In the table `items`. A failure from above the items has none.
    bool replaces_earlier = false;
    std::optional<std::int64_t> retried_failure;
    std::int64_t holder = 0;
    HeldEntries entries;
    std::optional<Receipt> receipt;  // Keeps its source waiting for the checkpoint that covers it.

    std::atomic<bool> has_failure_rows{false};
    bool failed = false;
    bool complete = false;

private:
    friend class Backlog;

    Backlog& backlog_;
    bool is_in_line_ = false;
    bool is_settled_ = false;
};

// The settled items on their way to the thread that writes them. While it is full, no item begins.
class Backlog {
public:
    using Items = std::vector<std::shared_ptr<KeptItem>>;

    // With `keeps_order`, items leave in the order in which they began.
    explicit Backlog(bool keeps_order) : keeps_order_(keeps_order) {}

    // Waits for room, or for `stop`.
    void begin(const std::shared_ptr<KeptItem>& item, const std::stop_token& stop);
    void settle(KeptItem& item);
    // Waits until something has settled, or until `due`. False once it is closed and empty.
    bool take(Items& items, TimePoint due);
    void close();

private:
    bool is_half_full() const;

    const bool keeps_order_;
    std::mutex mutex_;
    std::condition_variable_any has_room_;
    std::condition_variable has_work_;
    std::deque<std::shared_ptr<KeptItem>> line_;
    Items ready_;
    std::size_t items_ = 0;
    std::size_t bytes_ = 0;
    bool is_asleep_ = false;
    bool is_closed_ = false;
};

}  // namespace weirline::state
