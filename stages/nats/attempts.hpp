#pragma once

#include "nats/bucket.hpp"

namespace weirline::stages {

// Counts the workers that ended while a message was all that they worked on. An attempt is counted before it
// starts, and taken back once it has not ended in a crash.
class Attempts {
public:
    explicit Attempts(const NatsConnection& connection) : connection_(connection) {}

    // Ends the one before, and gives the message's crashes so far. Empty in an outage.
    std::optional<std::size_t> begin(const std::string& place, const std::stop_token& stop);
    // False in an outage.
    bool end();

private:
    const NatsConnection& connection_;
    std::optional<Bucket> bucket_;
    std::optional<std::pair<std::string, std::int64_t>> before_;  // The place and its count.
};

}  // namespace weirline::stages
