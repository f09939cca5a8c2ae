#include "nats/rate_book.hpp"

#include <algorithm>

namespace weirline::stages {

// The server stamps each entry, which shows how far its clock is from ours.
bool RateBook::read_clock() {
    const std::string& key = clock_key_;
    std::uint64_t revision = 0;
    const TimePoint before = std::chrono::steady_clock::now();
    if (kvStore_PutString(&revision, bucket_.get(), key.c_str(), "") != NATS_OK) return false;
    const TimePoint after = std::chrono::steady_clock::now();
    kvEntry* found = nullptr;
    if (kvStore_GetRevision(&found, bucket_.get(), key.c_str(), revision) != NATS_OK) return false;
    const Handle<kvEntry, kvEntry_Destroy> entry(found);
    // The quickest exchange of the recent ones says most.
    if (after - before <= clock_doubt_ || after - clock_read_ > clock_lifetime) {
        server_ahead_ = Duration(kvEntry_Created(found)) - (before + (after - before) / 2).time_since_epoch();
        clock_doubt_ = after - before;
        clock_read_ = after;
    }
    return true;
}

bool RateBook::knows_clock() {
    constexpr int readings = 3;
    if (std::chrono::steady_clock::now() - clock_read_ <= clock_lifetime) return true;
    int read = 0;
    for (int reading = 0; reading < readings; ++reading) read += read_clock() ? 1 : 0;
    return read > 0;
}

std::optional<TimePoint> RateBook::reserve(const std::string& key, TimePoint earliest, Duration length,
                                           const std::stop_token& closing) {
    while (connection_.is_up() && !closing.stop_requested() && knows_clock()) {
        const TimePoint asked = std::chrono::steady_clock::now();
        kvEntry* found = nullptr;
        const natsStatus status = kvStore_Get(&found, bucket_.get(), key.c_str());
        const Handle<kvEntry, kvEntry_Destroy> entry(found);
        if (status != NATS_OK && status != NATS_NOT_FOUND) break;
        const TimePoint spoken_for(entry ? Duration(std::strtoll(kvEntry_ValueString(found), nullptr, 10)) -
                                               server_ahead_
                                         : Duration());
        // It must not be over before the answer has come.
        const TimePoint now = std::chrono::steady_clock::now();
        const TimePoint start = std::max({spoken_for, earliest, now + (now - asked)});
        const std::string value =
            std::to_string(((start + length).time_since_epoch() + server_ahead_).count());
        const natsStatus written =
            entry ? kvStore_UpdateString(nullptr, bucket_.get(), key.c_str(), value.c_str(),
                                         kvEntry_Revision(found))
                  : kvStore_CreateString(nullptr, bucket_.get(), key.c_str(), value.c_str());
        if (written == NATS_OK) return start;
        if (written != NATS_ERR || !sleep_unless(closing, now - asked))
            break;  // Otherwise another was quicker.
    }
    clock_read_ = {};
    return std::nullopt;
}

}  // namespace weirline::stages
