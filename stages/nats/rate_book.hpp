#pragma once

#include "nats/bucket.hpp"

namespace weirline::stages {

// Hands out stretches of time, with no coordinator. A key in a bucket holds the time, on the server's clock,
// up to which a rate has been spoken for, and each process moves it on by compare-and-swap. For one thread.
class RateBook {
public:
    RateBook(const NatsConnection& connection, std::string clock_key, const std::stop_token& stop)
        : clock_key_(std::move(clock_key)), bucket_(connection, "weirline-rates", stop) {}

    // Reads the server's clock if need be. False in an outage. Both calls throw what Bucket throws.
    bool knows_clock();
    // Gives the start of a stretch that is no other's. Empty if the server could not be asked.
    std::optional<TimePoint> reserve(const std::string& key, TimePoint earliest, Duration length,
                                     const std::stop_token& closing);

private:
    struct Clock {
        Duration server_ahead;
        Duration doubt;
        TimePoint read_at;
    };

    void read_clock();

    const std::string clock_key_;
    Bucket bucket_;
    std::optional<Clock> clock_;
};

}  // namespace weirline::stages
