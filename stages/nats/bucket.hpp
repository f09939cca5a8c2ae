#pragma once

#include "nats/connection.hpp"

namespace weirline::stages {

// A key-value bucket of numbers that expire, which is made whenever it is missing. For one thread.
// A call gives nothing in an outage, and throws a fatal StageError once the server keeps refusing.
class Bucket {
public:
    struct Entry {
        std::int64_t number = 0;
        std::uint64_t revision = 0;  // 0 for a key that is absent.
        Duration written{};          // On the server's clock.
    };

    Bucket(const NatsConnection& connection, const char* name, const std::stop_token& stop);

    std::optional<Entry> read(const std::string& key);
    // Gives the new revision, or 0 if the key's is no longer `over`.
    std::optional<std::uint64_t> write(const std::string& key, std::int64_t number,
                                       std::optional<std::uint64_t> over = std::nullopt);

private:
    // A full bucket still takes the keys that it has.
    struct Refusal {
        std::string key;
        TimePoint since;
    };

    std::string subject_of(const std::string& key) const { return "$KV." + name_ + "." + key; }
    natsStatus find_or_create() const;
    void note_failure(const std::string& key, natsStatus status, jsErrCode code);

    const NatsConnection& connection_;
    const std::string name_;
    const std::string action_;
    std::optional<Refusal> refusal_;
};

}  // namespace weirline::stages
