#include "commit_queue.hpp"

namespace weirline::state {
namespace {

// Far less than a second of the writer's work.
constexpr std::size_t most_items = 16'384;
constexpr Bytes most_bytes = mebibytes(16);
// Waking the writer for each item would cost more than writing it.
constexpr Duration gathering_time = std::chrono::milliseconds(10);

}  // namespace

void KeptItem::settle(bool has_failed, bool is_complete) noexcept {
    failed = has_failed;
    complete = is_complete;
    queue_.settle(*this);
}

bool CommitQueue::is_half_full() const { return items_ >= most_items / 2 || bytes_ >= most_bytes.count / 2; }

std::shared_ptr<KeptItem> CommitQueue::make_item() {
    auto item = std::make_shared<KeptItem>(*this, area_);
    item->holder = ++last_holder_;
    return item;
}

void CommitQueue::begin(const std::shared_ptr<KeptItem>& item, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto has_room = [this] { return items_ < most_items && bytes_ < most_bytes.count; };
    if (!has_room()) has_room_.wait(lock, stop, has_room);
    ++unwritten_;
    // A record from above the items settles after those made from it, and must not hold them up.
    item->is_in_line_ = order_ != Order::none && item->row.position != 0;
    if (item->is_in_line_) line_.push_back(item);
}

void CommitQueue::settle(KeptItem& item) {
    const std::lock_guard lock(mutex_);
    item.is_settled_ = true;
    ++items_;
    bytes_ += item.entries.bytes();
    if (!item.is_in_line_) ready_.push_back(item.shared_from_this());
    while (!line_.empty() && line_.front()->is_settled_) leave_line();
    has_early_ = order_ == Order::across_runs && !line_.empty() &&
                 (has_early_ || (item.is_in_line_ && !item.is_stored));
    if (std::exchange(is_asleep_, false) || (!ready_.empty() && is_half_full())) has_work_.notify_one();
}

// The items after a cancelled one wait in the state, so that the next run can keep the order.
void CommitQueue::leave_line() {
    std::shared_ptr<KeptItem> item = std::move(line_.front());
    line_.pop_front();
    has_gap_ = has_gap_ || !item->is_settled_ || (!item->complete && !item->failed);
    if (!item->is_settled_) return;
    item->is_in_line_ = false;
    item->is_in_turn = !has_gap_ || order_ != Order::across_runs;
    ready_.push_back(std::move(item));
}

std::size_t CommitQueue::await_written(bool counts_unsettled) {
    std::unique_lock lock(mutex_);
    has_room_.wait_for(lock, 2 * gathering_time, [this] { return unwritten_ == 0; });
    return counts_unsettled ? unwritten_ : ready_.size() + being_written_;
}

bool CommitQueue::take(Items& items, TimePoint due) {
    items.clear();
    std::unique_lock lock(mutex_);
    unwritten_ -= std::exchange(being_written_, 0);
    if (unwritten_ == 0) has_room_.notify_all();
    is_asleep_ = true;
    has_work_.wait_until(lock, due, [this] { return is_closed_ || !ready_.empty() || !is_asleep_; });
    is_asleep_ = false;
    has_work_.wait_for(lock, gathering_time,
                       [this] { return is_closed_ || (ready_.empty() ? !has_early_ : is_half_full()); });
    items.swap(ready_);
    items_ -= being_written_ = items.size();
    for (const auto& item : items) bytes_ -= item->entries.bytes();
    has_room_.notify_all();
    return !is_closed_ || !items.empty();
}

bool CommitQueue::has_early() {
    const std::lock_guard lock(mutex_);
    return has_early_;
}

CommitQueue::Items CommitQueue::take_early() {
    const std::lock_guard lock(mutex_);
    Items early;
    if (!std::exchange(has_early_, false)) return early;
    for (const auto& item : line_) {
        if (!item->is_settled_ || item->is_stored || !item->complete) continue;
        bytes_ -= item->entries.bytes();
        early.push_back(item);
    }
    has_room_.notify_all();
    return early;
}

void CommitQueue::close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    // An item that was cancelled as it began never settles.
    while (!line_.empty()) leave_line();
    has_work_.notify_one();
}

}  // namespace weirline::state
