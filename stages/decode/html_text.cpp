#include "decode/html_text.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <utility>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

// In ascending order: of two gaps that meet, the wider one stands.
enum class Gap { none, space, line, paragraph };

Gap gap_around(const Node* node) {
    switch (node->tag_id) {
        case MyHTML_TAG_P:
        case MyHTML_TAG_H1:
        case MyHTML_TAG_H2:
        case MyHTML_TAG_H3:
        case MyHTML_TAG_H4:
        case MyHTML_TAG_H5:
        case MyHTML_TAG_H6:
        case MyHTML_TAG_PRE:
        case MyHTML_TAG_BLOCKQUOTE:
        case MyHTML_TAG_TABLE:
        case MyHTML_TAG_UL:
        case MyHTML_TAG_OL:
        case MyHTML_TAG_DL:
        case MyHTML_TAG_HR:
        case MyHTML_TAG_FIGURE:
        case MyHTML_TAG_SECTION:
        case MyHTML_TAG_ARTICLE:
        case MyHTML_TAG_ASIDE:
        case MyHTML_TAG_HEADER:
        case MyHTML_TAG_FOOTER:
        case MyHTML_TAG_MAIN:
        case MyHTML_TAG_NAV:
        case MyHTML_TAG_LISTING:
        case MyHTML_TAG_XMP: return Gap::paragraph;
        case MyHTML_TAG_DIV:
        case MyHTML_TAG_LI:
        case MyHTML_TAG_TR:
        case MyHTML_TAG_DT:
        case MyHTML_TAG_DD:
        case MyHTML_TAG_CAPTION:
        case MyHTML_TAG_FIGCAPTION:
        case MyHTML_TAG_ADDRESS:
        case MyHTML_TAG_CENTER:
        case MyHTML_TAG_DETAILS:
        case MyHTML_TAG_SUMMARY:
        case MyHTML_TAG_FORM:
        case MyHTML_TAG_FIELDSET:
        case MyHTML_TAG_LEGEND:
        case MyHTML_TAG_OPTION:
        case MyHTML_TAG_MENU:
        case MyHTML_TAG_HGROUP:
        case MyHTML_TAG_DIALOG:
        case MyHTML_TAG_TEXTAREA: return Gap::line;
        case MyHTML_TAG_TD:
        case MyHTML_TAG_TH:
        case MyHTML_TAG_BUTTON:
        case MyHTML_TAG_SELECT:
        case MyHTML_TAG_INPUT:
        case MyHTML_TAG_SVG: return Gap::space;
        default: return Gap::none;
    }
}

bool keeps_spacing(const Node* node) {
    return node->tag_id == MyHTML_TAG_PRE || node->tag_id == MyHTML_TAG_LISTING ||
           node->tag_id == MyHTML_TAG_XMP || node->tag_id == MyHTML_TAG_TEXTAREA ||
           node->tag_id == MyHTML_TAG_PLAINTEXT;
}

bool is_unseen(Node* node) {
    switch (node->tag_id) {
        case MyHTML_TAG__COMMENT:
        case MyHTML_TAG__DOCTYPE:
        case MyHTML_TAG_SCRIPT:
        case MyHTML_TAG_STYLE:
        case MyHTML_TAG_TITLE:
        case MyHTML_TAG_TEMPLATE:
        case MyHTML_TAG_NOSCRIPT:
        case MyHTML_TAG_NOFRAMES:
        case MyHTML_TAG_NOEMBED:
        case MyHTML_TAG_IFRAME:
        case MyHTML_TAG_DATALIST:
        case MyHTML_TAG_DESC:
        case MyHTML_TAG_METADATA:
        case MyHTML_TAG_AUDIO:
        case MyHTML_TAG_VIDEO:
        case MyHTML_TAG_CANVAS:
        case MyHTML_TAG_RP: return true;
        // Pages hide these until a script has run.
        case MyHTML_TAG_HTML:
        case MyHTML_TAG_BODY: return false;
        default: break;
    }
    if (node->token == nullptr || node->token->attr_first == nullptr) return false;
    if (HtmlTree::has_attribute(node, "hidden")) return HtmlTree::attribute(node, "hidden") != "until-found";
    std::string style = ascii_lower(HtmlTree::attribute(node, "style"));
    std::erase_if(style, is_ascii_space);
    return style.starts_with("display:none") || style.find(";display:none") != std::string::npos;
}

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

PageText visible_text(const HtmlTree& tree) {
    TextBuilder title;
    TextBuilder body;
    bool has_title = false;
    std::size_t verbatim_depth = 0;

    const auto enter = [&](Node* node) {
        if (node->tag_id == MyHTML_TAG__TEXT) {
            verbatim_depth > 0 ? body.add_verbatim(HtmlTree::text_of(node))
                               : body.add_collapsed(HtmlTree::text_of(node));
            return false;
        }
        if (node->tag_id == MyHTML_TAG_TITLE && node->ns == MyHTML_NAMESPACE_HTML &&
            !std::exchange(has_title, true)) {
            for (Node* text = node->child; text != nullptr; text = text->next)
                title.add_collapsed(HtmlTree::text_of(text));
        }
        if (is_unseen(node)) return false;
        if (node->tag_id == MyHTML_TAG_BR) verbatim_depth > 0 ? body.add_verbatim("\n") : body.line_break();
        body.gap(gap_around(node));
        verbatim_depth += keeps_spacing(node) ? 1 : 0;
        return true;
    };
    walk_html(tree.root(), enter, [&](Node* node) {
        body.gap(gap_around(node));
        verbatim_depth -= keeps_spacing(node) ? 1 : 0;
    });
    return {std::move(title).finish(), std::move(body).finish()};
}

}  // namespace weirline::stages
