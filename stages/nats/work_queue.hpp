#pragma once

#include "nats/connection.hpp"

#include <weirline/notes.hpp>

namespace weirline::stages {

struct QueueOptions : StreamAccess {
    Duration ack_wait = std::chrono::seconds(30);
    std::size_t max_pending = 1000;
    bool ends_when_empty = true;
};

inline constexpr const char* consumer_name = "weirline";

// A stream's one consumer, which all its readers share.
class WorkQueue {
public:
    WorkQueue(const QueueOptions& options, const NatsConnection& connection)
        : options_(options), connection_(connection) {}

    // Waits for a stream that is yet to be created.
    void join(Notes& notes, const std::stop_token& stop);
    // Whether no message waits, and no reader holds one.
    bool is_drained() const;

private:
    const QueueOptions& options_;
    const NatsConnection& connection_;
};

}  // namespace weirline::stages
