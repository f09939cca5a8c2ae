#pragma once

// A record as a message: its JSON object, and then its body, which headers describe.

#include "nats/connection.hpp"

#include <weirline/record.hpp>

namespace weirline::stages {

inline constexpr const char* message_id_header = "Nats-Msg-Id";

// Throws a StageError that names `max_payload` if the message would pass it.
NatsMessage message_of(const Record& record, const std::string& subject, const std::string& id,
                       std::size_t max_payload);
// Throws StageError for a message that is no record.
Record record_of(natsMsg* message, JsonParser& parser);
// As in Postmark.
std::int64_t mark_of(natsMsg* message);
std::string_view data_of(natsMsg* message);
// Empty if it is absent.
std::string header_of(natsMsg* message, const char* name);

}  // namespace weirline::stages
