#pragma once

// What a response adds to a record.

#include "lib/http/http.hpp"

#include <weirline/record.hpp>
#include <weirline/secrets.hpp>

namespace weirline::stages {

// The field `http`, with `status`, `url` and `type`.
Json::Object describe_response(const Response& response, const Secrets& secrets);
// Moves the body out of the response.
void give_body(Record& record, Response& response);

}  // namespace weirline::stages
