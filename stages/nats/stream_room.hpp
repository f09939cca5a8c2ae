#pragma once

#include "nats/connection.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <mutex>

namespace weirline::stages {

// Keeps a stream with several copies below its server's bound. At that bound, NATS 2.9 can refuse a message
// in some copies only, and then lose it. Any thread may call.
class StreamRoom {
public:
    // Each producer looks again after this many, so each further one can pass the bound by as much.
    static constexpr std::int64_t most_granted = 64;
    // How far above max_items the server's own bound is set.
    static constexpr std::int64_t headroom = 16'384;

    StreamRoom(const NatsConnection& connection, std::string stream, std::int64_t max_items)
        : connection_(connection), stream_(std::move(stream)), max_items_(max_items) {}

    // Says whether one more may be published now. If so, end() follows.
    bool begin() {
        const std::lock_guard lock(mutex_);
        const TimePoint now = std::chrono::steady_clock::now();
        if (now >= stale_at_ || (granted_ == 0 && !was_full_)) look(now);
        if (granted_ == 0) return false;
        --granted_;
        ++under_way_;
        return true;
    }
    void end() { --under_way_; }

private:
    void look(TimePoint now) {
        using namespace std::chrono_literals;
        const std::int64_t uncounted = under_way_;
        jsStreamInfo* found = nullptr;
        jsErrCode code{};
        const natsStatus status =
            js_GetStreamInfo(&found, connection_.jet_stream(), stream_.c_str(), nullptr, &code);
        const StreamInfo info(found);
        if (status != NATS_OK) connection_.check_passing("publish to " + in_quotes(stream_), status, code);
        granted_ =
            info ? std::clamp<std::int64_t>(
                       max_items_ - static_cast<std::int64_t>(info->State.Msgs) - uncounted, 0, most_granted)
                 : 0;
        was_full_ = granted_ == 0;
        stale_at_ = now + (was_full_ ? 5ms : 1000ms);
    }

    const NatsConnection& connection_;
    const std::string stream_;
    const std::int64_t max_items_;
    std::mutex mutex_;
    std::int64_t granted_ = 0;
    std::atomic<std::int64_t> under_way_{0};
    bool was_full_ = false;
    TimePoint stale_at_;
};

}  // namespace weirline::stages
