#pragma once

#include "lib/html/tree.hpp"

#include <functional>

// The ways in which pages hold formulas: MathML, KaTeX, MathJax, and pictures with their source.
namespace weirline::stages {

// A quick test that rules out most elements.
inline bool may_be_formula_markup(myhtml_tag_id_t tag, bool is_decorative) {
    const bool is_unknown = tag == MyHTML_TAG__UNDEF || tag >= MyHTML_TAG_LAST_ENTRY;
    return is_unknown || is_decorative || tag == MyHTML_TAG_MATH || tag == MyHTML_TAG_IMG ||
           tag == MyHTML_TAG_SCRIPT;
}
// Whether an element is a formula or a form of one. `attribute` gives the value for a name.
bool is_formula_markup(myhtml_tag_id_t tag, std::string_view name, bool is_decorative,
                       const std::function<std::string_view(std::string_view)>& attribute);

// Replaces each formula with one text node. A page often has several forms of a formula side by side, one
// to be seen and one for screen readers, and only the best is read. `markup` is in document order.
void write_out_formulas(const HtmlNodes& markup);

}  // namespace weirline::stages
