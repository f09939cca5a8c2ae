#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

// The title in the front matter, or else the first of the highest headings. Empty if there is neither.
std::string markdown_title(std::string_view text);

}  // namespace weirline::stages
