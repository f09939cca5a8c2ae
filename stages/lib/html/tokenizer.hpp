#pragma once

#include "lib/html/needs_tree.hpp"
#include "lib/html/tags.hpp"

#include <optional>

namespace weirline::stages {

struct HtmlToken {
    enum class Kind { text, start_tag, end_tag, comment, doctype };

    Kind kind = Kind::text;
    TagId tag = MyHTML_TAG__UNDEF;
    std::string_view text{};             // The characters, a tag's name, or what follows the word "doctype".
    const char* readable_end = nullptr;  // Of the memory that `text` lies in.
    std::span<const HtmlAttribute> attributes{};  // As written, if the tokenizer lists them.
    Look look{};                                  // By its attributes.
    bool closes_itself = false;
    bool has_stray_slash = false;
    bool has_references = false;
};

// Cuts a page into tokens as the HTML standard does. A token is valid until the next, but a tag's name
// for as long as the page.
class HtmlTokenizer {
public:
    explicit HtmlTokenizer(std::string_view utf8, bool lists_attributes = false)
        : at_(utf8.data()), end_(at_ + utf8.size()), lists_attributes_(lists_attributes) {}

    // Only while bytes are left. CDATA sections exist only in SVG and MathML.
    const HtmlToken& next(bool allows_cdata);
    // Goes on to the next "<", or to the end.
    void skip_text();
    std::size_t bytes_left() const { return static_cast<std::size_t>(end_ - at_); }

    // Of the start tag just read, as it is written.
    std::optional<std::string_view> attribute(std::string_view name) const;
    // The content of an element that holds no markup, whose start tag was just read. The end tag is
    // passed over too.
    std::string_view raw_content();
    // Valid until the next token.
    std::string_view unescaped(std::string_view source);

private:
    bool starts_markup(const char* at) const;
    void read_text();
    void read_escaped_text(const char* from);
    void read_tag(HtmlToken::Kind kind, const char* name);
    void read_rest_of_tag(const char* name_end);
    void read_declaration(bool allows_cdata);
    void note_look(std::string_view name, std::string_view value, LookReader& reader);
    const char* find_end_tag(std::string_view name) const;
    const char* find_script_end() const;

    const TagTable& tags_ = TagTable::shared();
    const char* at_;
    const char* const end_;
    const bool lists_attributes_;
    std::vector<HtmlAttribute> attributes_;
    HtmlToken token_;
    std::string unescaped_;
};

}  // namespace weirline::stages
