#include "lib/html/hints.hpp"

#include "lib/html/layout.hpp"
#include "lib/html/vocabulary.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <span>

namespace weirline::stages {
namespace {

using Node = HtmlTree::Node;

constexpr std::size_t longest_name = 80;

bool is_upper(char byte) { return byte >= 'A' && byte <= 'Z'; }
bool is_lower(char byte) { return byte >= 'a' && byte <= 'z'; }

bool is_among(std::string_view value, std::initializer_list<std::string_view> values) {
    return std::ranges::find(values, value) != values.end();
}

void raise(Hints& hints, Noise noise, std::size_t cause = 0) {
    if (noise <= hints.noise) return;
    hints.noise = noise;
    hints.cause = cause;
}

Noise noise_of(Meaning meaning) {
    switch (meaning) {
        case Meaning::teaser:
        case Meaning::minor: return Noise::minor;
        case Meaning::major: return Noise::major;
        case Meaning::certain: return Noise::certain;
        default: return Noise::none;
    }
}

// Page builders name each block with a hash, in which "ad" turns up by chance.
std::size_t hash_length(std::string_view rest) {
    const std::string_view part = rest.substr(0, rest.find_first_not_of("0123456789abcdef"));
    const bool is_whole = part.size() == rest.size() || rest[part.size()] == '-' || rest[part.size()] == '_';
    return is_whole && part.size() >= 6 ? part.size() : 0;
}

// The words of "articleBody__text-2" are "article", "body" and "text".
class NameWords {
public:
    explicit NameWords(std::string_view name) {
        std::size_t start = 0;
        for (std::size_t at = 0; at <= name.size(); ++at) {
            if (at > 0 && at < name.size() && name[at - 1] == '-') at += hash_length(name.substr(at));
            const char byte = at < name.size() ? name[at] : ' ';
            const bool is_letter = is_lower(byte) || is_upper(byte);
            if (!is_letter || (at > 0 && is_upper(byte) && is_lower(name[at - 1]))) {
                if (size_ > start) words_[count_++] = {&letters_[start], size_ - start};
                start = size_;
            }
            if (is_letter) letters_[size_++] = static_cast<char>(byte | 0x20);
        }
    }
    NameWords(const NameWords&) = delete;

    std::span<const std::string_view> each() const { return {words_.data(), count_}; }
    std::string_view joined() const { return {letters_.data(), size_}; }

private:
    std::array<char, longest_name> letters_;
    std::array<std::string_view, longest_name> words_;
    std::size_t size_ = 0;
    std::size_t count_ = 0;
};

void read_name(std::string_view name, Hints& hints) {
    // Utility classes, such as "lg:hidden", describe looks.
    if (name.size() > longest_name || name.find_first_of(":[") != std::string_view::npos) return;
    const NameWords words(name);
    const std::span<const std::string_view> each = words.each();
    if (each.empty()) return;
    const Meaning whole = meaning_of_name(words.joined());
    hints.is_unread |= whole == Meaning::unread;
    hints.is_entry |= whole == Meaning::entry;
    // Blogs copy an article's topics into its classes.
    if (each.size() > 1 && (each[0] == "tag" || each[0] == "category") && whole == Meaning::none) return;
    if (is_among(each.back(), {"enabled", "disabled", "allowed", "closed"})) return;

    Noise noise = noise_of(whole);
    Meaning previous = Meaning::none;
    bool is_body = whole == Meaning::body;
    for (const std::string_view word : each) {
        const Meaning meaning = meaning_of_word(word);
        if (meaning == Meaning::state) break;
        noise = std::max(noise, noise_of(meaning));
        hints.is_lead |= meaning == Meaning::lead || meaning == Meaning::teaser;
        hints.is_note |= meaning == Meaning::note;
        hints.is_fold |= meaning == Meaning::fold;
        hints.is_recipe |= meaning == Meaning::recipe;
        is_body |= previous == Meaning::post && meaning == Meaning::body && word.data() == each.back().data();
        previous = meaning;
    }
    hints.is_body |= is_body && noise == Noise::none;
    raise(hints, noise, std::hash<std::string_view>()(name));
}

void read_names(std::string_view names, Hints& hints) {
    for (std::size_t start = 0; start < names.size();) {
        std::size_t end = start;
        while (end < names.size() && !is_ascii_space(names[end])) ++end;
        if (end > start + 1) read_name(names.substr(start, end - start), hints);
        start = end + 1;
    }
}

void read_tag(const Node* node, Hints& hints) {
    switch (node->tag_id) {
        case MyHTML_TAG_NAV:
        case MyHTML_TAG_ASIDE:
        case MyHTML_TAG_FOOTER:
        case MyHTML_TAG_DIALOG: return raise(hints, Noise::major);
        case MyHTML_TAG_FORM:
        case MyHTML_TAG_TIME:
        case MyHTML_TAG_LABEL:
        case MyHTML_TAG_FIGCAPTION: return raise(hints, Noise::minor);
        case MyHTML_TAG_BUTTON:
        case MyHTML_TAG_SELECT:
        case MyHTML_TAG_TEXTAREA:
        case MyHTML_TAG_OBJECT:
        case MyHTML_TAG_RT:
        case MyHTML_TAG_SVG: hints.is_unread = true; return;
        case MyHTML_TAG_ARTICLE:
        case MyHTML_TAG_MAIN: hints.is_post = true; return;
        default: return;
    }
}

void read_attribute(std::string_view key, std::string_view value, Hints& hints) {
    if (key == "data-testid" || key == "data-component") {
        read_names(value, hints);
    } else if (key == "role") {
        hints.is_post |= value == "main" || value == "article";
        if (is_among(value, {"navigation", "banner", "complementary", "contentinfo", "dialog", "alertdialog",
                             "search", "menu", "menubar", "toolbar", "tooltip"}))
            raise(hints, Noise::major);
    } else if (key == "itemprop" || key == "property") {
        hints.is_body |= value.find("articleBody") != std::string_view::npos || value == "reviewBody";
        hints.is_lead |= value == "description";
        hints.is_recipe |= is_among(value, {"recipeIngredient", "ingredients", "recipeInstructions"});
        if (value == "comment") raise(hints, Noise::certain);
        if (is_among(value, {"author", "datePublished", "dateModified", "publisher", "caption", "keywords"}))
            raise(hints, Noise::minor);
    } else if (key == "itemtype") {
        if (value.ends_with("Comment") || value.ends_with("Comments")) raise(hints, Noise::certain);
    } else if (key == "rel") {
        if (is_among(value, {"tag", "category tag", "author", "prev", "next"})) raise(hints, Noise::minor);
    } else if (key == "aria-hidden") {
        if (value == "true") raise(hints, Noise::minor);
    }
}

// Manuals derive such ids from the words of a heading, which may be any.
bool id_is_anchor(const Node* node, std::string_view id) {
    return heading_level(node) > 0 || node->tag_id == MyHTML_TAG_DT || std::ranges::none_of(id, is_lower) ||
           id.find('.') != std::string_view::npos || heading_level(node->parent) > 0 ||
           (node->tag_id == MyHTML_TAG_SECTION && node->parent->tag_id == MyHTML_TAG_SECTION);
}

// The length of the typographic space, quote, dash, arrow or full-width mark that a text begins with, or 0.
std::size_t mark_length(std::string_view text) {
    if (static_cast<unsigned char>(text[0]) < 0xC2) return 0;
    if (text[0] == '\xC2') return 2;
    for (const std::string_view start :
         {"\xE2\x80", "\xE2\x86", "\xE3\x80", "：", "，", "！", "？", "（", "）", "｜"}) {
        if (text.starts_with(start)) return 3;
    }
    return 0;
}

}  // namespace

void HintReader::read_classes(std::string_view classes, Hints& hints) {
    auto& [known, found] = seen_[std::hash<std::string_view>()(classes) % seen_.size()];
    if (known != classes) {
        known = classes;
        found = {};
        read_names(classes, found);
    }
    raise(hints, found.noise, found.cause);
    for (const auto flag : {&Hints::is_body, &Hints::is_lead, &Hints::is_note, &Hints::is_fold,
                            &Hints::is_recipe, &Hints::is_entry, &Hints::is_unread})
        hints.*flag |= found.*flag;
}

Hints HintReader::hints_of(Node* node) {
    Hints hints;
    if (node->tag_id == MyHTML_TAG_HTML || node->tag_id == MyHTML_TAG_BODY) return hints;
    read_tag(node, hints);
    HtmlTree::each_attribute(node, [&](std::string_view key, std::string_view value) {
        if (key == "class") {
            read_classes(value, hints);
        } else if (key != "id") {
            read_attribute(key, value, hints);
        } else if (!id_is_anchor(node, value)) {
            read_names(value, hints);
        }
    });
    // The name of an article's text outweighs a doubtful one beside it.
    if (hints.noise == Noise::minor && hints.is_body) hints.noise = Noise::none;
    if (hints.noise == Noise::minor && hints.is_fold && hints.cause == 0) hints.noise = Noise::none;
    if (hints.is_entry || (hints.is_note && hints.cause == 0)) hints.noise = Noise::none;
    hints.is_post |= hints.is_entry;
    return hints;
}

void append_plain_words(std::string_view text, std::string& words) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::size_t mark = mark_length(text.substr(at));
        const char byte = mark > 0 ? ' ' : text[at];
        at += mark > 0 ? mark - 1 : 0;
        if (is_lower(byte) || (byte >= '0' && byte <= '9') || static_cast<unsigned char>(byte) >= 0x80) {
            words += byte;
        } else if (is_upper(byte)) {
            words += static_cast<char>(byte | 0x20);
        } else if (!words.empty() && words.back() != ' ') {
            words += ' ';
        }
    }
}

}  // namespace weirline::stages
