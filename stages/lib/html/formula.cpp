#include "lib/html/formula.hpp"

#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <glib.h>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

using Kind = Term::Kind;

gunichar first_of(std::string_view text) { return text.empty() ? 0 : g_utf8_get_char(text.data()); }
gunichar last_of(std::string_view text) {
    return text.empty() ? 0 : g_utf8_get_char(g_utf8_prev_char(text.data() + text.size()));
}
bool is_among(gunichar character, std::u32string_view characters) {
    return characters.find(static_cast<char32_t>(character)) != std::u32string_view::npos;
}
bool is_alphanumeric(gunichar character) { return g_unichar_isalnum(character) != 0; }
bool is_number(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789.") == std::string_view::npos;
}
// Such as "sin", unlike a variable.
bool is_word(const Term& term) {
    return term.kind == Kind::atom && g_unichar_isalpha(first_of(term.text)) != 0 &&
           std::ranges::count_if(term.text, [](char byte) { return byte >= 'a' && byte <= 'z'; }) > 1;
}

// The signs that bind less tightly than a fraction's bar.
bool parts_terms(gunichar character) { return is_among(character, U"+-−±∓=≠<>≤≥≈≡∼∝→⇒⇔,;:"); }

std::string operand(const Term& term) {
    const std::string_view text = trim(term.text);
    // as_operand() would take the product "ab" for a word.
    const bool is_product = term.kind == Kind::row && is_alphanumeric(first_of(text)) && !is_number(text);
    if (is_product) return '(' + std::string(text) + ')';
    return as_operand(text);
}

void append_character(gunichar character, std::string& out) {
    // Italic and bold letters have code points of their own, which no search finds.
    if (character == U'ℎ' || (character >= 0x1D400 && character <= 0x1D7FF))
        g_unichar_fully_decompose(character, TRUE, &character, 1);
    // Tall brackets are drawn in pieces, of which the top one stands for all.
    constexpr std::u32string_view tops = U"⎛⎞⎡⎤⎧⎫";
    if (const std::size_t at = tops.find(static_cast<char32_t>(character)); at != std::u32string_view::npos)
        character = U"()[]{}"[at];
    if ((character >= U'⎛' && character <= U'⎭') || character == U'\u200B') return;
    if (character == U'\u2063') character = ',';
    // KaTeX draws the stroke of "not equal" with this glyph of its font.
    if (character == U'\uE020') character = '!';
    if (g_unichar_isspace(character) != 0 || character == U'\u2061' || character == U'\u2064') {
        if (!out.ends_with(' ')) out += ' ';
        return;
    }
    std::array<char, 6> bytes{};
    out.append(bytes.data(), g_unichar_to_utf8(character, bytes.data()));
}

// The combining character for an accent that is set over a letter. Empty for anything else.
std::string_view accent_for(std::string_view sign) {
    if (sign == "^" || sign == "ˆ") return "\u0302";
    if (sign == "~" || sign == "˜") return "\u0303";
    if (sign == "¯" || sign == "ˉ" || sign == "‾") return "\u0304";
    if (sign == "˙") return "\u0307";
    if (sign == "¨") return "\u0308";
    return sign == "→" || sign == "\u20D7" ? "\u20D7" : "";
}

constexpr std::string_view invisible_times = "\u2062";

}  // namespace

Term formula_token(std::string_view text) {
    Term token;
    for (const char* at = text.data(); at < text.data() + text.size(); at = g_utf8_next_char(at))
        append_character(g_utf8_get_char(at), token.text);
    return token;
}

namespace {

// From each term on, but for spaces.
std::vector<gunichar> first_characters(const std::vector<const Term*>& terms) {
    std::vector<gunichar> firsts(terms.size() + 1);
    for (std::size_t at = terms.size(); at-- > 0;) {
        const std::string_view text = trim(terms[at]->text);
        firsts[at] = text.empty() || text == invisible_times ? firsts[at + 1] : first_of(text);
    }
    return firsts;
}

}  // namespace

Term formula_row(const Terms& terms) {
    std::vector<const Term*> shown;
    for (const Term& term : terms) {
        if (!term.text.empty()) shown.push_back(&term);
    }
    if (shown.size() == 1) return *shown.front();
    if (shown.size() == 2 && shown[1]->text == " ") return {shown[0]->text + ' ', shown[0]->kind};

    std::string row;
    const std::vector<gunichar> following = first_characters(shown);
    bool needs_space = false;
    for (std::size_t at = 0; at < shown.size(); ++at) {
        const Term& term = *shown[at];
        const gunichar before =
            last_of(row.ends_with(' ') ? std::string_view(row).substr(0, row.size() - 1) : row);
        const gunichar after = following[at + 1];
        const bool follows_digit = g_unichar_isdigit(before) != 0;
        std::string_view text = term.text;
        if (text == invisible_times) {
            const bool is_ambiguous =
                follows_digit &&
                (g_unichar_isdigit(after) != 0 || (after != 0 && shown[at + 1]->kind == Kind::fraction));
            if (is_ambiguous) row += "·";
            continue;
        }
        if (text.starts_with(' ') && row.ends_with(' ')) text.remove_prefix(1);
        if (term.kind == Kind::fraction) {
            const std::size_t bar = text.find('/');
            const bool is_mixed_number = follows_digit && shown[at - 1]->kind == Kind::atom &&
                                         is_number(text.substr(0, bar)) && is_number(text.substr(bar + 1));
            const bool stands_apart =
                (before == 0 || is_mixed_number || parts_terms(before) || is_among(before, U"([{×·⋅")) &&
                (after == 0 || parts_terms(after) || is_among(after, U")]}"));
            if (is_mixed_number && !row.ends_with(' ')) row += ' ';
            row += stands_apart || is_mixed_number ? std::string(text) : '(' + std::string(text) + ')';
            needs_space = is_mixed_number;
            continue;
        }
        if ((needs_space || is_word(term)) && is_alphanumeric(last_of(row)) &&
            is_alphanumeric(first_of(text)))
            row += ' ';
        row += text;
        needs_space = term.kind != Kind::atom || is_word(term);
    }
    return {std::move(row), Kind::row};
}

Term formula_fraction(const Term& above, const Term& below) {
    return {operand(above) + '/' + operand(below), Kind::fraction};
}

Term formula_scripts(const Term& base, const Term& lowered, const Term& raised) {
    std::string text(trim(base.text));
    if (const std::string_view accent = accent_for(raised.text);
        !accent.empty() && lowered.text.empty() && count_code_points(text) == 1)
        return {text + std::string(accent)};
    if (base.kind != Kind::atom && !text.empty()) {
        // The square of -1 is not -1^2.
        const bool is_signed = is_among(first_of(text), U"+-−");
        text = is_signed ? '(' + text + ')' : operand(base);
    }
    if (!trim(lowered.text).empty()) text += '_' + operand(lowered);
    if (is_among(first_of(raised.text), U"′″‴'°") && is_among(last_of(raised.text), U"′″‴'°")) {
        text += raised.text;
    } else if (!trim(raised.text).empty()) {
        text += '^' + operand(raised);
    }
    return {std::move(text), Kind::scripted};
}

Term formula_root(const Term& radicand, const Term& index) {
    const std::string inner = '(' + std::string(trim(radicand.text)) + ')';
    if (trim(index.text).empty()) return {"√" + inner, Kind::scripted};
    return {inner + "^(1/" + operand(index) + ')', Kind::scripted};
}

Term formula_list(const Terms& terms, std::string_view separator) {
    if (terms.size() == 1) return terms.front();
    Term list{.kind = Kind::row};
    for (const Term& term : terms) {
        const std::string_view text = trim(term.text);
        if (text.empty()) continue;
        // Equations are aligned in a table whose second column begins with their sign.
        const bool goes_on = separator == ", " && is_among(first_of(text), U"=≠<>≤≥≈≡");
        if (!list.text.empty() && !goes_on) list.text += separator;
        list.text += text;
    }
    return list;
}

}  // namespace weirline::stages
