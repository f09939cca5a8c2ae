#pragma once

// Which failures of a request may pass, and which are there to stay.

#include "fetch/http.hpp"

#include <weirline/error.hpp>

#include <curl/curl.h>

namespace weirline::stages {

// For a status that is not accepted.
Error status_error(const Response& response);
// `detail` may be empty.
Error network_error(CURLcode code, std::string detail);

}  // namespace weirline::stages
