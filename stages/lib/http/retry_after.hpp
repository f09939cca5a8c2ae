#pragma once

#include "lib/http/http.hpp"

namespace weirline::stages {

// How long a response asks its client to wait, by Retry-After or by the headers of a spent rate limit.
// It is zero for a time that has passed, and empty if the response names none.
std::optional<Duration> retry_after(const Response& response);

}  // namespace weirline::stages
