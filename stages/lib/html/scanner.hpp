#pragma once

#include "lib/html/open_elements.hpp"
#include "lib/html/scan.hpp"

namespace weirline::stages {

// The standard's tree construction, reduced to which elements are open. Throws NeedsTree.
class PageScanner {
public:
    // With `nodes` it makes a tree, and no text.
    explicit PageScanner(std::string_view utf8, ScannedNodes* nodes = nullptr)
        : size_(utf8.size()), nodes_(nodes), tokens_(utf8, nodes != nullptr) {}

    ScannedPage run(const std::stop_token& stop) &&;

private:
    enum class Section { start, head, head_noscript, after_head, body };
    enum class Quirks { yes, no, unknown };

    // scan.cpp: text, the head, and which rules a tag falls under.
    void add_text(const HtmlToken& token);
    void write(std::string_view text, const char* readable_end);
    void note_doctype(std::string_view doctype);
    bool is_rewritten(const HtmlToken& token);
    void start_tag(const HtmlToken& token);
    void end_tag(const HtmlToken& token);
    bool is_before_body() const { return section_ != Section::body && !open_.has(MyHTML_TAG_TEMPLATE); }
    bool start_before_body(const HtmlToken& token);
    bool end_before_body(TagId tag);
    void leave_noscript();
    void begin_body();
    bool start_metadata(const HtmlToken& token);
    void read_meta();
    void read_raw(const HtmlToken& token);

    // scan_body.cpp
    static bool is_table_part(TagId tag);
    void start_in_body(const HtmlToken& token);
    void end_in_body(const HtmlToken& token);
    void start_other(const HtmlToken& token);
    void end_other(const HtmlToken& token);
    void open_inline(const HtmlToken& token);
    void add_empty(const HtmlToken& token);
    void add_break(const HtmlToken& token);
    void start_form(const HtmlToken& token);
    void start_table(const HtmlToken& token);
    void start_formatting(const HtmlToken& token);
    void close_paragraph();
    void close_item(TagId one, TagId other);
    void close_implied(bool keeps_rtc);
    void close_inline(const HtmlToken& token);
    void end_form();

    // scan_nested.cpp: tables, selects and SVG. False leaves the tag to the body's rules.
    bool start_in_table(const HtmlToken& token);
    void start_table_part(const HtmlToken& token);
    bool end_in_table(TagId tag);
    void close_cell();
    void start_in_select(const HtmlToken& token);
    void end_in_select(const HtmlToken& token);
    bool start_in_foreign(const HtmlToken& token);
    bool end_in_foreign(const HtmlToken& token);
    void open_foreign(const HtmlToken& token);
    bool takes_html() const;

    const std::size_t size_;
    ScannedNodes* const nodes_;
    HtmlTokenizer tokens_;
    TextBuilder text_;
    OpenElements open_{text_, nodes_};
    std::optional<std::string> title_;
    std::string charset_label_;
    Section section_ = Section::start;
    Quirks quirks_ = Quirks::yes;
    std::size_t opened_before_body_ = 0;
    std::size_t comments_ = 0;
    std::size_t invisible_bytes_ = 0;
    std::size_t form_ = 0;            // The number of the form that no end tag has ended.
    std::size_t left_after_pre_ = 0;  // How many bytes followed the last `pre` tag.
};

}  // namespace weirline::stages
