#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

// Takes the standard and the URL-safe alphabet, with or without padding and line breaks.
// Throws StageError for anything else.
std::string decode_base64(std::string_view text);

}  // namespace weirline::stages
