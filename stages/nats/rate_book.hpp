#pragma once

#include "nats/connection.hpp"

namespace weirline::stages {

// Hands out stretches of time, with no coordinator. A key in a bucket holds the time, on the server's clock,
// up to which a rate has been spoken for, and each process moves it on by compare-and-swap. For one thread.
class RateBook {
public:
    RateBook(const NatsConnection& connection, std::string clock_key, const std::stop_token& stop)
        : connection_(connection),
          clock_key_(std::move(clock_key)),
          bucket_(connection.open_bucket("weirline-rates", stop)) {}

    // Gives the start of a stretch that is no other's. Empty if the server could not be asked.
    std::optional<TimePoint> reserve(const std::string& key, TimePoint earliest, Duration length,
                                     const std::stop_token& closing);

private:
    static constexpr Duration clock_lifetime = std::chrono::seconds(10);

    bool read_clock();
    bool knows_clock();

    const NatsConnection& connection_;
    const std::string clock_key_;
    const Handle<kvStore, kvStore_Destroy> bucket_;
    Duration server_ahead_{};
    Duration clock_doubt_{};
    TimePoint clock_read_{};
};

}  // namespace weirline::stages
