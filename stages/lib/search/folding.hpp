#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

enum class Writing {
    separator,
    indexed,   // Latin, Cyrillic and digits, in which a database's own index finds the words.
    spaced,    // Any other script that has spaces between its words.
    unspaced,  // Thai and its neighbours.
    syllabic,  // Chinese, Japanese and Korean, in which most words have one or two characters.
};

Writing writing_of(char32_t letter);

// Appends the text in the form in which it is compared: in lower case, without accents, and with one space
// round each run of letters. Where a script with spaces meets one without, a space is put in.
void append_folded(std::string& out, std::string_view utf8);

}  // namespace weirline::stages
