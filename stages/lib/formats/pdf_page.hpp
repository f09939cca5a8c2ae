#pragma once

#include "lib/text/shifted_text.hpp"

#include <string>
#include <vector>

namespace weirline::stages {

// A run of letters in one font and size. Its box is in points: `left` to `right` along the line, and `top`
// down to `bottom`.
struct PdfWord {
    std::string text;
    double left = 0;
    double right = 0;
    double top = 0;
    double bottom = 0;
    Shift shift = Shift::none;
    unsigned char tabs = 0;  // In a table's row: the columns that begin before it.

    double height() const { return bottom - top; }
};

struct PdfLine {
    // turn_upright() leaves the others with edges below zero.
    bool is_upright() const { return !words.empty() && left() >= 0 && words.front().top >= 0; }
    double left() const { return words.front().left; }
    double right() const { return words.back().right; }

    std::vector<PdfWord> words{};  // From left to right, in any script.
    bool ends_paragraph = false;
    bool is_row = false;
    std::size_t block = 0;  // Lines that pdftotext has put together have the same.
};

// In reading order.
using PdfPage = std::vector<PdfLine>;

// Sorts some of a page's lines into those that stand side by side, from the top and from the left.
std::vector<std::vector<std::size_t>> rows_of(const PdfPage& page, std::vector<std::size_t> lines);
// The page's lines as text, with raised text spelt out. Call settle_hyphens() on it.
std::string page_text(PdfPage page);
// Replaces characters that only name a glyph, such as the ligature U+FB01, by the letters that they show.
std::string with_plain_letters(std::string utf8);

}  // namespace weirline::stages
