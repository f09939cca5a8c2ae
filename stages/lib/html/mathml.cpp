#include "lib/html/mathml.hpp"

#include <weirline/text.hpp>

#include <glib.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

// MathJax keeps the elements of MathML under other names, and changes the order of some operands.
enum class Dialect { mathml, svg, html };

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

Dialect dialect_of(Node* node) {
    if (node->ns == MyHTML_NAMESPACE_SVG) return Dialect::svg;
    return HtmlTree::name_of(node).starts_with("mjx-") ? Dialect::html : Dialect::mathml;
}

// The element's name in MathML. Empty for one that MathJax has added for layout.
std::string_view name_of(Node* node) {
    std::string_view name = HtmlTree::name_of(node);
    switch (dialect_of(node)) {
        case Dialect::svg: return HtmlTree::attribute(node, "data-mml-node");
        case Dialect::html:
            name.remove_prefix(std::string_view("mjx-").size());
            return (name.starts_with('m') && name != "mark") || name == "texatom" ? name : "";
        default: return name.substr(name.find(':') + 1);
    }
}

// MathJax names a character by its number, and draws it with a path or a style.
std::string drawn_character(Node* node) {
    std::string_view number = HtmlTree::attribute(node, "data-c");
    const std::string_view classes = HtmlTree::attribute(node, "class");
    if (constexpr std::string_view prefix = "mjx-c"; classes.starts_with(prefix))
        number = classes.substr(prefix.size());
    gunichar character = 0;
    std::from_chars(number.data(), number.data() + number.size(), character, 16);
    if (character == 0 || g_unichar_validate(character) == 0) return {};
    std::array<char, 6> bytes{};
    return {bytes.data(), static_cast<std::size_t>(g_unichar_to_utf8(character, bytes.data()))};
}

std::string characters_in(Node* token) {
    std::string text;
    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) text += HtmlTree::text_of(node);
        if (node->tag_id == MyHTML_TAG_MGLYPH) text += HtmlTree::attribute(node, "alt");
        const std::string drawn = dialect_of(node) == Dialect::mathml ? "" : drawn_character(node);
        text += drawn;
        return drawn.empty();
    };
    walk_html(token, enter, [](Node*) {});
    return text;
}

HtmlNodes operands_of(Node* parent) {
    const bool is_root = is_among(name_of(parent), {"msqrt", "mroot"});
    HtmlNodes operands;
    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) {
            if (!trim(HtmlTree::text_of(node)).empty()) operands.push_back(node);
            return false;
        }
        if (node->tag_id == MyHTML_TAG__COMMENT || node->tag_id == MyHTML_TAG_TITLE) return false;
        const std::string_view name = name_of(node);
        const bool is_root_sign = dialect_of(node) == Dialect::svg ? name == "mo" && node->parent == parent
                                                                   : HtmlTree::name_of(node) == "mjx-surd";
        if (is_root && is_root_sign) return false;
        if (!name.empty()) operands.push_back(node);
        return name.empty();
    };
    walk_html(parent, enter, [](Node*) {});
    return operands;
}

// Puts the operands in MathML's order: the base, what is below, and what is above.
void undo_drawing_order(Node* node, std::string_view name, Terms& terms) {
    const Dialect dialect = dialect_of(node);
    if (dialect == Dialect::mathml || terms.size() < 2) return;
    const bool starts_above = node->child != nullptr && HtmlTree::name_of(node->child) == "mjx-over";
    if (starts_above || (dialect == Dialect::html && name == "mroot")) {
        std::rotate(terms.begin(), terms.begin() + 1, terms.end());
    } else if (terms.size() == 3 &&
               (name == "msubsup" || (name == "munderover" && dialect == Dialect::html))) {
        std::swap(terms[1], terms[2]);
    }
}

Term fenced(Node* node, const Terms& terms) {
    const auto given = [&](std::string_view name, std::string_view otherwise) {
        return std::string(HtmlTree::has_attribute(node, name) ? HtmlTree::attribute(node, name) : otherwise);
    };
    std::string separator = given("separators", ",");
    if (!separator.empty()) separator.resize(g_utf8_skip[static_cast<unsigned char>(separator[0])]);
    const Term inner = separator.empty() ? formula_row(terms) : formula_list(terms, separator);
    return {given("open", "(") + inner.text + given("close", ")"), Term::Kind::row};
}

// Pairs of scripts follow the base. Those after `mprescripts` stand before it.
Term multiscripts(const HtmlNodes& operands, Terms terms) {
    terms.resize(terms.size() + 1);
    Terms row{terms.front()};
    std::size_t first_before = 0;
    for (std::size_t at = 1; at < operands.size(); at += 2) {
        if (name_of(operands[at]) == "mprescripts") {
            first_before = row.size();
            if (++at == operands.size()) break;
        }
        row.push_back(formula_scripts({}, terms[at], terms[at + 1]));
    }
    std::rotate(row.begin(), row.begin() + static_cast<std::ptrdiff_t>(first_before), row.end());
    return formula_row(row);
}

Term read_term(Node* node, int depth) {
    if (node->tag_id == MyHTML_TAG__TEXT) return formula_token(trim(HtmlTree::text_of(node)));
    const std::string_view name = name_of(node);
    if (is_among(name, {"annotation", "annotation-xml", "mphantom"})) return {};
    if (name == "mspace") return {" "};
    if (name == "mtext" || depth > deepest_formula) return formula_token(characters_in(node));
    if (is_among(name, {"mi", "mn", "mo", "ms", "ci", "cn"})) return formula_token(trim(characters_in(node)));

    HtmlNodes operands = operands_of(node);
    if (is_among(name, {"semantics", "maction"}) && operands.size() > 1) {
        // Some writers leave out the row round the formula.
        const auto is_note = [](Node* operand) { return name_of(operand).starts_with("annotation"); };
        operands.erase(name == "maction" ? operands.begin() + 1 : std::ranges::find_if(operands, is_note),
                       operands.end());
    }
    Terms terms;
    for (Node* operand : operands) terms.push_back(read_term(operand, depth + 1));
    undo_drawing_order(node, name, terms);

    if (terms.size() == 2) {
        const std::string_view thickness = HtmlTree::attribute(node, "linethickness");
        const bool has_no_bar =
            thickness.starts_with('0') && thickness.find_first_of("123456789") == std::string_view::npos;
        if (name == "mfrac")
            return has_no_bar ? formula_list(terms, "; ") : formula_fraction(terms[0], terms[1]);
        if (name == "mroot") return formula_root(terms[0], terms[1]);
        if (name == "msub" || name == "munder") return formula_scripts(terms[0], terms[1], {});
        if (name == "msup" || name == "mover") return formula_scripts(terms[0], {}, terms[1]);
    }
    if (terms.size() == 3 && (name == "msubsup" || name == "munderover"))
        return formula_scripts(terms[0], terms[1], terms[2]);
    if (name == "msqrt") return formula_root(formula_row(terms), {});
    if (name == "mfenced") return fenced(node, terms);
    if (name == "mtable") return formula_list(terms, "; ");
    if (name == "mtr" || name == "mlabeledtr") return formula_list(terms, ", ");
    if (name == "mmultiscripts") return multiscripts(operands, std::move(terms));
    // Content MathML names its operator with an empty element: power(x, 2).
    if (name == "apply" && !terms.empty()) {
        const std::string function =
            terms[0].text.empty() ? std::string(name_of(operands[0])) : terms[0].text;
        terms.erase(terms.begin());
        return {function + '(' + formula_list(terms, ", ").text + ')', Term::Kind::scripted};
    }
    return formula_row(terms);
}

}  // namespace

Term read_mathml(Node* root) { return read_term(root, 0); }

}  // namespace weirline::stages
