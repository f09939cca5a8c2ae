#include "transform/word_count.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/text.hpp>

#include <unicode/uchar.h>
#include <unicode/utf8.h>

namespace weirline::stages {

std::size_t count_words(std::string_view text) {
    const auto mark = byte_markers().back().mark;
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    std::size_t words = 0;
    bool in_word = false;
    for (std::size_t at = 0; at < text.size();) {
        if (text.size() - at >= ByteMarker::bytes && bytes[at] < 0x80) {
            const int ascii = std::countr_zero(mark(&text[at], {0x80, 0xFF, {'\xFF', '\xFF'}}));
            const std::uint64_t letters =
                ~mark(&text[at], {'\t', '\r', {' ', ' '}}) & ~std::uint64_t{0} >> (ByteMarker::bytes - ascii);
            words += std::popcount(letters & ~(letters << 1U | (in_word ? 1U : 0U)));
            in_word = (letters >> (ascii - 1)) != 0;
            at += ascii;
            continue;
        }
        UChar32 letter = 0;
        U8_NEXT(bytes, at, text.size(), letter);
        const bool space = letter < 0x80 ? letter >= 0 && is_ascii_space(static_cast<char>(letter))
                                         : u_isUWhiteSpace(letter) != 0;
        words += !space && !in_word ? 1 : 0;
        in_word = !space;
    }
    return words;
}

}  // namespace weirline::stages
