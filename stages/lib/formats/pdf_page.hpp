#pragma once

#include <string>
#include <vector>

namespace weirline::stages {

enum class Shift : char { none, raised, lowered };

// A run of letters in one font and size. Its box is in points: `left` to `right` along the line, and `top`
// down to `bottom`.
struct PdfWord {
    std::string text;
    double left = 0;
    double right = 0;
    double top = 0;
    double bottom = 0;
    Shift shift = Shift::none;

    double height() const { return bottom - top; }
};

struct PdfLine {
    std::vector<PdfWord> words;  // From left to right, in any script.
    bool ends_paragraph = false;
};

// In reading order.
using PdfPage = std::vector<PdfLine>;

// The page's lines as text, with raised text spelt out and hyphenated words joined.
std::string page_text(PdfPage page);
// Replaces characters that only name a glyph, such as the ligature U+FB01, by the letters that they show.
std::string with_plain_letters(std::string utf8);

}  // namespace weirline::stages
