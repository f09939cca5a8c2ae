#pragma once

#include <string_view>

namespace weirline::stages {

// Words are parted by Unicode's white space.
std::size_t count_words(std::string_view text);

}  // namespace weirline::stages
