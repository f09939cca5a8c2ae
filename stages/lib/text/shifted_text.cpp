#include "lib/text/shifted_text.hpp"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace weirline::stages {
namespace {

using namespace std::string_view_literals;

// Each level copies what it holds, so deeper ones get a plain ^( or _( instead.
constexpr std::size_t deepest_shift = 16;
// Shifted words of more bytes than this, after a space, are small print rather than an index.
constexpr std::size_t longest_loose_index = 24;
constexpr std::string_view spaces = " \t\r\n";
constexpr std::string_view fraction_slash = "\u2044";

bool is_mark(char byte) { return byte == raised_mark || byte == lowered_mark || byte == shift_end_mark; }

// Takes the first character off `text`. Zero at the end, and negative for a mark.
UChar32 take(std::string_view& text) {
    if (text.empty()) return 0;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    const auto size = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
    std::int32_t length = 0;
    UChar32 character = 0;
    U8_NEXT(bytes, length, size, character);
    text.remove_prefix(static_cast<std::size_t>(length));
    return character;
}

UChar32 first_of(std::string_view text) { return take(text); }

UChar32 last_of(std::string_view text) {
    std::size_t length = 1;
    while (length < std::min<std::size_t>(text.size(), U8_MAX_LENGTH) &&
           U8_IS_TRAIL(text[text.size() - length]))
        ++length;
    return text.empty() ? 0 : first_of(text.substr(text.size() - length));
}

bool is_digit(UChar32 character) { return u_isdigit(character) != 0; }
bool is_letter(UChar32 character) { return u_isalpha(character) != 0; }
// Scripts without case, such as Chinese, put no spaces between words and need none after an index.
bool would_join(UChar32 next) { return is_digit(next) || u_hasBinaryProperty(next, UCHAR_CASED) != 0; }

template <class Test>
bool all_characters(std::string_view text, Test test) {
    while (!text.empty()) {
        if (!test(take(text))) return false;
    }
    return true;
}

bool is_number(std::string_view text) {
    return is_digit(first_of(text)) && is_digit(last_of(text)) &&
           all_characters(text, [](UChar32 one) { return is_digit(one) || one == '.' || one == ','; });
}

// Whether the bracket that `text` starts with is closed by its last byte.
bool is_bracketed(std::string_view text) {
    if (!text.starts_with('(')) return false;
    std::size_t depth = 0;
    for (std::size_t index = 0; index < text.size(); ++index) {
        if (text[index] == '(') ++depth;
        if (text[index] == ')' && --depth == 0) return index + 1 == text.size();
    }
    return false;
}

// Signs that mean the same on the line, and notes in square brackets. Markdown's escapes may be among them.
bool is_sign(std::string_view text) {
    constexpr std::u32string_view signs = U"®™©℠*∗†‡§¶°ºª′″‴'’\",.$€£¢% \\";
    if (text.starts_with('\\')) text.remove_prefix(1);
    return (text.starts_with('[') && text.ends_with(']')) || all_characters(text, [&](UChar32 one) {
               return signs.find(static_cast<char32_t>(one)) != std::u32string_view::npos;
           });
}

// Endings of one letter are left out: a raised "e" or "a" after a number may be a power.
bool is_ordinal_ending(UChar32 before, std::string_view text) {
    constexpr std::array endings{"st"sv, "nd"sv, "rd"sv, "th"sv,  "ST"sv,  "ND"sv,  "RD"sv,  "TH"sv,
                                 "er"sv, "re"sv, "de"sv, "ère"sv, "ème"sv, "eme"sv, "nde"sv, "ste"sv};
    return is_digit(before) ? std::ranges::find(endings, text) != endings.end() : text == "th";
}

// The numbers of a chemical formula stay on the line, where a search for H2O or Ca(OH)2 finds them.
bool is_atom_count(std::string_view before, std::string_view text, UChar32 next) {
    if (before.ends_with(')') || before.ends_with(']')) {
        before.remove_suffix(1);
        if (is_digit(last_of(before))) before.remove_suffix(1);
    }
    return is_letter(last_of(before)) && is_number(text) && !is_digit(next);
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    return text.substr(0, text.find_last_not_of(spaces) + 1);
}

class Speller {
public:
    explicit Speller(std::string_view marked) : rest_(marked) { out_.reserve(marked.size()); }

    std::string run() && {
        while (!rest_.empty()) {
            const auto plain = static_cast<std::size_t>(std::ranges::find_if(rest_, is_mark) - rest_.begin());
            out_ += rest_.substr(0, plain);
            rest_.remove_prefix(plain);
            if (rest_.empty()) break;
            const char mark = rest_.front();
            rest_.remove_prefix(1);
            mark == shift_end_mark ? close() : open(mark);
        }
        while (!open_.empty()) close();
        return std::move(out_);
    }

private:
    struct Run {
        char mark;
        std::size_t start;
        bool is_denominator;
    };

    void open(char mark) {
        if (open_.size() < deepest_shift) return open_.push_back({mark, out_.size(), false});
        ++too_deep_;
        out_ += mark == raised_mark ? "^(" : "_(";
    }

    void close() {
        if (too_deep_ > 0) {
            --too_deep_;
            out_ += ')';
            return;
        }
        if (open_.empty()) return;
        const Run run = open_.back();
        if (rest_.starts_with(run.mark)) return rest_.remove_prefix(1);
        open_.pop_back();

        const std::string whole = out_.substr(run.start);
        const std::string_view text = trimmed(whole);
        if (text.empty()) return;
        const auto lead = static_cast<std::size_t>(text.data() - whole.data());
        const std::string_view trail = std::string_view(whole).substr(lead + text.size());
        out_.resize(run.start + lead);
        if (run.mark == raised_mark && trail.empty() && write_numerator(text)) return;
        const UChar32 next = first_of(trail.empty() ? rest_ : trail);
        if (run.is_denominator) {
            write_operand(text, next);
        } else {
            write_index(run.mark, text, next);
        }
        out_ += trail;
    }

    bool write_numerator(std::string_view text) {
        const std::string_view slash = rest_.starts_with(fraction_slash) ? fraction_slash : "/";
        if (!rest_.starts_with(slash)) return false;
        const bool is_lowered = rest_.substr(slash.size()).starts_with(lowered_mark);
        if (!is_lowered && slash != fraction_slash) return false;
        if (would_join(last_of(out_))) out_ += ' ';
        out_ += as_operand(text) + '/';
        rest_.remove_prefix(slash.size() + (is_lowered ? 1 : 0));
        if (is_lowered) open_.push_back({lowered_mark, out_.size(), true});
        return true;
    }

    void write_index(char mark, std::string_view text, UChar32 next) {
        const UChar32 before = last_of(out_);
        const bool is_loose = before == 0 || u_isUWhiteSpace(before) != 0;
        if (text.find('\n') != std::string_view::npos ||
            (is_loose && text.size() > longest_loose_index && text.find(' ') != std::string_view::npos)) {
            if (!is_loose) out_ += ' ';
            out_ += text;
            if (would_join(next)) out_ += ' ';
        } else if (is_sign(text) || (mark == raised_mark ? is_ordinal_ending(before, text)
                                                         : is_atom_count(out_, text, next))) {
            out_ += text;
            if (is_digit(before) && is_digit(next)) out_ += ' ';
        } else {
            out_ += mark == raised_mark ? '^' : '_';
            write_operand(text, next);
        }
    }

    void write_operand(std::string_view text, UChar32 next) {
        out_ += as_operand(text);
        if (!out_.ends_with(')') && would_join(next)) out_ += ' ';
    }

    std::string_view rest_;
    std::string out_;
    std::vector<Run> open_;
    std::size_t too_deep_ = 0;
};

}  // namespace

void spell_shifts(std::string& text) {
    constexpr auto none = std::string::npos;
    if (text.find(raised_mark) == none && text.find(lowered_mark) == none &&
        text.find(shift_end_mark) == none)
        return;
    text = Speller(text).run();
}

std::string as_operand(std::string_view text) {
    text = trimmed(text);
    std::string_view rest = text;
    const UChar32 first = take(rest);
    const bool is_signed = first == '-' || first == '+' || first == U'−' || first == U'–';
    const std::string_view magnitude = is_signed ? rest : text;
    if (rest.empty() || is_number(magnitude) || all_characters(magnitude, is_letter) || is_bracketed(text))
        return std::string(text);
    return '(' + std::string(text) + ')';
}

}  // namespace weirline::stages
