#pragma once

#include "lib/html/formula.hpp"
#include "lib/html/tree.hpp"

namespace weirline::stages {

// The formula in a `math` element, or in what MathJax has drawn of one as SVG or as elements of its own.
Term read_mathml(HtmlTree::Node* root);

}  // namespace weirline::stages
