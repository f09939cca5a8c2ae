#pragma once

// Which failures of a request may pass, and which are there to stay.

#include "lib/http/http.hpp"

#include <weirline/error.hpp>

#include <curl/curl.h>

namespace weirline::stages {

// Whether a rate limit turned the request away, so that it had no effect.
bool is_throttled(const Response& response);
// For a status that is not accepted.
Error status_error(const Response& response);
// `detail` may be empty.
Error network_error(CURLcode code, std::string detail);

}  // namespace weirline::stages
