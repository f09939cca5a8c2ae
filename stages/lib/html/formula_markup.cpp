#include "lib/html/formula_markup.hpp"

#include "lib/html/katex.hpp"
#include "lib/html/look.hpp"
#include "lib/html/mathml.hpp"
#include "lib/html/tags.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

// The forms of one formula are a few elements at most.
constexpr int most_forms = 8;

// The text of a formula is copied at each level of it.
Node* within_bounds(Node* formula) {
    if (HtmlTree::text_in(formula).size() > mebibytes(1).count)
        throw StageError("too_large",
                         "a formula in the page has more than 1 MiB of text; look for a missing end tag");
    return formula;
}

bool names_formula(std::string_view classes) {
    constexpr std::array<std::string_view, 9> names{"math",
                                                    "tex",
                                                    "latex",
                                                    "equation",
                                                    "formula",
                                                    "texrender",
                                                    "equation_image",
                                                    "ql-img-inline-formula",
                                                    "ql-img-displayed-equation"};
    return classes.find("mwe-math-fallback") != std::string_view::npos ||
           std::ranges::any_of(names, [&](std::string_view name) { return has_word(classes, name); });
}

bool is_blank(Node* node) {
    return node->tag_id == MyHTML_TAG__COMMENT ||
           (node->tag_id == MyHTML_TAG__TEXT && trim(HtmlTree::text_of(node)).empty());
}

// The nearest sibling on one side that is not blank.
Node* neighbour(Node* node, Node* Node::*side) {
    for (int looked = 0; looked < most_forms; ++looked) {
        node = node->*side;
        if (node == nullptr || !is_blank(node)) break;
    }
    return node;
}

bool is_drawing(Node* node) {
    const std::string_view name = HtmlTree::name_of(node);
    return name == "img" || name == "svg" || name == "mjx-math" || HtmlTree::has_class(node, "katex-html") ||
           read_look(node).has(Look::decorative);
}

bool is_from_mathjax(Node* node) {
    return node != nullptr && HtmlTree::attribute(node, "class").find("MathJax") != std::string_view::npos;
}

// The element that holds MathML in a wrapper, a drawing of the same, and nothing else. Null if none does.
Node* holder_of_forms(Node* math) {
    Node* wrapper = math->parent;
    if (HtmlTree::name_of(wrapper) == "mjx-assistive-mml" ||
        HtmlTree::has_class(wrapper, "MJX_Assistive_MathML"))
        return wrapper->parent;
    if (neighbour(math, &Node::prev) != nullptr || neighbour(math, &Node::next) != nullptr) return nullptr;
    Node* const before = neighbour(wrapper, &Node::prev);
    Node* const after = neighbour(wrapper, &Node::next);
    Node* const drawing = before == nullptr ? after : after == nullptr ? before : nullptr;
    if (drawing == nullptr || neighbour(drawing, before == nullptr ? &Node::next : &Node::prev) != nullptr)
        return nullptr;
    return is_drawing(drawing) ? wrapper->parent : nullptr;
}

bool is_digit_at(Node* node, bool at_end) {
    const std::string_view text =
        node != nullptr && node->tag_id == MyHTML_TAG__TEXT ? HtmlTree::text_of(node) : "";
    const char byte = text.empty() ? ' ' : at_end ? text.back() : text.front();
    return byte >= '0' && byte <= '9';
}

// Makes `text` all that `holder` holds. Nodes that are taken out are marked, so that no formula is read
// twice.
void replace_content(Node* holder, std::string_view text, bool is_block) {
    Look taken;
    taken.add(Look::formula);
    const auto mark = [&](Node* node) {
        const bool is_new = !look_of(node).has(Look::formula);
        set_look(node, taken);
        return is_new;
    };
    walk_html(holder, mark, [](Node*) {});
    set_look(holder, taken);
    while (holder->child != nullptr) HtmlTree::remove(holder->child);

    std::string spaced(trim(text));
    if (is_digit_at(holder->prev, true)) spaced.insert(0, " ");
    if (is_digit_at(holder->next, false)) spaced += ' ';
    if (is_block) holder = HtmlTree::append(holder, MyHTML_TAG_DIV);
    set_look(HtmlTree::append_text(holder, spaced), taken);
}

// What stands in for a formula that has no MathML to read, or whose MathML is only a note.
std::string source_of(Node* math) {
    const std::string_view given = HtmlTree::attribute(math, "alttext");
    return given.empty() ? HtmlTree::text_in(math) : std::string(given);
}

void write_out_mathml(Node* math) {
    std::string text = read_mathml(within_bounds(math)).text;
    if (trim(text).empty()) text = source_of(math);
    const bool is_block = HtmlTree::attribute(math, "display") == "block";
    Node* const holder = holder_of_forms(math);
    replace_content(holder == nullptr ? math : holder, text, is_block);
}

// MathJax 2 leaves the source in a script, and puts a preview and its drawing before that.
void write_out_script(Node* script) {
    const std::string_view type = HtmlTree::attribute(script, "type");
    bool is_read = false;
    Node* before = neighbour(script, &Node::prev);
    for (int count = 0; count < 2 && is_from_mathjax(before); ++count) {
        Node* const form = std::exchange(before, neighbour(before, &Node::prev));
        bool has_formula = false;
        const auto enter = [&](Node* node) { return !(has_formula |= look_of(node).has(Look::formula)); };
        walk_html_from(form, enter, [](Node*) {});
        is_read |= has_formula;
        if (!has_formula) replace_content(form, "", false);
    }
    if (is_read) return;
    script->tag_id = MyHTML_TAG_SPAN;
    std::string text = HtmlTree::text_in(script);
    for (const std::string_view wrapper : {"% <![CDATA[", "%]]>"}) {
        if (const std::size_t at = text.find(wrapper); at != std::string::npos)
            text.erase(at, wrapper.size());
    }
    replace_content(script, text, type.find("mode=display") != std::string_view::npos);
}

void write_out_drawing(Node* node) {
    if (node->tag_id == MyHTML_TAG_SCRIPT) return write_out_script(node);
    if (node->tag_id == MyHTML_TAG_IMG) return replace_content(node, HtmlTree::attribute(node, "alt"), false);
    if (node->tag_id == MyHTML_TAG_SPAN) {
        const bool is_block =
            node->parent->parent != nullptr && HtmlTree::has_class(node->parent->parent, "katex-display");
        return replace_content(node, read_katex(within_bounds(node)).text, is_block);
    }
    replace_content(node, read_mathml(within_bounds(node)).text,
                    HtmlTree::attribute(node, "display") == "true");
}

}  // namespace

bool is_formula_markup(myhtml_tag_id_t tag, std::string_view name, bool is_decorative,
                       const std::function<std::string_view(std::string_view)>& attribute) {
    switch (tag) {
        case MyHTML_TAG_MATH: return true;
        case MyHTML_TAG_IMG: return names_formula(attribute("class"));
        case MyHTML_TAG_SPAN: return is_decorative && attribute("class") == "katex-html";
        case MyHTML_TAG_SCRIPT:
            return attribute("type").starts_with("math/tex") ||
                   attribute("type").starts_with("math/asciimath");
        default:
            return same_name(name, "mjx-container") || same_name(name, "mml:math") ||
                   same_name(name, "m:math");
    }
}

void write_out_formulas(const HtmlNodes& markup) {
    // MathML goes first, and takes the other forms of its formula with it.
    for (Node* node : markup) {
        if (!look_of(node).has(Look::formula) && HtmlTree::name_of(node).ends_with("math"))
            write_out_mathml(node);
    }
    for (Node* node : markup) {
        if (!look_of(node).has(Look::formula)) write_out_drawing(node);
    }
}

}  // namespace weirline::stages
