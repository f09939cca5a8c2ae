#pragma once

#include "nats/connection.hpp"

namespace weirline::stages {

struct StreamOptions : StreamAccess {
    std::size_t max_items = 10'000;
    Duration duplicate_window = std::chrono::minutes(2);
    bool sets_bound = false;  // The user has given `max_items`, so it applies to a stream that exists too.
};

struct OpenStream {
    std::string subject;
    std::optional<std::int64_t> bound_to_keep{};  // If that cannot be left to the server.
};

// Creates the stream, or makes sure that the one that is there will lose nothing. Throws StageError.
OpenStream open_stream(const NatsConnection& connection, const StreamOptions& options,
                       const StageSetup& setup);

}  // namespace weirline::stages
