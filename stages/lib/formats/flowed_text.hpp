#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

// Joins the lines that a mail program wrapped, if `content_type` has format=flowed (RFC 3676).
std::string unwrap_flowed(std::string_view text, std::string_view content_type);

}  // namespace weirline::stages
