#pragma once

#include <string>
#include <string_view>
#include <vector>

// A formula as one line of text with the same value, whatever markup it came from.
namespace weirline::stages {

struct Term {
    // What it takes to keep the term together beside others.
    enum class Kind { atom, scripted, fraction, row };

    std::string text{};
    Kind kind = Kind::atom;
};
using Terms = std::vector<Term>;

// Formulas are read by recursion. Below this depth, a part gives its bare text.
inline constexpr int deepest_formula = 100;

// A number, a name, an operator or a few words.
Term formula_token(std::string_view text);
// a+b
Term formula_row(const Terms& terms);
// (a+b)/2
Term formula_fraction(const Term& above, const Term& below);
// x_i^2. Any of the three may be empty.
Term formula_scripts(const Term& base, const Term& lowered, const Term& raised);
// √(x), or (x)^(1/3)
Term formula_root(const Term& radicand, const Term& index);
// The cells of a row with ", " between them, and the rows of a table with "; ".
Term formula_list(const Terms& terms, std::string_view separator);

}  // namespace weirline::stages
