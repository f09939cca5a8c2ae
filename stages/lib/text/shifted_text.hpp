#pragma once

#include <string>
#include <string_view>

// Raised and lowered text as plain text, for every format. How it is written depends on what stands before
// and after it, so a decoder puts marks round it and calls spell_shifts() on the finished paragraph or text:
//
//     text += "10"; text += raised_mark; text += "6"; text += shift_end_mark;
//     spell_shifts(text);  // 10^6
namespace weirline::stages {

enum class Shift : char { none, raised, lowered };

// Bytes that valid UTF-8 never holds. Marks may nest, and two runs of one kind that touch count as one.
inline constexpr char raised_mark = '\xF8';
inline constexpr char lowered_mark = '\xF9';
inline constexpr char shift_end_mark = '\xFA';

// Replaces the marks, in linear time. The rest of `text` is valid UTF-8.
//   raised      10^6, 1999^4, x^(n+1), x^2 y     but 1st, Acme®, 1999[4]
//   lowered     101_2, x_i, a_(n+1), log_2 8     but H2O
//   fractions   1/2, 1 1/2, (a+b)/2              from raised text, a slash and lowered text
void spell_shifts(std::string& text);

// One operand of a formula, for use beside ^, _ or /: a number or a word as it is, and more in brackets.
std::string as_operand(std::string_view text);

}  // namespace weirline::stages
