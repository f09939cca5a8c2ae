#include "lobby.hpp"

namespace weirline::engine {

void Lobby::arrive(Guest guest) {
    Lanes::key_type keys;
    if (!keeps_order_) {
        for (const limits::Demand& demand : guest.ticket.demands) keys.push_back(demand.at.get());
    }
    const auto [lane, is_new] = lanes_.try_emplace(std::move(keys));
    if (is_new) heads_.emplace_hint(heads_.end(), guest.item.sequence, lane);
    lane->second.push_back(std::move(guest));
}

Lobby::Guest Lobby::take(Heads::iterator head) {
    const Lanes::iterator lane = head->second;
    Guest guest = std::move(lane->second.front());
    lane->second.pop_front();
    auto entry = heads_.extract(head);
    if (lane->second.empty()) {
        lanes_.erase(lane);
    } else {
        entry.key() = lane->second.front().item.sequence;
        heads_.insert(std::move(entry));
    }
    return guest;
}

void Lobby::queue_retry(Guest guest) {
    peak_retries_ = std::max(peak_retries_, retries_.size() + 1);
    retry_bytes_ += guest.item.bytes;
    const TimePoint due = guest.ticket.not_before;
    retries_.emplace(due, std::move(guest));
}

Lobby::Guest Lobby::take(Retries::iterator retry) {
    retry_bytes_ -= retry->second.item.bytes;
    return std::move(retries_.extract(retry).mapped());
}

}  // namespace weirline::engine
