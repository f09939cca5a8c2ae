#pragma once

#include "lib/html/head.hpp"

namespace weirline::stages {

// What to do with a headline that the page's title repeats.
enum class Headline { drop, keep };

// Removes from the tree the text that is not main content, and returns the parts that hold the rest.
// A page with no content to tell apart is left whole.
HtmlNodes cut_to_article(const HtmlNodes& roots, std::string_view title, const PageHead& head,
                         Headline headline);

}  // namespace weirline::stages
