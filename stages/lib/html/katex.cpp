#include "lib/html/katex.hpp"

#include <algorithm>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

Term read_term(Node* node, int depth);

Node* child_of_class(Node* parent, std::string_view name) {
    Node* child = parent == nullptr ? nullptr : parent->child;
    while (child != nullptr && !HtmlTree::has_class(child, name)) child = child->next;
    return child;
}

// KaTeX stacks the parts of a fraction, of scripts or of a column in a "vlist", from the bottom up.
Terms stack_in(Node* node, int depth) {
    Node* stack = child_of_class(child_of_class(child_of_class(node, "vlist-t"), "vlist-r"), "vlist");
    Terms terms;
    for (Node* part = stack == nullptr ? nullptr : stack->child; part != nullptr; part = part->next)
        terms.push_back(read_term(part, depth + 1));
    return terms;
}

Term with_scripts(const Term& base, Node* scripts, int depth) {
    const Terms stack = stack_in(scripts, depth);
    if (stack.empty()) return base;
    if (stack.size() > 1) return formula_scripts(base, stack.front(), stack.back());
    const bool reaches_below = child_of_class(scripts, "vlist-t2") != nullptr;
    return reaches_below ? formula_scripts(base, stack[0], {}) : formula_scripts(base, {}, stack[0]);
}

Term table(Node* node, int depth) {
    std::vector<Terms> rows;
    for (Node* column = node->child; column != nullptr; column = column->next) {
        const Terms cells = stack_in(column, depth);
        rows.resize(std::max(rows.size(), cells.size()));
        for (std::size_t row = 0; row < cells.size(); ++row) rows[row].push_back(cells[row]);
    }
    Terms lines;
    for (const Terms& row : rows) lines.push_back(formula_list(row, ", "));
    return formula_list(lines, "; ");
}

Term stacked(Node* node, int depth) {
    const Terms stack = stack_in(node, depth);
    if (stack.empty()) return {};
    if (HtmlTree::has_class(node, "sqrt"))
        return formula_root(stack[0], formula_row(stack_in(child_of_class(node, "root"), depth)));
    if (HtmlTree::has_class(node, "mfrac")) {
        const bool has_bar = stack.size() > 2;
        return has_bar ? formula_fraction(stack.back(), stack[0])
                       : formula_list({stack.back(), stack[0]}, "; ");
    }
    if (stack.size() == 3) return formula_scripts(stack[1], stack[0], stack[2]);
    if (stack.size() == 2 && HtmlTree::has_class(node, "op-limits"))
        return formula_scripts(stack[1], stack[0], {});
    if (stack.size() == 2 && HtmlTree::has_class(node, "accent"))
        return formula_scripts(stack[0], {}, stack[1]);
    return formula_row(stack);
}

Term read_term(Node* node, int depth) {
    if (node->tag_id == MyHTML_TAG__TEXT) return formula_token(HtmlTree::text_of(node));
    if (depth > deepest_formula) return formula_token(HtmlTree::text_in(node));
    if (HtmlTree::has_class(node, "mtable")) return table(node, depth);
    if (child_of_class(node, "vlist-t") != nullptr) return stacked(node, depth);
    Terms terms;
    for (Node* child = node->child; child != nullptr; child = child->next) {
        if (!HtmlTree::has_class(child, "msupsub")) {
            terms.push_back(read_term(child, depth + 1));
            continue;
        }
        if (terms.empty() || HtmlTree::has_class(child->prev, "msupsub")) terms.emplace_back();
        terms.back() = with_scripts(terms.back(), child, depth);
    }
    Term row = formula_row(terms);
    // The letters of a name such as "log" may be in several spans.
    if (HtmlTree::has_class(node, "mop") && row.kind == Term::Kind::row &&
        child_of_class(node, "msupsub") == nullptr)
        return formula_token(HtmlTree::text_in(node));
    return row;
}

}  // namespace

Term read_katex(Node* root) { return read_term(root, 0); }

}  // namespace weirline::stages
