#pragma once

// What every stage that makes HTTP requests checks before it makes one.

#include "lib/http/http.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

// A connection's buffers, and the start of a body.
inline constexpr Bytes http_call_footprint = kibibytes(48);

bool is_http_token(std::string_view text);
bool fits_in_header(std::string_view value);
// Reports what cannot be sent, of headers that are no templates.
void check_headers(const Named<std::string>& headers, StageDraft& draft);
// For HttpSettings::secret_headers, from a stage's options.
std::vector<std::string> secret_headers_in(const Config& options);

// Puts `hosts` into the form that URLs are compared with, and reports what is wrong with it.
void check_hosts(HttpSettings& settings, StageDraft& draft);

// Takes `ca_file` from the environment, unless it is given.
void default_ca_file(HttpSettings& settings);
// Throws StageError if the certificates cannot be read.
void check_ca_file(const HttpSettings& settings);
// How many connections to keep. Throws StageError if the process may not open that many.
std::size_t affordable_connections(std::size_t wanted, Notes& notes);

}  // namespace weirline::stages
