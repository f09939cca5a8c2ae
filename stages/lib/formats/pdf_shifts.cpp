#include "lib/formats/pdf_shifts.hpp"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace weirline::stages {
namespace {

// A word's box reaches from its font's ascent to its descent, and this much of it is below the baseline.
constexpr double usual_descent = 0.22;
// These are shares of the height of the word that an index belongs to.
constexpr double smallest_index = 0.4;
constexpr double largest_raised = 0.97;
constexpr double largest_lowered = 0.85;
constexpr double least_rise = 0.17;
constexpr double least_drop = 0.045;
constexpr double furthest_shift = 0.8;
constexpr double widest_touch = 0.16;
// The bounds on the search for an index's word on other lines.
constexpr std::size_t longest_stray = 3;
constexpr std::size_t most_candidates = 256;

double baseline(const PdfWord& word) { return word.bottom - usual_descent * word.height(); }

// Fonts of symbols have boxes of any size, which say little of the baseline.
bool has_letters(const PdfWord& word) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(word.text.data());
    const auto size = static_cast<std::int32_t>(word.text.size());
    for (std::int32_t at = 0; at < size;) {
        UChar32 character = 0;
        U8_NEXT(bytes, at, size, character);
        if (u_isalnum(character) != 0) return true;
    }
    return false;
}

// Signs alone are brackets or punctuation from another font, unless they are a charge.
bool may_be_index(std::span<const PdfWord> run) {
    return std::ranges::any_of(run, [](const PdfWord& word) {
        return has_letters(word) || word.text == "+" || word.text == "−" || word.text == "-";
    });
}

Shift shift_from(const PdfWord& base, const PdfWord& word) {
    // Large brackets have no character, and come as control codes.
    if (static_cast<unsigned char>(word.text.front()) < ' ') return Shift::none;
    const double size = word.height() / base.height();
    const double rise = (baseline(base) - baseline(word)) / base.height();
    if (!(size >= smallest_index && std::abs(rise) <= furthest_shift)) return Shift::none;
    if (size <= largest_raised && rise >= least_rise) return Shift::raised;
    return size <= largest_lowered && -rise >= least_drop ? Shift::lowered : Shift::none;
}

// The line's first word with letters, unless that is a note's number before the second.
const PdfWord& first_base(const std::vector<PdfWord>& words) {
    const auto first = std::ranges::find_if(words, has_letters);
    if (first == words.end()) return words.front();
    const auto second = std::find_if(first + 1, words.end(), has_letters);
    return second != words.end() && shift_from(*second, *first) != Shift::none ? *second : *first;
}

// Small print with a space on either side changes no word, and is left as it is.
void keep_attached_runs(std::span<PdfWord> words) {
    const auto is_level = [](const PdfWord& word) { return word.shift == Shift::none; };
    for (auto stop = words.begin(); stop != words.end();) {
        const auto start = std::find_if_not(stop, words.end(), is_level);
        stop = std::find_if(start, words.end(), is_level);
        if (may_be_index({start, stop}) && ((start != words.begin() && touches(start[-1], *start)) ||
                                            (stop != words.end() && touches(stop[-1], *stop))))
            continue;
        std::for_each(start, stop, [](PdfWord& word) { word.shift = Shift::none; });
    }
}

void mark_line(std::vector<PdfWord>& words) {
    if (words.size() < 2) return;
    const PdfWord* base = &first_base(words);
    for (std::size_t index = 0; index < words.size(); ++index) {
        PdfWord& word = words[index];
        word.shift = shift_from(*base, word);
        if (has_letters(word)) {
            if (word.shift == Shift::none) base = &word;
        } else if (index + 1 < words.size() && touches(word, words[index + 1]) && word.top < base->top &&
                   std::abs(word.top - words[index + 1].top) < base->top - word.top &&
                   shift_from(*base, words[index + 1]) == Shift::raised) {
            word.shift = Shift::raised;  // The sign of a power, from a font of symbols.
        }
    }
    keep_attached_runs(words);
}

// pdftotext makes a line of its own of an index that is far from the baseline.
void return_strays(PdfPage& page) {
    const auto may_be_stray = [](const PdfLine& line) {
        return line.words.size() <= longest_stray && may_be_index(line.words);
    };
    struct Place {
        const PdfWord* word;
        std::size_t line;
    };
    const auto right_edge = [](const Place& place) { return place.word->right; };
    std::vector<Place> places;
    for (std::size_t line = 0; line < page.size(); ++line) {
        for (const PdfWord& word : page[line].words) places.push_back({&word, line});
    }
    std::ranges::sort(places, {}, right_edge);

    std::vector<std::pair<std::size_t, std::size_t>> moves;
    for (std::size_t line = 0; line < page.size(); ++line) {
        if (!may_be_stray(page[line])) continue;
        const PdfWord& first = page[line].words.front();
        const double reach = widest_touch * first.height() / smallest_index;
        auto place = std::ranges::lower_bound(places, first.left - reach, {}, right_edge);
        for (std::size_t tried = 0;
             tried < most_candidates && place != places.end() && place->word->right <= first.left + reach;
             ++tried, ++place) {
            const PdfWord& base = *place->word;
            const auto is_index = [&](const PdfWord& word) {
                return word.height() <= largest_lowered * base.height() &&
                       shift_from(base, word) != Shift::none;
            };
            if (place->line == line || !touches(base, first) ||
                !std::ranges::all_of(page[line].words, is_index))
                continue;
            moves.emplace_back(line, place->line);
            break;
        }
    }
    std::vector<bool> has_grown(page.size());
    for (const auto& [from, to] : moves) {
        if (page[to].words.empty()) continue;
        std::ranges::move(page[from].words, std::back_inserter(page[to].words));
        page[from].words.clear();
        has_grown[to] = true;
    }
    for (std::size_t line = 0; line < page.size(); ++line) {
        if (has_grown[line]) std::ranges::stable_sort(page[line].words, {}, &PdfWord::left);
    }
}

}  // namespace

bool touches(const PdfWord& left, const PdfWord& right) {
    return right.left - left.right <= widest_touch * std::max(left.height(), right.height());
}

void find_shifts(PdfPage& page) {
    return_strays(page);
    for (PdfLine& line : page) mark_line(line.words);
}

}  // namespace weirline::stages
