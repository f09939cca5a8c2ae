#include "edge.hpp"

namespace weirline::engine {

BufferReport Edge::report() const {
    return {capacity_.items, peak_.items, capacity_.bytes.count, peak_.bytes, held_.items, held_.bytes};
}

Credit Edge::room() const {
    const auto left = [](std::size_t all, std::size_t used) { return all > used ? all - used : 0; };
    return {left(capacity_.items, held_.items + reserved_.items),
            left(capacity_.bytes.count, held_.bytes + reserved_.bytes)};
}

bool Edge::admits(std::size_t bytes) const {
    return (room().items > 0 && room().bytes >= bytes) || holds_nothing();
}

Credit Edge::reserve(Credit wanted) {
    const Credit granted{std::min(wanted.items, room().items), std::min(wanted.bytes, room().bytes / 2)};
    if (has_waiters() || granted.items == 0 || granted.bytes == 0) return {};
    reserved_.items += granted.items;
    reserved_.bytes += granted.bytes;
    return granted;
}

void Edge::unreserve(Credit credit) {
    reserved_.items -= credit.items;
    reserved_.bytes -= credit.bytes;
}

std::size_t Edge::count_fitting(const Block& items, std::size_t most) const {
    Credit free = room();
    const std::size_t wanted = std::min(most, items.size());
    if (items.bytes() <= free.bytes) return std::min(wanted, free.items);
    std::size_t count = 0;
    for (const Item& item : items.first(std::min(wanted, free.items))) {
        if (item.bytes > free.bytes) break;
        free.bytes -= item.bytes;
        ++count;
    }
    return count == 0 && wanted > 0 && holds_nothing() ? 1 : count;
}

Block& Edge::last_block_with_room(std::size_t items) {
    if (!blocks_.empty()) {
        Block& last = blocks_.back();
        if (last.free_cells() >= items && last.sequence() + last.size() == arrivals_) return last;
    }
    Block block = std::move(spare_);
    block.reserve(std::max(items, blocks_.empty() ? Block::few : Block::usual_capacity));
    block.set_sequence(arrivals_);
    blocks_.push_back(std::move(block));
    return blocks_.back();
}

std::size_t Edge::push(Block& items, std::size_t most, bool is_in_use) {
    const std::size_t count = count_fitting(items, most);
    if (count == 0) return 0;
    std::size_t bytes = items.bytes();
    // A long queue of blocks that are mostly empty would waste memory.
    const std::size_t least = blocks_.size() < 4 ? Block::few : Block::usual_capacity / 4;
    if (count == items.size() && count > least && !is_in_use) {
        items.set_sequence(arrivals_);
        blocks_.push_back(std::move(items));
    } else {
        items.move_front_to(last_block_with_room(count), count);
        bytes -= items.bytes();
    }
    arrivals_ += count;
    count_in({count, bytes});
    return count;
}

void Edge::push_urgent(Block& items) {
    Block one;
    items.move_front_to(one, 1);
    count_in({1, one.bytes()});
    urgent_.push_back(std::move(one));
}

void Edge::count_in(Credit arrived) {
    queued_ += arrived.items;
    held_.items += arrived.items;
    held_.bytes += arrived.bytes;
    peak_ = {std::max(peak_.items, held_.items), std::max(peak_.bytes, held_.bytes)};
}

// Blocks that were put back have been claimed together, so they hold no request. The rest are numbered anew.
void Edge::take_cancelled(std::vector<Item>& taken) {
    const std::size_t before = taken.size();
    const auto has_cancelled = [](const Block& block) {
        return std::ranges::any_of(block, &Item::is_cancelled);
    };
    for (std::size_t place = 0; (place = urgent_.find_if(has_cancelled)) < urgent_.size();)
        taken.push_back(urgent_.take(place).take_front());
    const std::size_t first = blocks_.find_if(has_cancelled);
    std::vector<Block> rest;
    while (first < blocks_.size()) rest.push_back(blocks_.take(first));
    if (!rest.empty()) arrivals_ = rest.front().sequence();
    for (Block& block : rest) {
        while (!block.empty()) {
            if (block.front().is_cancelled()) {
                taken.push_back(block.take_front());
            } else {
                block.move_front_to(last_block_with_room(1), 1);
                ++arrivals_;
            }
        }
    }
    queued_ -= taken.size() - before;
}

void Edge::wait(std::size_t producer, std::size_t bytes) {
    const std::size_t place = waiters_.find_if([&](const Waiter& one) { return one.producer == producer; });
    if (place == waiters_.size()) waiters_.push_back({producer});
    waiters_[place].bytes = bytes;
}

void Edge::stop_waiting(std::size_t producer) {
    const std::size_t place = waiters_.find_if([&](const Waiter& one) { return one.producer == producer; });
    if (place < waiters_.size()) waiters_.take(place);
}

std::optional<std::size_t> Edge::waiter_with_room() const {
    if (waiters_.empty() || !admits(waiters_.front().bytes)) return std::nullopt;
    return waiters_.front().producer;
}

void Edge::take(std::size_t most, Block& claimed) {
    if (has_urgent()) [[unlikely]] {
        const bool passes = is_urgent_next();
        passed_over_ = passes && !blocks_.empty() ? passed_over_ + 1 : 0;
        most = 1;
        if (passes) {
            --queued_;
            return urgent_.take().move_front_to(claimed, 1);
        }
    }
    if (claimed.empty()) claimed.set_sequence(blocks_.front().sequence());
    while (most > 0 && !blocks_.empty() &&
           blocks_.front().sequence() == claimed.sequence() + claimed.size()) {
        Block& first = blocks_.front();
        const std::size_t count = std::min(most, first.size());
        queued_ -= count;
        most -= count;
        if (claimed.empty() && count == first.size() && count > Block::few) {
            claimed = blocks_.take();
            return;
        }
        first.move_front_to(claimed, count);
        if (!first.empty()) return;
        spare_ = blocks_.take();
        spare_.recycle();
    }
}

void Edge::put_back(Block items) {
    queued_ += items.size();
    const std::size_t place =
        blocks_.find_if([&](const Block& one) { return one.sequence() > items.sequence(); });
    blocks_.insert(place, std::move(items));
}

void Edge::release(Credit credit) {
    held_.items -= credit.items;
    held_.bytes -= credit.bytes;
}

}  // namespace weirline::engine
