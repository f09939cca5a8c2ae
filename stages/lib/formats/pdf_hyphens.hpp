#pragma once

#include <string>
#include <vector>

namespace weirline::stages {

// Stands for a hyphen that ended a line. Valid UTF-8 never holds this byte.
inline constexpr char line_end_hyphen = '\xFB';

// Keeps those that belong to their word, as in "well-known", and drops the others. The rest of the document
// is the dictionary.
void settle_hyphens(std::vector<std::string>& pages);

}  // namespace weirline::stages
