#include "lib/formats/pdf_page.hpp"

#include "lib/common/handle.hpp"
#include "lib/formats/pdf_hyphens.hpp"
#include "lib/formats/pdf_shifts.hpp"
#include "lib/formats/pdf_tables.hpp"
#include "lib/text/shifted_text.hpp"

#include <weirline/text.hpp>

#include <unicode/normalizer2.h>
#include <unicode/ubidi.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// As a share of the font's height. Narrower gaps are rounding, where the font changes inside a word.
constexpr double narrowest_space = 0.03;

bool has_byte_from(std::string_view text, unsigned char lowest) {
    return std::ranges::any_of(text, [&](char byte) { return static_cast<unsigned char>(byte) >= lowest; });
}

// Ligatures, the shaped letters of Arabic, and the radicals that fonts share with Chinese characters.
bool is_glyph_form(UChar32 character) {
    return (character >= 0x2E80 && character <= 0x2FDF) || (character >= 0xFB00 && character <= 0xFDFF) ||
           (character >= 0xFE70 && character <= 0xFEFC);
}

bool is_right_to_left(UChar32 character) {
    const UCharDirection direction = u_charDirection(character);
    return direction == U_RIGHT_TO_LEFT || direction == U_RIGHT_TO_LEFT_ARABIC;
}

template <class Test>
std::ptrdiff_t count_characters(std::string_view utf8, Test test) {
    std::ptrdiff_t count = 0;
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(utf8.data());
    const auto size = static_cast<std::int32_t>(utf8.size());
    for (std::int32_t at = 0; at < size;) {
        UChar32 character = 0;
        U8_NEXT(bytes, at, size, character);
        count += test(character) ? 1 : 0;
    }
    return count;
}

bool has_right_to_left(const PdfLine& line) {
    constexpr unsigned char first_byte_of_hebrew = 0xD6;
    return std::ranges::any_of(line.words, [](const PdfWord& word) {
        return has_byte_from(word.text, first_byte_of_hebrew) &&
               count_characters(word.text, is_right_to_left) > 0;
    });
}

// How many more of its letters run from right to left than from left to right.
std::ptrdiff_t leftward_lead(const PdfLine& line) {
    std::ptrdiff_t lead = 0;
    for (const PdfWord& word : line.words)
        lead += 2 * count_characters(word.text, is_right_to_left) - count_characters(word.text, u_isalpha);
    return lead;
}

// Calls `take` with each word and each space, and its shift.
template <class Take>
void for_each_piece(const PdfLine& line, Take take) {
    const PdfWord* last = nullptr;
    for (const PdfWord& word : line.words) {
        const bool hangs_on = last != nullptr && word.shift != Shift::none && touches(*last, word);
        if (word.tabs > 0) {
            take(std::string(word.tabs, '\t'), Shift::none);
        } else if (last != nullptr && !hangs_on &&
                   word.left - last->right >= narrowest_space * last->height()) {
            take(" ", word.shift == last->shift ? word.shift : Shift::none);
        }
        take(word.text, word.shift);
        last = &word;
    }
}

// Text with the marks of shifted_text.hpp.
class MarkedText {
public:
    void add(std::string_view piece, Shift shift) {
        if (shift != shift_ && shift_ != Shift::none) text_ += shift_end_mark;
        if (shift != shift_ && shift != Shift::none)
            text_ += shift == Shift::raised ? raised_mark : lowered_mark;
        shift_ = shift;
        text_ += piece;
    }
    std::string spelt() && {
        spell_shifts(text_);
        return std::move(text_);
    }

private:
    std::string text_;
    Shift shift_ = Shift::none;
};

// Hebrew and Arabic come in the order of the page, and text is kept in the order of reading.
void add_in_reading_order(const PdfLine& line, bool starts_at_right, MarkedText& text) {
    icu::UnicodeString shown;
    std::vector<Shift> shifts;
    for_each_piece(line, [&](std::string_view piece, Shift shift) {
        shown += icu::UnicodeString::fromUTF8(piece);
        shifts.resize(shown.length(), shift);
    });
    const Handle<UBiDi, ubidi_close> bidi(ubidi_open());
    UErrorCode status = U_ZERO_ERROR;
    ubidi_setReorderingMode(bidi.get(), UBIDI_REORDER_INVERSE_LIKE_DIRECT);
    ubidi_setPara(bidi.get(), shown.getBuffer(), shown.length(), starts_at_right ? 1 : 0, nullptr, &status);
    std::vector<std::int32_t> order(shifts.size());
    ubidi_getVisualMap(bidi.get(), order.data(), &status);
    if (U_FAILURE(status) != 0) throw std::bad_alloc();
    for (const std::int32_t index : order) {
        if (U16_IS_TRAIL(shown[index])) continue;
        std::string character;
        text.add(icu::UnicodeString(shown.char32At(index)).toUTF8String(character), shifts[index]);
    }
}

bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }

// A hyphen at a line's end joins it to the next line, and stays beside a digit, as in 1999-2000.
void end_line(std::string& text, std::string_view next) {
    const std::string_view before = std::string_view(text).substr(0, text.size() - 1);
    if (!text.ends_with('-') || before.empty() || is_ascii_space(before.back()) || before.ends_with('-')) {
        text += '\n';
    } else if (!is_ascii_digit(before.back()) && !is_ascii_digit(next.front())) {
        text.back() = line_end_hyphen;
    }
}

}  // namespace

std::string with_plain_letters(std::string utf8) {
    constexpr unsigned char first_byte_of_radicals = 0xE2;
    if (!has_byte_from(utf8, first_byte_of_radicals) || count_characters(utf8, is_glyph_form) == 0)
        return utf8;
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* compatibility = icu::Normalizer2::getNFKCInstance(status);
    if (U_FAILURE(status) != 0) throw std::bad_alloc();
    const auto given = icu::UnicodeString::fromUTF8(utf8);
    icu::UnicodeString plain;
    for (std::int32_t at = 0; at < given.length(); ++at) {
        const icu::UnicodeString unit(given[at]);
        plain += is_glyph_form(given[at]) ? compatibility->normalize(unit, status) : unit;
    }
    utf8.clear();
    return plain.toUTF8String(utf8);
}

std::vector<std::vector<std::size_t>> rows_of(const PdfPage& page, std::vector<std::size_t> lines) {
    const auto middle = [&](std::size_t at) {
        return (page[at].words.front().top + page[at].words.front().bottom) / 2;
    };
    std::ranges::stable_sort(lines, {}, middle);
    std::vector<std::vector<std::size_t>> rows;
    for (const std::size_t at : lines) {
        if (rows.empty() || middle(at) - middle(rows.back().front()) > 0.3 * page[at].words.front().height())
            rows.emplace_back();
        rows.back().push_back(at);
    }
    for (auto& row : rows) std::ranges::stable_sort(row, {}, [&](std::size_t at) { return page[at].left(); });
    return rows;
}

std::string page_text(PdfPage page) {
    find_shifts(page);
    const bool has_both_directions = std::ranges::any_of(page, has_right_to_left);
    if (!has_both_directions) join_table_rows(page);
    std::ptrdiff_t page_lead = 0;
    for (const PdfLine& line : page) page_lead += has_both_directions ? leftward_lead(line) : 0;
    std::string text;
    bool starts_paragraph = false;
    for (const PdfLine& line : page) {
        MarkedText marked;
        if (has_both_directions && has_right_to_left(line)) {
            add_in_reading_order(line, page_lead > 0 || leftward_lead(line) > 0, marked);
        } else {
            for_each_piece(line, [&](std::string_view piece, Shift shift) { marked.add(piece, shift); });
        }
        const std::string words = with_plain_letters(std::move(marked).spelt());
        if (!words.empty()) {
            if (!text.empty())
                starts_paragraph || line.is_row ? void(text += starts_paragraph ? "\n\n" : "\n")
                                                : end_line(text, words);
            text += words;
            starts_paragraph = false;
        }
        starts_paragraph = starts_paragraph || line.ends_paragraph;
    }
    return text;
}

}  // namespace weirline::stages
