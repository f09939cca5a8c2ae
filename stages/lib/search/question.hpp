#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weirline::stages {

struct SearchTerm {
    std::string folded;  // To be found in text from append_folded(). A space stands for a word's edge.
    std::string
        word{};  // As it was typed, if a database's index can find it. Then it has only letters and digits.
    bool is_stem = false;  // It stands for any word that starts so.
};

// What to look for. Only the first 256 different terms of a long question count.
std::vector<SearchTerm> terms_of(std::string_view question);

}  // namespace weirline::stages
