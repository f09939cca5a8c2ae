// The standard's rules for tags in tables, in selects, and in SVG.

#include "lib/html/scanner.hpp"

namespace weirline::stages {
namespace {

constexpr unsigned table_scope = MyHTML_TAG_CATEGORIES_SCOPE_TABLE;

bool is_row_group(TagId tag) {
    return tag == MyHTML_TAG_TBODY || tag == MyHTML_TAG_THEAD || tag == MyHTML_TAG_TFOOT;
}

// The HTML tags that end SVG which was left open.
bool ends_foreign(TagId tag) {
    constexpr auto tags = std::to_array<TagId>(
        {MyHTML_TAG_B,      MyHTML_TAG_BIG,    MyHTML_TAG_BLOCKQUOTE, MyHTML_TAG_BODY,  MyHTML_TAG_BR,
         MyHTML_TAG_CENTER, MyHTML_TAG_CODE,   MyHTML_TAG_DD,         MyHTML_TAG_DIV,   MyHTML_TAG_DL,
         MyHTML_TAG_DT,     MyHTML_TAG_EM,     MyHTML_TAG_EMBED,      MyHTML_TAG_H1,    MyHTML_TAG_H2,
         MyHTML_TAG_H3,     MyHTML_TAG_H4,     MyHTML_TAG_H5,         MyHTML_TAG_H6,    MyHTML_TAG_HEAD,
         MyHTML_TAG_HR,     MyHTML_TAG_I,      MyHTML_TAG_IMG,        MyHTML_TAG_LI,    MyHTML_TAG_LISTING,
         MyHTML_TAG_MENU,   MyHTML_TAG_META,   MyHTML_TAG_NOBR,       MyHTML_TAG_OL,    MyHTML_TAG_P,
         MyHTML_TAG_PRE,    MyHTML_TAG_RUBY,   MyHTML_TAG_S,          MyHTML_TAG_SMALL, MyHTML_TAG_SPAN,
         MyHTML_TAG_STRIKE, MyHTML_TAG_STRONG, MyHTML_TAG_SUB,        MyHTML_TAG_SUP,   MyHTML_TAG_TABLE,
         MyHTML_TAG_TT,     MyHTML_TAG_U,      MyHTML_TAG_UL,         MyHTML_TAG_VAR});
    return std::ranges::find(tags, tag) != tags.end();
}

}  // namespace

bool PageScanner::start_in_table(const HtmlToken& token) {
    if (is_table_part(token.tag)) {
        close_cell();
        start_table_part(token);
        return true;
    }
    if (open_.top().within != Within::table) return false;
    if (open_.top().is(MyHTML_TAG_COLGROUP) && token.tag != MyHTML_TAG_TEMPLATE) open_.close();
    switch (token.tag) {
        case MyHTML_TAG_SCRIPT:
        case MyHTML_TAG_STYLE:
        case MyHTML_TAG_TEMPLATE: return false;
        case MyHTML_TAG_TABLE:
            open_.close_from(open_.find(MyHTML_TAG_TABLE, table_scope));
            start_tag(token);
            return true;
        case MyHTML_TAG_FORM:
            if (form_ != 0 || open_.find(MyHTML_TAG_TEMPLATE, 0) > 0) return true;
            add_empty(token);
            form_ = open_.opened();
            return true;
        case MyHTML_TAG_INPUT:
            if (tokens_.attribute("type") != "hidden") break;
            add_empty(token);
            return true;
        default: break;
    }
    // A browser moves anything else before the table.
    throw NeedsTree();
}

// Closes what cannot hold the part, and opens what it needs around it.
void PageScanner::start_table_part(const HtmlToken& token) {
    const bool is_cell_tag = token.tag == MyHTML_TAG_TD || token.tag == MyHTML_TAG_TH;
    const bool needs_group = is_cell_tag || token.tag == MyHTML_TAG_TR;
    const auto can_hold = [&](TagId parent) {
        return parent == MyHTML_TAG_TABLE || (is_row_group(parent) && needs_group) ||
               (parent == MyHTML_TAG_TR && is_cell_tag) ||
               (parent == MyHTML_TAG_COLGROUP && token.tag == MyHTML_TAG_COL);
    };
    while (!can_hold(open_.top().tag)) open_.close();
    if (open_.top().is(MyHTML_TAG_TABLE) && needs_group) open_.open({.tag = MyHTML_TAG_TBODY});
    if (open_.top().is(MyHTML_TAG_TABLE) && token.tag == MyHTML_TAG_COL)
        open_.open({.tag = MyHTML_TAG_COLGROUP});
    if (is_cell_tag && !open_.top().is(MyHTML_TAG_TR)) open_.open({.tag = MyHTML_TAG_TR});

    if (is_cell_tag || token.tag == MyHTML_TAG_CAPTION) {
        open_.open(token, Within::cell);
        open_.add_marker();
    } else {
        token.tag == MyHTML_TAG_COL ? add_empty(token) : open_.open(token);
    }
}

bool PageScanner::end_in_table(TagId tag) {
    if (tag == MyHTML_TAG_TABLE || is_table_part(tag)) {
        const std::size_t place = open_.find(tag, table_scope);
        if (place > 0) close_cell();
        if (!open_.close_from(place) && tag != MyHTML_TAG_COL && open_.top().is(MyHTML_TAG_COLGROUP))
            open_.close();
        return true;
    }
    if (open_.top().within != Within::table || tag == MyHTML_TAG_TEMPLATE) return false;
    if (tag == MyHTML_TAG_P || tag == MyHTML_TAG_BR) throw NeedsTree();
    if (open_.top().is(MyHTML_TAG_COLGROUP)) open_.close();
    return false;
}

// Or the caption, if either is open.
void PageScanner::close_cell() {
    if (open_.top().within == Within::table) return;
    while (open_.top().within != Within::table) open_.close();
    open_.clear_to_marker();
}

void PageScanner::start_in_select(const HtmlToken& token) {
    switch (token.tag) {
        case MyHTML_TAG_OPTION:
        case MyHTML_TAG_OPTGROUP:
            if (open_.top().is(MyHTML_TAG_OPTION)) open_.close();
            if (open_.top().is(token.tag)) open_.close();
            return open_.open(token);
        case MyHTML_TAG_SELECT: open_.close_from(open_.find(MyHTML_TAG_SELECT)); return;
        case MyHTML_TAG_INPUT:
        case MyHTML_TAG_KEYGEN:
        case MyHTML_TAG_TEXTAREA: open_.close_from(open_.find(MyHTML_TAG_SELECT)); return start_tag(token);
        case MyHTML_TAG_SCRIPT: return read_raw(token);
        default: throw NeedsTree();
    }
}

void PageScanner::end_in_select(const HtmlToken& token) {
    if (token.tag != MyHTML_TAG_OPTION && token.tag != MyHTML_TAG_OPTGROUP && token.tag != MyHTML_TAG_SELECT)
        throw NeedsTree();
    const std::size_t select = open_.find(MyHTML_TAG_SELECT);
    if (const std::size_t place = open_.find(token.tag); place >= select) open_.close_from(place);
}

// Whether the open element of SVG is one that holds HTML.
bool PageScanner::takes_html() const {
    const TagId tag = open_.top().tag;
    return tag == MyHTML_TAG_FOREIGNOBJECT || tag == MyHTML_TAG_DESC || tag == MyHTML_TAG_TITLE;
}

bool PageScanner::start_in_foreign(const HtmlToken& token) {
    // For these, attributes or the parent decide what they are.
    if (token.tag == MyHTML_TAG_FONT || token.tag == MyHTML_TAG_ANNOTATION_XML ||
        token.tag == MyHTML_TAG_MGLYPH || token.tag == MyHTML_TAG_MALIGNMARK)
        throw NeedsTree();
    if (takes_html()) return false;
    if (ends_foreign(token.tag)) {
        while (!open_.top().is_html() && !takes_html()) open_.close();
        return false;
    }
    open_foreign(token);
    return true;
}

void PageScanner::open_foreign(const HtmlToken& token) {
    if (token.has_stray_slash || token.tag == MyHTML_TAG_HTML) throw NeedsTree();
    open_.open(token, Within::foreign, MyHTML_NAMESPACE_SVG);
    if (token.closes_itself) open_.close();
}

bool PageScanner::end_in_foreign(const HtmlToken& token) {
    const std::size_t place = open_.find_if(
        [&](const OpenElement& element) { return element.is_html() || element.is_ended_by(token); }, 0);
    return !open_[place].is_html() && open_.close_from(place);
}

}  // namespace weirline::stages
