#pragma once

#include "lib/html/tree.hpp"

namespace weirline::stages {

// A page that shows next to nothing and has this many bytes of invisible text waits for a script to show it.
inline constexpr std::size_t least_veiled_text = 2000;

// Makes of a parsed page what a browser shows: late content is in its place, a formula is one text node, and
// each node has its look. All that reads text from a tree needs this first.
void render_page(const HtmlTree& tree);

}  // namespace weirline::stages
