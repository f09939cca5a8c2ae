#include "nats/rate_book.hpp"

#include <algorithm>

namespace weirline::stages {

// The server stamps each entry, which shows how far its clock is from ours.
void RateBook::read_clock() {
    const TimePoint before = std::chrono::steady_clock::now();
    const auto revision = bucket_.write(clock_key_, 0);
    const TimePoint after = std::chrono::steady_clock::now();
    const auto entry = revision ? bucket_.read(clock_key_) : std::nullopt;
    // The quickest exchange says most.
    if (!entry || entry->revision != revision || (clock_ && after - before > clock_->doubt)) return;
    clock_ = {entry->written - (before + (after - before) / 2).time_since_epoch(), after - before, after};
}

bool RateBook::knows_clock() {
    constexpr Duration lifetime = std::chrono::seconds(10);
    constexpr int readings = 3;
    if (clock_ && std::chrono::steady_clock::now() - clock_->read_at <= lifetime) return true;
    clock_.reset();
    for (int reading = 0; reading < readings; ++reading) read_clock();
    return clock_.has_value();
}

std::optional<TimePoint> RateBook::reserve(const std::string& key, TimePoint earliest, Duration length,
                                           const std::stop_token& closing) {
    while (!closing.stop_requested() && knows_clock()) {
        const TimePoint asked = std::chrono::steady_clock::now();
        const auto entry = bucket_.read(key);
        if (!entry) break;
        const TimePoint spoken_for(Duration(entry->number) - clock_->server_ahead);
        // It must not be over before the answer has come.
        const TimePoint now = std::chrono::steady_clock::now();
        const TimePoint start = std::max({spoken_for, earliest, now + (now - asked)});
        const Duration end = (start + length).time_since_epoch() + clock_->server_ahead;
        const auto revision = bucket_.write(key, end.count(), entry->revision);
        if (!revision) break;
        if (*revision != 0) return start;
        sleep_unless(closing, now - asked);  // Another was quicker.
    }
    // The next to answer may be another server.
    clock_.reset();
    return std::nullopt;
}

}  // namespace weirline::stages
