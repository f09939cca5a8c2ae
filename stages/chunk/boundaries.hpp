#pragma once

#include "support/handle.hpp"

#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include <array>
#include <optional>
#include <string_view>

namespace weirline::stages {

// Finds places to cut UTF-8 text. Positions are in bytes. For one thread at a time.
class Boundaries {
public:
    // The last boundary in (after, limit] of the best class that has one there: paragraph, line,
    // sentence, word, grapheme, or else `limit` itself. `start` is where the piece begins.
    std::size_t best_cut(std::string_view text, std::size_t start, std::size_t after, std::size_t limit);
    // The first start of a word, or else of a grapheme, in [from, stop). Otherwise `stop`.
    std::size_t first_start(std::string_view text, std::size_t start, std::size_t from, std::size_t stop);
    bool is_grapheme_boundary(std::string_view text, std::size_t start, std::size_t at);

private:
    UBreakIterator* iterator_over(UBreakIteratorType type, std::string_view text, std::size_t start,
                                  std::size_t limit);
    std::optional<std::size_t> last_break(UBreakIteratorType type, std::string_view text, std::size_t start,
                                          std::size_t after, std::size_t limit);

    Handle<UText, utext_close> window_;
    std::array<Handle<UBreakIterator, ubrk_close>, UBRK_SENTENCE + 1> iterators_;
};

}  // namespace weirline::stages
