#include "lib/html/render.hpp"

#include "lib/html/formula_markup.hpp"
#include "lib/html/late_content.hpp"
#include "lib/html/layout.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

// What has to be rewritten before the page can be read.
struct Rewrites {
    HtmlNodes formulas;
    HtmlNodes shadow_roots;
    bool is_streamed = false;
    bool has_invisible_text = false;

    void note(Node* node, Look look) {
        const auto attribute = [node](std::string_view name) { return HtmlTree::attribute(node, name); };
        if (node->tag_id == MyHTML_TAG_TEMPLATE) {
            is_streamed |= moves_content(attribute("id"), "");
            if (moves_content("", attribute("shadowrootmode"))) shadow_roots.push_back(node);
        }
        const bool is_decorative = look.has(Look::decorative);
        if (may_be_formula_markup(node->tag_id, is_decorative) &&
            is_formula_markup(node->tag_id, HtmlTree::name_of(node), is_decorative, attribute))
            formulas.push_back(node);
    }
};

Rewrites set_looks(const HtmlTree& tree) {
    Rewrites rewrites;
    std::vector<bool> is_invisible{false};  // For each open element.
    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) {
            Look look = look_of(node);
            is_invisible.back() ? look.add(Look::invisible) : look.remove(Look::invisible);
            set_look(node, look);
            rewrites.has_invisible_text |= is_invisible.back();
            return false;
        }
        const Look look = read_look(node);
        set_look(node, look);
        rewrites.note(node, look);
        // Moving content can make a page deeper than the parser saw it.
        if (is_invisible.size() > 2 * deepest_html) refuse_deep_html();
        is_invisible.push_back(look.has(Look::invisible) ||
                               (is_invisible.back() && !look.has(Look::visible)));
        return true;
    };
    walk_html(tree.root(), enter, [&](Node*) { is_invisible.pop_back(); });
    return rewrites;
}

// Takes the style off the outermost invisible elements, if they hold all but a word or two of a long page.
bool lift_veil(const HtmlTree& tree) {
    constexpr std::size_t times_shown = 50;
    std::size_t shown = 0;
    std::size_t veiled = 0;
    const auto count = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT)
            (look_of(node).has(Look::invisible) ? veiled : shown) += trim(HtmlTree::text_of(node)).size();
        return !is_unseen(node);
    };
    walk_html(tree.root(), count, [](Node*) {});
    if (veiled < std::max(least_veiled_text, times_shown * shown)) return false;
    const auto lift = [](Node* node) {
        if (is_unseen(node) || !look_of(node).has(Look::invisible)) return !is_unseen(node);
        HtmlTree::remove_attribute(node, "style");
        return false;
    };
    walk_html(tree.root(), lift, [](Node*) {});
    return true;
}

}  // namespace

void render_page(const HtmlTree& tree) {
    Rewrites rewrites = set_looks(tree);
    if (rewrites.is_streamed || !rewrites.shadow_roots.empty()) {
        // Inner roots go first: their slots are used up, and a slot that they were given is the outer root's.
        for (auto root = rewrites.shadow_roots.rbegin(); root != rewrites.shadow_roots.rend(); ++root) {
            if ((*root)->parent != nullptr) attach_shadow_root(*root);
        }
        if (rewrites.is_streamed) place_streamed_content(tree);
        rewrites = set_looks(tree);
    }
    const bool is_lifted = rewrites.has_invisible_text && lift_veil(tree);
    write_out_formulas(rewrites.formulas);
    if (is_lifted || !rewrites.formulas.empty()) set_looks(tree);
}

}  // namespace weirline::stages
