#pragma once

#include "nats/connection.hpp"

#include <weirline/notes.hpp>

namespace weirline::stages {

struct QueueOptions : NatsAccess {
    std::string stream;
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
    // Notes that a message is about to run alone, and says how often it has before. Empty in an outage.
    std::optional<std::size_t> count_attempt(const std::string& place, const std::stop_token& stop);
    // The latest attempt has not ended in a crash.
    void forget_attempt();

private:
    const QueueOptions& options_;
    const NatsConnection& connection_;

    Handle<kvStore, kvStore_Destroy> attempts_;
    std::optional<std::pair<std::string, std::size_t>> before_attempt_;
};

}  // namespace weirline::stages
