#include "backlog.hpp"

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
    backlog_.settle(*this);
}

bool Backlog::is_half_full() const { return items_ >= most_items / 2 || bytes_ >= most_bytes.count / 2; }

void Backlog::begin(const std::shared_ptr<KeptItem>& item, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto has_room = [this] { return items_ < most_items && bytes_ < most_bytes.count; };
    if (!has_room()) has_room_.wait(lock, stop, has_room);
    // One from above the items settles after those made from it, and must not hold them up.
    item->is_in_line_ = keeps_order_ && item->counts;
    if (item->is_in_line_) line_.push_back(item);
}

void Backlog::settle(KeptItem& item) {
    const std::lock_guard lock(mutex_);
    item.is_settled_ = true;
    ++items_;
    bytes_ += item.entries.bytes();
    if (!item.is_in_line_) ready_.push_back(item.shared_from_this());
    for (; !line_.empty() && line_.front()->is_settled_; line_.pop_front())
        ready_.push_back(std::move(line_.front()));
    if (!ready_.empty() && (std::exchange(is_asleep_, false) || is_half_full())) has_work_.notify_one();
}

bool Backlog::take(Items& items, TimePoint due) {
    items.clear();
    std::unique_lock lock(mutex_);
    is_asleep_ = true;
    has_work_.wait_until(lock, due, [this] { return is_closed_ || !ready_.empty(); });
    is_asleep_ = false;
    has_work_.wait_for(lock, gathering_time,
                       [this] { return is_closed_ || ready_.empty() || is_half_full(); });
    items.swap(ready_);
    items_ -= items.size();
    for (const auto& item : items) bytes_ -= item->entries.bytes();
    has_room_.notify_all();
    return !is_closed_ || !items.empty();
}

void Backlog::close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    // An item that was cancelled as it began never settles.
    for (auto& item : std::exchange(line_, {})) {
        if (item->is_settled_) ready_.push_back(std::move(item));
    }
    has_work_.notify_one();
}

}  // namespace weirline::state
