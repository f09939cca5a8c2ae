#pragma once

#include "nats/connection.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace weirline::stages {

// The messages that this process holds, by their place in the stream. Its thread keeps them from going to
// another worker, and tells the server of those that have ended. A word that is lost only costs a repeat.
class Leases {
public:
    Leases(const NatsConnection& connection, Duration ack_wait);
    // Gives back what is still held.
    ~Leases();

    // Says whether it is new. One that is held already has only been delivered again.
    bool take(std::uint64_t sequence, std::string reply_subject);
    // It never waits for the server. One that is not done stays held, or this process would be given it
    // again.
    void acknowledge(std::uint64_t sequence);
    std::size_t count();

private:
    using Words = std::vector<std::pair<std::string, const char*>>;

    void serve(const std::stop_token& closing);
    void say(const Words& words) const;

    const NatsConnection& connection_;
    const Duration between_renewals_;
    std::mutex mutex_;
    std::condition_variable_any has_words_;
    std::map<std::uint64_t, std::string> held_;
    Words unsaid_;
    std::jthread thread_;
};

}  // namespace weirline::stages
