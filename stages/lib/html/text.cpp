#include "lib/html/text.hpp"

#include "lib/html/text_builder.hpp"

#include <utility>

namespace weirline::stages {

using Node = HtmlTree::Node;

std::string visible_text(const HtmlNodes& roots) {
    TextBuilder body;
    std::size_t verbatim_depth = 0;

    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT && look_of(node).has(Look::invisible)) {
            body.gap(HtmlTree::text_of(node).empty() ? Gap::none : Gap::space);
            return false;
        }
        if (node->tag_id == MyHTML_TAG__TEXT) {
            verbatim_depth > 0 ? body.add_verbatim(HtmlTree::text_of(node))
                               : body.add_collapsed(HtmlTree::text_of(node));
            return false;
        }
        if (is_unseen(node)) return false;
        body.gap(gap_around(node));
        body.begin(look_of(node));
        if (node->tag_id == MyHTML_TAG_BR) verbatim_depth > 0 ? body.add_verbatim("\n") : body.line_break();
        verbatim_depth += keeps_spacing(node) ? 1 : 0;
        return true;
    };
    const auto leave = [&](Node* node) {
        body.end(look_of(node));
        body.gap(gap_around(node));
        verbatim_depth -= keeps_spacing(node) ? 1 : 0;
    };
    for (Node* root : roots) {
        body.gap(Gap::line);
        walk_html_from(root, enter, leave);
    }
    return std::move(body).finish();
}

std::string page_title(const HtmlTree& tree) {
    TextBuilder title;
    bool found = false;
    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG_TITLE && node->ns == MyHTML_NAMESPACE_HTML &&
            !std::exchange(found, true)) {
            for (Node* text = node->child; text != nullptr; text = text->next)
                title.add_collapsed(HtmlTree::text_of(text));
        }
        return !found && !is_unseen(node);
    };
    walk_html(tree.root(), enter, [](Node*) {});
    return std::move(title).finish();
}

}  // namespace weirline::stages
