#include "lib/html/formula_markup.hpp"
#include "lib/html/late_content.hpp"
#include "lib/html/render.hpp"
#include "lib/html/scanner.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

bool is_blank_markup(const HtmlToken& token) {
    return !token.has_references &&
           std::ranges::all_of(token.text, [](char byte) { return is_ascii_space(byte) && byte != '\v'; });
}

}  // namespace

std::optional<ScannedPage> scan_page(std::string_view utf8, const std::stop_token& stop) try {
    return PageScanner(utf8).run(stop);
} catch (const NeedsTree&) {
    return std::nullopt;
}

ScannedPage PageScanner::run(const std::stop_token& stop) && {
    constexpr std::size_t tokens_between_checks = 1024;
    for (std::size_t count = 0; tokens_.bytes_left() > 0; ++count) {
        if (count % tokens_between_checks == 0) {
            if (stop.stop_requested()) throw StageError("stopped", "parsing was stopped");
            // Whether unclosed tags multiply too much is for the tree to say.
            if (2 * open_.opened() > size_ - tokens_.bytes_left() + deepest_html) throw NeedsTree();
        }
        const bool follows_pre = tokens_.bytes_left() == left_after_pre_;
        const HtmlToken& token = tokens_.next(!open_.top().is_html());
        if (token.kind == HtmlToken::Kind::start_tag) {
            start_tag(token);
        } else if (token.kind == HtmlToken::Kind::end_tag) {
            end_tag(token);
        } else if (token.kind == HtmlToken::Kind::text) {
            if (!follows_pre || !token.text.starts_with('\n')) {
                add_text(token);
            } else if (token.text.size() > 1) {
                add_text({.text = token.text.substr(1), .readable_end = token.readable_end});
            }
        } else {
            ++comments_;
            if (token.kind == HtmlToken::Kind::doctype) {
                note_doctype(token.text);
            } else if (nodes_ != nullptr) {
                nodes_->add_comment(open_.top().node);
            }
        }
    }
    open_.close_from(1);
    std::string text = std::move(text_).finish();
    if (invisible_bytes_ >= std::max(least_veiled_text, text.size())) throw NeedsTree();
    return {std::move(title_).value_or(""), std::move(text), std::move(charset_label_)};
}

inline void PageScanner::add_text(const HtmlToken& token) {
    if (is_before_body()) {
        if (is_blank_markup(token)) return;
        begin_body();
    }
    const Within within = open_.top().within;
    if (within == Within::table) {
        // A browser moves such text before the table.
        if (!is_blank_markup(token)) throw NeedsTree();
    } else if (within != Within::select && (within != Within::foreign || takes_html())) {
        open_.reopen_formatting();
    }
    write(token.text, token.readable_end);
}

inline void PageScanner::write(std::string_view text, const char* readable_end) {
    if (nodes_ != nullptr) return nodes_->add_text(open_.top().node, text);
    if (open_.top().is_unseen) return;
    if (open_.top().is_invisible) {
        invisible_bytes_ += text.size();
        return text_.gap(text.empty() ? Gap::none : Gap::space);
    }
    open_.top().keeps_spacing ? text_.add_verbatim(text) : text_.add_collapsed(text, readable_end);
}

// Only the usual doctypes are told apart, since quirks matter only to a table in a paragraph.
void PageScanner::note_doctype(std::string_view doctype) {
    if (section_ != Section::start) return;
    section_ = Section::head;
    const bool is_standard =
        same_name(doctype, " html") || doctype.starts_with(R"( html PUBLIC "-//W3C//DTD XHTML 1.)");
    quirks_ = is_standard && std::ranges::count(doctype, '"') % 4 == 0 ? Quirks::no : Quirks::unknown;
}

// Whether render_page() would rewrite the element.
[[gnu::noinline]] bool PageScanner::is_rewritten(const HtmlToken& token) {
    const auto attribute = [&](std::string_view name) {
        return tokens_.unescaped(tokens_.attribute(name).value_or(""));
    };
    if (token.tag == MyHTML_TAG_TEMPLATE)
        return moves_content(attribute("id"), "") || moves_content("", attribute("shadowrootmode"));
    const TagId tag = token.tag == MyHTML_TAG_IMAGE ? TagId{MyHTML_TAG_IMG} : token.tag;
    return is_formula_markup(tag, token.text, token.look.has(Look::decorative), attribute);
}

void PageScanner::start_tag(const HtmlToken& token) {
    const bool is_notable = token.tag == MyHTML_TAG_TEMPLATE || token.tag == MyHTML_TAG_IMAGE ||
                            may_be_formula_markup(token.tag, token.look.has(Look::decorative));
    if (is_notable && is_rewritten(token)) throw NeedsTree();
    if (is_before_body() && start_before_body(token)) return;
    Within within = open_.top().within;
    if (within == Within::foreign) {
        if (start_in_foreign(token)) return;
        within = open_.enclosing_rules();
    }
    if (within == Within::select) return start_in_select(token);
    if (within == Within::body || !start_in_table(token)) start_in_body(token);
}

inline void PageScanner::end_tag(const HtmlToken& token) {
    if (is_before_body() && end_before_body(token.tag)) return;
    Within within = open_.top().within;
    if (within == Within::foreign) {
        if (end_in_foreign(token)) return;
        within = open_.enclosing_rules();
    }
    if (within == Within::select) return end_in_select(token);
    if (within == Within::body || !end_in_table(token.tag)) end_in_body(token);
}

// These two return false once the tag has begun the body.
bool PageScanner::start_before_body(const HtmlToken& token) {
    const TagId tag = token.tag;
    if (section_ == Section::start) section_ = Section::head;
    if (tag == MyHTML_TAG_HEAD && !token.look.is_plain()) throw NeedsTree();
    if (tag == MyHTML_TAG_HTML || tag == MyHTML_TAG_HEAD) {
        if (nodes_ != nullptr) nodes_->add_root_attributes(token);
        return true;
    }
    if (section_ == Section::head_noscript) {
        if (tag == MyHTML_TAG_NOSCRIPT) return true;
        if (tag == MyHTML_TAG_BASE || tag == MyHTML_TAG_SCRIPT || tag == MyHTML_TAG_TITLE ||
            tag == MyHTML_TAG_TEMPLATE)
            leave_noscript();
    } else if (tag == MyHTML_TAG_NOSCRIPT && section_ == Section::head) {
        section_ = Section::head_noscript;
        if (nodes_ != nullptr) nodes_->enter_noscript(token);
        return true;
    }
    if (start_metadata(token)) return true;
    begin_body();
    return false;
}

bool PageScanner::end_before_body(TagId tag) {
    if (section_ == Section::start) section_ = Section::head;
    if (section_ == Section::head_noscript && tag != MyHTML_TAG_BR) {
        if (tag == MyHTML_TAG_NOSCRIPT) leave_noscript();
        return true;
    }
    if (tag == MyHTML_TAG_HEAD) section_ = Section::after_head;
    if (tag != MyHTML_TAG_BODY && tag != MyHTML_TAG_HTML && tag != MyHTML_TAG_BR) return true;
    begin_body();
    return false;
}

void PageScanner::leave_noscript() {
    section_ = Section::head;
    if (nodes_ != nullptr) nodes_->enter_head();
}

void PageScanner::begin_body() {
    if (nodes_ != nullptr) nodes_->enter_body();
    section_ = Section::body;
    opened_before_body_ = open_.opened();
    comments_ = 0;
}

// The elements that may stand in the head.
bool PageScanner::start_metadata(const HtmlToken& token) {
    switch (token.tag) {
        case MyHTML_TAG_META: read_meta(); [[fallthrough]];
        case MyHTML_TAG_BASE:
        case MyHTML_TAG_BASEFONT:
        case MyHTML_TAG_BGSOUND:
        case MyHTML_TAG_LINK: add_empty(token); return true;
        case MyHTML_TAG_TITLE:
        case MyHTML_TAG_SCRIPT:
        case MyHTML_TAG_STYLE:
        case MyHTML_TAG_NOFRAMES: read_raw(token); return true;
        case MyHTML_TAG_TEMPLATE:
            open_.open(token, Within::body);
            open_.add_marker();
            return true;
        default: return false;
    }
}

void PageScanner::read_meta() {
    if (!charset_label_.empty() || nodes_ != nullptr) return;
    const std::size_t elements = section_ == Section::body ? open_.opened() - opened_before_body_ : 0;
    if (elements > charset_nodes_in_body) return;
    const auto value = [&](std::string_view name) { return tokens_.attribute(name).value_or(""); };
    charset_label_ = meta_charset(value("charset"), value("http-equiv"), value("content"));
    const auto is_escaped = [](std::string_view text) {
        return text.find_first_of(std::string_view("&\r\0", 3)) != std::string_view::npos;
    };
    if (is_escaped(value("charset")) || is_escaped(value("http-equiv"))) throw NeedsTree();
    if (same_name(value("http-equiv"), "content-type") && is_escaped(value("content"))) throw NeedsTree();
    // Text nodes are not counted here. Each element has at most one after its start, and one after its end.
    const std::size_t most_nodes = section_ == Section::body ? 3 * (elements + comments_ + 1) : 0;
    if (!charset_label_.empty() && most_nodes >= charset_nodes_in_body) throw NeedsTree();
}

void PageScanner::read_raw(const HtmlToken& token) {
    const bool is_title = token.tag == MyHTML_TAG_TITLE && !title_ && !open_.top().is_unseen &&
                          section_ != Section::head_noscript;
    open_.open(token);
    std::string_view content = tokens_.raw_content();
    const bool is_text =
        token.tag == MyHTML_TAG_TITLE || token.tag == MyHTML_TAG_TEXTAREA || token.tag == MyHTML_TAG_XMP;
    if (nodes_ != nullptr && !is_text) {
        if (content.find('\0') != std::string_view::npos) throw NeedsTree();
        nodes_->add_text(open_.top().node, content);
    } else if (nodes_ == nullptr && is_title) {
        TextBuilder title;
        title.add_collapsed(tokens_.unescaped(content));
        title_ = std::move(title).finish();
    } else if (nodes_ != nullptr || !open_.top().is_unseen) {
        const bool is_textarea = token.tag == MyHTML_TAG_TEXTAREA;
        if (!is_textarea && token.tag != MyHTML_TAG_TITLE && content.find('&') != std::string_view::npos)
            throw NeedsTree();
        content = tokens_.unescaped(content);
        if (is_textarea && content.starts_with('\n')) content.remove_prefix(1);
        write(content, content.data() + content.size());
    }
    open_.close();
}

}  // namespace weirline::stages
