#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weirline {

// `; did you mean "nearest"?` if one of the names is close to what was typed, and otherwise nothing.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& names);

// The text in double quotes for a message, cut short if it is long.
std::string in_quotes(std::string_view text);

}  // namespace weirline
