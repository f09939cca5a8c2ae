#pragma once

#include <string_view>

namespace weirline::stages {

// How surely a sentence ends at some place, and how well the next one stands alone. Later is better.
enum class SentenceEnd {
    none,
    doubtful,   // Before lower case or a digit, or after what may be a list's number.
    leaned_on,  // Before a word that points back, such as "This" or "However".
    clear,
};

// Judges the place `at`, in bytes, which is above 0 and between two characters of valid UTF-8. A sentence
// ends after its closing quotes and brackets, and before white space. It looks only a few words far.
SentenceEnd sentence_end_at(std::string_view text, std::size_t at);

// A quick test of the bytes on both sides of a place. Where it fails, no sentence ends.
constexpr bool may_end_sentence(char before, char after) {
    const auto last = static_cast<unsigned char>(before);
    const auto next = static_cast<unsigned char>(after);
    if (last >= 0x80) return (next & 0xC0U) != 0x80U;
    return next <= ' ' && last > ' ' && (last < 'a' || last > 'z');
}

}  // namespace weirline::stages
