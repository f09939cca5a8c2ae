#pragma once

#include "lib/html/formula.hpp"
#include "lib/html/tree.hpp"

namespace weirline::stages {

// The formula that KaTeX has laid out in spans, for a page that has no MathML beside them.
Term read_katex(HtmlTree::Node* root);

}  // namespace weirline::stages
