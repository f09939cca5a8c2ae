#include "lib/html/layout.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {

using Node = HtmlTree::Node;

Gap gap_around(TagId tag) {
    switch (tag) {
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
        case MyHTML_TAG_TEXT:
        case MyHTML_TAG_SVG: return Gap::space;
        default: return Gap::none;
    }
}

bool keeps_spacing(TagId tag) {
    return tag == MyHTML_TAG_PRE || tag == MyHTML_TAG_LISTING || tag == MyHTML_TAG_XMP ||
           tag == MyHTML_TAG_TEXTAREA || tag == MyHTML_TAG_PLAINTEXT;
}

bool is_never_seen(TagId tag) {
    switch (tag) {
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
        default: return false;
    }
}

bool is_code(const Node* node) {
    return node->tag_id == MyHTML_TAG_CODE || node->tag_id == MyHTML_TAG_KBD ||
           node->tag_id == MyHTML_TAG_SAMP || node->tag_id == MyHTML_TAG_TT;
}

bool is_cell(const Node* node) { return node->tag_id == MyHTML_TAG_TD || node->tag_id == MyHTML_TAG_TH; }

int heading_level(const Node* node) {
    const bool is_heading = node->tag_id >= MyHTML_TAG_H1 && node->tag_id <= MyHTML_TAG_H6;
    return is_heading ? static_cast<int>(node->tag_id - MyHTML_TAG_H1) + 1 : 0;
}

bool is_data_table(Node* node) {
    constexpr std::size_t longest_plain_cell = 600;
    if (node->tag_id != MyHTML_TAG_TABLE || HtmlTree::attribute(node, "role") == "presentation") return false;
    bool has_blocks = false;
    bool has_header = false;
    std::size_t rows = 0;
    std::size_t cells = 0;
    std::size_t in_cell = 0;
    std::size_t longest = 0;
    std::size_t total = 0;
    const auto enter = [&](Node* inner) {
        const std::size_t size =
            inner->tag_id == MyHTML_TAG__TEXT ? trim(HtmlTree::text_of(inner)).size() : 0;
        in_cell += size;
        total += size;
        longest = std::max(longest, in_cell);
        if (is_cell(inner)) in_cell = 0;
        cells += is_cell(inner) ? 1 : 0;
        rows += inner->tag_id == MyHTML_TAG_TR ? 1 : 0;
        has_header |= inner->tag_id == MyHTML_TAG_TH;
        has_blocks |= inner->tag_id == MyHTML_TAG_TABLE || inner->tag_id == MyHTML_TAG_PRE ||
                      inner->tag_id == MyHTML_TAG_H1 || inner->tag_id == MyHTML_TAG_H2;
        return !has_blocks && inner->tag_id != MyHTML_TAG_SCRIPT && inner->tag_id != MyHTML_TAG_STYLE;
    };
    walk_html(node, enter, [](Node*) {});
    const bool has_main_cell =
        longest > longest_plain_cell || (2 * longest > longest_plain_cell && 3 * longest > 2 * total);
    return !has_blocks && (has_header || (cells > rows && !has_main_cell));
}

}  // namespace weirline::stages
