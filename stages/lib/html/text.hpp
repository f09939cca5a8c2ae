#pragma once

#include "lib/html/tree.hpp"

#include <string>

namespace weirline::stages {

// What a reader sees. Blocks are lines, paragraphs have an empty line between them, and white space is
// collapsed outside `pre`.
std::string visible_text(const HtmlNodes& roots);

std::string page_title(const HtmlTree& tree);

}  // namespace weirline::stages
