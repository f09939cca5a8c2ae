#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

// Puts into `plain` the characters that `source` stands for. Every line break becomes a line feed.
// Throws NeedsTree.
void unescape_html(std::string_view source, std::string& plain, bool is_attribute = false);

}  // namespace weirline::stages
