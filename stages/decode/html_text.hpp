#pragma once

#include "decode/html_tree.hpp"

#include <string>

namespace weirline::stages {

struct PageText {
    std::string title;
    std::string text;
};

// What a reader sees. Blocks are lines, paragraphs have an empty line between them, and white space is
// collapsed outside `pre`.
PageText visible_text(const HtmlTree& tree);

}  // namespace weirline::stages
