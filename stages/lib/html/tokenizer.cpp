#include "lib/html/tokenizer.hpp"

#include "lib/html/blocks.hpp"
#include "lib/html/references.hpp"

namespace weirline::stages {
namespace {

constexpr bool is_tag_letter(char byte) { return static_cast<unsigned char>((byte | 0x20) - 'a') < 26; }
constexpr bool is_tag_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r' && byte != '\v');
}
constexpr bool ends_tag_name(char byte) { return byte == '>' || byte == '/' || is_tag_space(byte); }

// The parser's reading of a page that ends within a tag is its own.
const char* within_page(const char* at, const char* end) {
    if (at == end) [[unlikely]]
        throw NeedsTree();
    return at;
}

// The first white space or `>`, or one of `Others`. Comparing with each kind of space would take longer
// than looking again at a control character.
template <char... Others>
[[gnu::always_inline]] inline const char* find_word_end(const char* at, const char* end) {
    for (;; ++at) {
        at = within_page(find_byte(at, end,
                                   [](ByteBlock block) {
                                       return (((block <= ' ') | (block == '>')) | ... | (block == Others));
                                   }),
                         end);
        if (*at >= ' ' || is_tag_space(*at)) return at;
        if (*at == '\0') throw NeedsTree();
    }
}

inline const char* skip_tag_space(const char* at, const char* end) {
    while (is_tag_space(*within_page(at, end))) ++at;
    return at;
}

struct TagEnd {
    const char* after;
    bool closes_itself;
    bool has_stray_slash;
};

// From the end of a tag's name, calls `visit` with each attribute's name and value.
template <class Visit>
[[gnu::always_inline]] inline TagEnd read_attributes(const char* at, const char* end, Visit visit) {
    bool has_stray_slash = false;
    while (true) {
        if (*within_page(at, end) == '>') return {at + 1, false, has_stray_slash};
        at = skip_tag_space(at, end);
        if (*at == '>') return {at + 1, false, has_stray_slash};
        if (*at == '/') {
            if (*within_page(++at, end) == '>') return {at + 1, true, has_stray_slash};
            has_stray_slash = true;
            continue;
        }
        const std::string_view name(at, find_word_end<'/', '='>(at + 1, end));
        at = name.data() + name.size();
        if (*at != '=') at = skip_tag_space(at, end);
        if (*at != '=') {
            visit(name, std::string_view());
            continue;
        }
        const char* value = at + 1;
        if (*within_page(value, end) != '"') value = skip_tag_space(value, end);
        if (*value == '"' || *value == '\'') {
            at = within_page(find_char(value + 1, end, *value), end);
            visit(name, std::string_view(value + 1, at++));
        } else {
            at = find_word_end<>(value, end);
            visit(name, std::string_view(value, at));
        }
    }
}

// Whether `rest` starts with a tag's whole name.
bool starts_with_name(std::string_view rest, std::string_view name) {
    return rest.size() > name.size() && same_name(rest.substr(0, name.size()), name) &&
           ends_tag_name(rest[name.size()]);
}

// The length of a comment, from after its "<!--".
std::size_t comment_length(std::string_view rest) {
    if (rest.starts_with(">")) return 1;
    if (rest.starts_with("->")) return 2;
    for (std::size_t close = rest.find('>'); close != std::string_view::npos;
         close = rest.find('>', close + 1)) {
        if (rest.substr(0, close).ends_with("--") || rest.substr(0, close).ends_with("--!")) return close + 1;
    }
    return rest.size();
}

}  // namespace

// The longer cases are kept out of line, so that next() has few registers to save.

inline bool HtmlTokenizer::starts_markup(const char* at) const {
    const char second = *within_page(at + 1, end_);
    return is_tag_letter(second) || second == '/' || second == '!' || second == '?';
}

inline void HtmlTokenizer::read_text() {
    const char* const stop = find_byte(at_, end_, [](ByteBlock block) {
        return (block == '<') | (block == '&') | (block == '\r') | (block == 0);
    });
    if (stop != end_ && (*stop != '<' || !starts_markup(stop))) return read_escaped_text(stop);
    token_.kind = HtmlToken::Kind::text;
    token_.text = {at_, stop};
    token_.readable_end = end_;
    token_.has_references = false;
    at_ = stop;
}

[[gnu::noinline]] void HtmlTokenizer::read_escaped_text(const char* from) {
    const char* stop = find_char(from, end_, '<');
    while (stop != end_ && !starts_markup(stop)) stop = find_char(stop + 1, end_, '<');
    const std::string_view source(at_, stop);
    token_.kind = HtmlToken::Kind::text;
    token_.text = unescaped(source);
    token_.readable_end = token_.text.data() + token_.text.size();
    token_.has_references = source.find('&') != std::string_view::npos;
    at_ = stop;
}

inline void HtmlTokenizer::read_tag(HtmlToken::Kind kind, const char* name) {
    const char* const name_end = find_word_end<'/'>(name, end_);
    token_.kind = kind;
    token_.text = {name, name_end};
    token_.tag = tags_.find(token_.text, end_);
    token_.look = {};
    token_.attributes = {};
    token_.closes_itself = token_.has_stray_slash = false;
    at_ = name_end + 1;
    if (*name_end != '>') read_rest_of_tag(name_end);
}

[[gnu::noinline]] void HtmlTokenizer::read_rest_of_tag(const char* name_end) {
    constexpr std::size_t most_listed = 500;
    LookReader reader;
    attributes_.clear();
    const TagEnd tag_end = read_attributes(name_end, end_, [&](std::string_view key, std::string_view value) {
        if (lists_attributes_) {
            if (attributes_.size() == most_listed) throw NeedsTree();
            attributes_.emplace_back() = {key, value};
        }
        if (LookReader::may_include(key)) note_look(key, value, reader);
    });
    at_ = tag_end.after;
    token_.closes_itself = tag_end.closes_itself;
    token_.has_stray_slash = tag_end.has_stray_slash;
    token_.attributes = attributes_;
    token_.look = reader.look();
}

[[gnu::flatten]] const HtmlToken& HtmlTokenizer::next(bool allows_cdata) {
    if (*at_ != '<' || !starts_markup(at_)) {
        read_text();
    } else if (is_tag_letter(at_[1])) {
        read_tag(HtmlToken::Kind::start_tag, at_ + 1);
    } else if (at_[1] == '/' && is_tag_letter(*within_page(at_ + 2, end_))) {
        read_tag(HtmlToken::Kind::end_tag, at_ + 2);
    } else {
        read_declaration(allows_cdata);
    }
    return token_;
}

void HtmlTokenizer::skip_text() { at_ = find_char(at_, end_, '<'); }

[[gnu::noinline]] void HtmlTokenizer::note_look(std::string_view name, std::string_view value,
                                                LookReader& reader) {
    std::array<char, LookReader::longest_name> lower{};
    std::ranges::transform(name, lower.begin(), lower_letter);
    reader.add({lower.data(), name.size()}, unescaped(value));
}

[[gnu::noinline]] void HtmlTokenizer::read_declaration(bool allows_cdata) {
    constexpr std::string_view comment = "<!--";
    constexpr std::string_view cdata = "<![CDATA[";
    constexpr std::string_view doctype = "<!doctype";
    const std::string_view rest(at_, end_);
    token_.kind = HtmlToken::Kind::comment;
    if (rest.starts_with(comment)) {
        at_ += comment.size() + comment_length(rest.substr(comment.size()));
    } else if (allows_cdata && rest.starts_with(cdata)) {
        const std::size_t close = rest.find("]]>");
        if (close == std::string_view::npos || close == cdata.size() ||
            rest.substr(0, close).find('&') < close)
            throw NeedsTree();
        token_.kind = HtmlToken::Kind::text;
        token_.text = unescaped({at_ + cdata.size(), at_ + close});
        token_.readable_end = token_.text.data() + token_.text.size();
        at_ += close + 3;
    } else {
        const char* const close = within_page(find_char(at_, end_, '>'), end_);
        // myhtml looks ahead for a keyword here, and goes wrong if the page ends first.
        if (close == at_ + 2 || end_ - close < std::ssize(doctype)) throw NeedsTree();
        if (same_name(rest.substr(0, doctype.size()), doctype)) {
            token_.kind = HtmlToken::Kind::doctype;
            token_.text = {at_ + doctype.size(), close};
        }
        at_ = close + 1;
    }
}

std::optional<std::string_view> HtmlTokenizer::attribute(std::string_view name) const {
    std::optional<std::string_view> found;
    if (lists_attributes_) {
        const auto listed = std::ranges::find_if(
            token_.attributes, [name](const HtmlAttribute& one) { return same_name(one.name, name); });
        return listed == token_.attributes.end() ? found : listed->value;
    }
    read_attributes(token_.text.data() + token_.text.size(), end_,
                    [&](std::string_view key, std::string_view value) {
                        if (!found && same_name(key, name)) found = value;
                    });
    return found;
}

const char* HtmlTokenizer::find_end_tag(std::string_view name) const {
    for (const char* at = find_char(at_, end_, '<'); end_ - at > 2; at = find_char(at + 1, end_, '<')) {
        if (at[1] == '/' && starts_with_name({at + 2, end_}, name)) return at;
    }
    throw NeedsTree();
}

// Between "<!--" and "-->", a script may hold a pair of script tags.
const char* HtmlTokenizer::find_script_end() const {
    bool in_comment = false;
    bool in_inner_script = false;
    for (const char* at = at_;; ++at) {
        at = in_comment ? find_byte(at, end_, [](ByteBlock block) { return (block == '<') | (block == '>'); })
                        : find_char(at, end_, '<');
        const std::string_view rest(within_page(at, end_), end_);
        if (*at == '>') {
            if (at[-1] == '-' && at[-2] == '-') in_comment = in_inner_script = false;
        } else if (rest.starts_with("</") && starts_with_name(rest.substr(2), "script")) {
            if (!in_inner_script) return at;
            in_inner_script = false;
        } else if (rest.starts_with("<!--")) {
            in_comment = true;
        } else if (in_comment && starts_with_name(rest.substr(1), "script")) {
            in_inner_script = true;
        }
    }
}

std::string_view HtmlTokenizer::raw_content() {
    const char* const close = token_.tag == MyHTML_TAG_SCRIPT ? find_script_end() : find_end_tag(token_.text);
    const std::string_view content(at_, close);
    at_ = read_attributes(close + 2 + token_.text.size(), end_, [](std::string_view, std::string_view) {
          }).after;
    return content;
}

std::string_view HtmlTokenizer::unescaped(std::string_view source) {
    // A NUL is dropped in some places and replaced in others.
    if (source.find('\0') != std::string_view::npos) throw NeedsTree();
    unescape_html(source, unescaped_);
    return unescaped_;
}

}  // namespace weirline::stages
