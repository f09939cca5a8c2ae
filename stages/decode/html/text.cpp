#include "decode/html/text.hpp"

#include "decode/html/layout.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

class TextBuilder {
public:
    void gap(Gap gap) { pending_ = std::max(pending_, gap); }
    void line_break() { pending_ = pending_ >= Gap::line ? Gap::paragraph : Gap::line; }

    void add_collapsed(std::string_view text) {
        for (std::size_t start = 0; start < text.size();) {
            if (is_ascii_space(text[start])) {
                gap(Gap::space);
                ++start;
                continue;
            }
            // Single spaces between words are copied along with them.
            std::size_t end = start + 1;
            while (end < text.size() &&
                   (!is_ascii_space(text[end]) ||
                    (text[end] == ' ' && end + 1 < text.size() && !is_ascii_space(text[end + 1]))))
                ++end;
            add_verbatim(text.substr(start, end - start));
            start = end;
        }
    }

    void add_verbatim(std::string_view text) {
        if (text.empty()) return;
        if (pending_ >= Gap::line) trim_end();
        if (pending_ != Gap::none && !text_.empty())
            text_ += pending_ == Gap::space ? " " : pending_ == Gap::line ? "\n" : "\n\n";
        pending_ = Gap::none;
        text_ += text;
    }

    std::string finish() && {
        trim_end();
        return std::move(text_);
    }

private:
    void trim_end() {
        while (!text_.empty() && is_ascii_space(text_.back())) text_.pop_back();
    }

    std::string text_;
    Gap pending_ = Gap::none;
};

}  // namespace

std::string visible_text(const HtmlNodes& roots) {
    TextBuilder body;
    std::size_t verbatim_depth = 0;

    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) {
            verbatim_depth > 0 ? body.add_verbatim(HtmlTree::text_of(node))
                               : body.add_collapsed(HtmlTree::text_of(node));
            return false;
        }
        if (is_unseen(node)) return false;
        if (node->tag_id == MyHTML_TAG_BR) verbatim_depth > 0 ? body.add_verbatim("\n") : body.line_break();
        body.gap(gap_around(node));
        verbatim_depth += keeps_spacing(node) ? 1 : 0;
        return true;
    };
    const auto leave = [&](Node* node) {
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
