// The standard's rules for tags "in body".

#include "lib/html/scanner.hpp"

namespace weirline::stages {
namespace {

constexpr unsigned button_scope = MyHTML_TAG_CATEGORIES_SCOPE_BUTTON;

enum class BodyRule : std::uint8_t { other, block, heading, formatting, empty, object, metadata, table_part };

constexpr auto body_rules = [] {
    std::array<BodyRule, MyHTML_TAG_LAST_ENTRY> rules{};
    const auto set = [&](BodyRule rule, std::initializer_list<TagId> tags) {
        for (const TagId tag : tags) rules[tag] = rule;
    };
    set(BodyRule::block, {MyHTML_TAG_ADDRESS, MyHTML_TAG_ARTICLE, MyHTML_TAG_ASIDE,    MyHTML_TAG_BLOCKQUOTE,
                          MyHTML_TAG_CENTER,  MyHTML_TAG_DETAILS, MyHTML_TAG_DIALOG,   MyHTML_TAG_DIR,
                          MyHTML_TAG_DIV,     MyHTML_TAG_DL,      MyHTML_TAG_FIELDSET, MyHTML_TAG_FIGCAPTION,
                          MyHTML_TAG_FIGURE,  MyHTML_TAG_FOOTER,  MyHTML_TAG_HEADER,   MyHTML_TAG_HGROUP,
                          MyHTML_TAG_MAIN,    MyHTML_TAG_MENU,    MyHTML_TAG_NAV,      MyHTML_TAG_OL,
                          MyHTML_TAG_SECTION, MyHTML_TAG_SUMMARY, MyHTML_TAG_UL});
    set(BodyRule::heading,
        {MyHTML_TAG_H1, MyHTML_TAG_H2, MyHTML_TAG_H3, MyHTML_TAG_H4, MyHTML_TAG_H5, MyHTML_TAG_H6});
    set(BodyRule::formatting, {MyHTML_TAG_A, MyHTML_TAG_B, MyHTML_TAG_BIG, MyHTML_TAG_CODE, MyHTML_TAG_EM,
                               MyHTML_TAG_FONT, MyHTML_TAG_I, MyHTML_TAG_NOBR, MyHTML_TAG_S, MyHTML_TAG_SMALL,
                               MyHTML_TAG_STRIKE, MyHTML_TAG_STRONG, MyHTML_TAG_TT, MyHTML_TAG_U});
    set(BodyRule::empty, {MyHTML_TAG_AREA, MyHTML_TAG_EMBED, MyHTML_TAG_IMAGE, MyHTML_TAG_IMG,
                          MyHTML_TAG_INPUT, MyHTML_TAG_KEYGEN, MyHTML_TAG_WBR});
    set(BodyRule::object, {MyHTML_TAG_APPLET, MyHTML_TAG_MARQUEE, MyHTML_TAG_OBJECT});
    set(BodyRule::metadata,
        {MyHTML_TAG_BASE, MyHTML_TAG_BASEFONT, MyHTML_TAG_BGSOUND, MyHTML_TAG_LINK, MyHTML_TAG_META,
         MyHTML_TAG_NOFRAMES, MyHTML_TAG_SCRIPT, MyHTML_TAG_STYLE, MyHTML_TAG_TEMPLATE, MyHTML_TAG_TITLE});
    set(BodyRule::table_part,
        {MyHTML_TAG_CAPTION, MyHTML_TAG_COL, MyHTML_TAG_COLGROUP, MyHTML_TAG_TBODY, MyHTML_TAG_TD,
         MyHTML_TAG_TFOOT, MyHTML_TAG_TH, MyHTML_TAG_THEAD, MyHTML_TAG_TR});
    return rules;
}();

bool is_open_heading(const OpenElement& element) {
    return element.is_html() && body_rules[element.tag] == BodyRule::heading;
}

}  // namespace

bool PageScanner::is_table_part(TagId tag) { return body_rules[tag] == BodyRule::table_part; }

void PageScanner::start_in_body(const HtmlToken& token) {
    switch (body_rules[token.tag]) {
        case BodyRule::other: return start_other(token);
        case BodyRule::block: close_paragraph(); return open_.open(token);
        case BodyRule::heading:
            close_paragraph();
            if (is_open_heading(open_.top())) open_.close();
            return open_.open(token);
        case BodyRule::formatting: return start_formatting(token);
        case BodyRule::empty: open_.reopen_formatting(); return add_empty(token);
        case BodyRule::object: open_inline(token); return open_.add_marker();
        case BodyRule::metadata: start_metadata(token); return;
        case BodyRule::table_part:
            // Only a template may hold these without a table.
            if (open_.has(MyHTML_TAG_TEMPLATE)) throw NeedsTree();
    }
}

void PageScanner::start_other(const HtmlToken& token) {
    switch (token.tag) {
        case MyHTML_TAG_P: close_paragraph(); return open_.open(token);
        case MyHTML_TAG_LI: close_item(MyHTML_TAG_LI, MyHTML_TAG_LI); return open_.open(token);
        case MyHTML_TAG_DD:
        case MyHTML_TAG_DT: close_item(MyHTML_TAG_DD, MyHTML_TAG_DT); return open_.open(token);
        case MyHTML_TAG_PRE:
        case MyHTML_TAG_LISTING:
            close_paragraph();
            left_after_pre_ = tokens_.bytes_left();
            return open_.open(token);
        case MyHTML_TAG_BR: return add_break(token);
        case MyHTML_TAG_HR: close_paragraph(); [[fallthrough]];
        case MyHTML_TAG_PARAM:
        case MyHTML_TAG_SOURCE:
        case MyHTML_TAG_TRACK: return add_empty(token);
        case MyHTML_TAG_FORM: return start_form(token);
        case MyHTML_TAG_TABLE: return start_table(token);
        case MyHTML_TAG_BUTTON: open_.close_from(open_.find(MyHTML_TAG_BUTTON)); break;
        case MyHTML_TAG_XMP:
            close_paragraph();
            open_.reopen_formatting();
            [[fallthrough]];
        case MyHTML_TAG_TEXTAREA:
        case MyHTML_TAG_IFRAME:
        case MyHTML_TAG_NOEMBED: return read_raw(token);
        case MyHTML_TAG_SELECT: open_.reopen_formatting(); return open_.open(token, Within::select);
        case MyHTML_TAG_OPTION:
        case MyHTML_TAG_OPTGROUP:
            if (open_.top().is(MyHTML_TAG_OPTION)) open_.close();
            break;
        case MyHTML_TAG_RB:
        case MyHTML_TAG_RTC:
        case MyHTML_TAG_RP:
        case MyHTML_TAG_RT:
            if (open_.find(MyHTML_TAG_RUBY) > 0)
                close_implied(token.tag == MyHTML_TAG_RP || token.tag == MyHTML_TAG_RT);
            return open_.open(token);
        case MyHTML_TAG_SVG: open_.reopen_formatting(); return open_foreign(token);
        case MyHTML_TAG_HTML:
        case MyHTML_TAG_BODY:
            if (nodes_ != nullptr && !open_.has(MyHTML_TAG_TEMPLATE)) nodes_->add_root_attributes(token);
            return;
        case MyHTML_TAG_HEAD:
        case MyHTML_TAG_FRAME: return;
        case MyHTML_TAG_FRAMESET:
        case MyHTML_TAG_ISINDEX:
        case MyHTML_TAG_MENUITEM:
        case MyHTML_TAG_PLAINTEXT: throw NeedsTree();
        default: break;
    }
    open_inline(token);
}

void PageScanner::end_in_body(const HtmlToken& token) {
    switch (body_rules[token.tag]) {
        case BodyRule::block: open_.close_from(open_.find(token.tag)); return;
        case BodyRule::heading:
            open_.close_from(open_.find_if(is_open_heading, MyHTML_TAG_CATEGORIES_SCOPE));
            return;
        case BodyRule::formatting:
            if (!open_.close_formatting(token.tag)) close_inline(token);
            return;
        case BodyRule::object:
            if (open_.close_from(open_.find(token.tag))) open_.clear_to_marker();
            return;
        default: return end_other(token);
    }
}

void PageScanner::end_other(const HtmlToken& token) {
    switch (token.tag) {
        case MyHTML_TAG_P:
            if (!open_.close_from(open_.find(MyHTML_TAG_P, button_scope))) add_empty({.tag = MyHTML_TAG_P});
            return;
        case MyHTML_TAG_LI:
            open_.close_from(open_.find(MyHTML_TAG_LI, MyHTML_TAG_CATEGORIES_SCOPE_LIST_ITEM));
            return;
        case MyHTML_TAG_DD:
        case MyHTML_TAG_DT:
        case MyHTML_TAG_PRE:
        case MyHTML_TAG_LISTING:
        case MyHTML_TAG_BUTTON: open_.close_from(open_.find(token.tag)); return;
        case MyHTML_TAG_TEMPLATE:
            if (open_.close_from(open_.find(MyHTML_TAG_TEMPLATE, 0))) open_.clear_to_marker();
            return;
        case MyHTML_TAG_FORM: return end_form();
        case MyHTML_TAG_BR:
            if (!token.look.is_plain() || !token.attributes.empty()) throw NeedsTree();
            return add_break(token);
        case MyHTML_TAG_BODY:
        case MyHTML_TAG_HTML: return;
        default: return close_inline(token);
    }
}

inline void PageScanner::open_inline(const HtmlToken& token) {
    open_.reopen_formatting();
    open_.open(token);
}

void PageScanner::add_empty(const HtmlToken& token) {
    open_.open(token);
    open_.close();
}

void PageScanner::add_break(const HtmlToken& token) {
    open_inline(token);
    if (nodes_ == nullptr && !open_.top().is_unseen)
        open_.top().keeps_spacing ? text_.add_verbatim("\n") : text_.line_break();
    open_.close();
}

void PageScanner::start_form(const HtmlToken& token) {
    const bool in_template = open_.find(MyHTML_TAG_TEMPLATE, 0) > 0;
    if (form_ != 0 && !in_template) return;
    close_paragraph();
    open_.open(token);
    if (!in_template) form_ = open_.top().number;
}

void PageScanner::end_form() {
    if (open_.find(MyHTML_TAG_TEMPLATE, 0) > 0) {
        open_.close_from(open_.find(MyHTML_TAG_FORM));
        return;
    }
    const std::size_t place = open_.find_if(
        [&](const OpenElement& element) { return element.number == form_; }, MyHTML_TAG_CATEGORIES_SCOPE);
    form_ = 0;
    if (place == 0) return;
    close_implied(false);
    open_.leave_form(place);
}

void PageScanner::start_table(const HtmlToken& token) {
    if (quirks_ == Quirks::unknown && open_.find(MyHTML_TAG_P, button_scope) > 0) throw NeedsTree();
    if (quirks_ == Quirks::no) close_paragraph();
    open_.open(token, Within::table);
}

void PageScanner::start_formatting(const HtmlToken& token) {
    if (token.tag == MyHTML_TAG_A && open_.is_active(MyHTML_TAG_A)) {
        open_.close_formatting(MyHTML_TAG_A);
        if (open_.is_active(MyHTML_TAG_A)) throw NeedsTree();
    }
    open_.reopen_formatting();
    if (token.tag == MyHTML_TAG_NOBR && open_.find(MyHTML_TAG_NOBR) > 0) throw NeedsTree();
    open_.open_formatting(token);
}

inline void PageScanner::close_paragraph() { open_.close_from(open_.find(MyHTML_TAG_P, button_scope)); }

// A new item ends the last, unless a block other than these three is open in that.
void PageScanner::close_item(TagId one, TagId other) {
    const std::size_t place = open_.find_if(
        [](const OpenElement& element) {
            return element.is_special() && !element.is(MyHTML_TAG_ADDRESS) && !element.is(MyHTML_TAG_DIV) &&
                   !element.is(MyHTML_TAG_P);
        },
        0);
    if (open_[place].is(one) || open_[place].is(other)) open_.close_from(place);
    close_paragraph();
}

// Closes the elements whose end tags may be left out.
void PageScanner::close_implied(bool keeps_rtc) {
    constexpr std::array<TagId, 10> implied{
        MyHTML_TAG_DD, MyHTML_TAG_DT, MyHTML_TAG_LI, MyHTML_TAG_OPTGROUP, MyHTML_TAG_OPTION,
        MyHTML_TAG_P,  MyHTML_TAG_RB, MyHTML_TAG_RP, MyHTML_TAG_RT,       MyHTML_TAG_RTC};
    while (std::ranges::count(implied, open_.top().tag) > 0 &&
           !(keeps_rtc && open_.top().is(MyHTML_TAG_RTC))) {
        if (!open_.top().is_html()) throw NeedsTree();
        open_.close();
    }
}

inline void PageScanner::close_inline(const HtmlToken& token) {
    if (!open_.has(token.tag)) return;
    open_.close_from(open_.find_if(
        [&](const OpenElement& element) { return element.is_html() && element.is_ended_by(token); },
        MyHTML_TAG_CATEGORIES_SPECIAL));
}

}  // namespace weirline::stages
