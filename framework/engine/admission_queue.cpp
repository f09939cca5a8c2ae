#include "admission_queue.hpp"

namespace weirline::engine {

AdmissionQueue::Keys AdmissionQueue::keys_of(const Item& input) {
    Keys keys;
    for (const limits::Demand& demand : input.label->ticket.demands) keys.push_back(demand.at.get());
    return keys;
}

void AdmissionQueue::add_new(Item input) {
    const auto [lane, is_new] = lanes_.try_emplace(keys_of(input));
    if (is_new) heads_.emplace_hint(heads_.end(), arrivals_, lane);
    lane->second.emplace_back(arrivals_++, std::move(input));
}

std::optional<Item> AdmissionQueue::take_new(const std::function<bool(Item&)>& admit,
                                             const std::function<bool()>& is_hopeless) {
    for (auto head = heads_.begin(); head != heads_.end() && !is_hopeless(); ++head) {
        const Lanes::iterator lane = head->second;
        if (!admit(lane->second.front().second)) continue;
        Item input = std::move(lane->second.front().second);
        lane->second.pop_front();
        heads_.erase(head);
        if (lane->second.empty()) {
            lanes_.erase(lane);
        } else {
            heads_.emplace(lane->second.front().first, lane);
        }
        return input;
    }
    return std::nullopt;
}

void AdmissionQueue::take_cancelled_new(std::vector<Item>& taken) {
    heads_.clear();
    for (auto lane = lanes_.begin(); lane != lanes_.end();) {
        lane->second.remove_if([&](auto& entry) {
            return entry.second.is_cancelled() && (taken.push_back(std::move(entry.second)), true);
        });
        if (!lane->second.empty()) heads_.emplace(lane->second.front().first, lane);
        lane = lane->second.empty() ? lanes_.erase(lane) : std::next(lane);
    }
}

void AdmissionQueue::take_cancelled_retries(std::vector<Item>& taken) {
    for (auto next = retries_.begin(); next != retries_.end();) {
        const auto retry = next++;
        if (retry->second.is_cancelled())
            retry_bytes_ -= taken.emplace_back(std::move(retries_.extract(retry).mapped())).bytes;
    }
}

void AdmissionQueue::add_retry(Item input) {
    peak_retries_ = std::max(peak_retries_, retries_.size() + 1);
    retry_bytes_ += input.bytes;
    const TimePoint due = input.label->ticket.not_before;
    retries_.emplace(due, std::move(input));
}

std::optional<Item> AdmissionQueue::take_retry(TimePoint now, const std::function<bool(Item&)>& admit,
                                               const std::function<bool()>& is_hopeless) {
    for (auto next = retries_.begin(); next != retries_.end();) {
        const auto retry = next++;
        if (admit(retry->second)) {
            retry_bytes_ -= retry->second.bytes;
            return std::move(retries_.extract(retry).mapped());
        }
        if (retry->first > now || is_hopeless()) break;
        if (const TimePoint due = retry->second.label->ticket.not_before; due > now) {
            auto postponed = retries_.extract(retry);
            postponed.key() = due;
            retries_.insert(std::move(postponed));
        }
    }
    return std::nullopt;
}

}  // namespace weirline::engine
