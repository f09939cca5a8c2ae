#pragma once

#include "lib/common/handle.hpp"

#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include <array>
#include <optional>
#include <string_view>

namespace weirline::stages {

// In code and tables every line break is meant. In prose it may be mere wrapping.
enum class Layout { prose, lines };

// How far a piece may reach from `limit` by white space alone, which need not fit. It looks a short way.
std::size_t reach_from(std::string_view text, std::size_t limit);
// The last one in (after, limit].
std::optional<std::size_t> last_paragraph_end(std::string_view text, std::size_t after, std::size_t limit);

// Finds places to cut UTF-8 text. Positions are in bytes. For one thread at a time.
class Boundaries {
public:
    // The last boundary in (after, limit] of the best class that has one there: paragraph, line,
    // sentence, wrapped line, word, grapheme, or else `limit` itself. `start` is where the piece begins.
    std::size_t best_cut(std::string_view text, std::size_t start, std::size_t after, std::size_t limit,
                         Layout layout);
    // The first start of a word, or else of a grapheme, in [from, stop). Otherwise `stop`.
    std::size_t first_start(std::string_view text, std::size_t start, std::size_t from, std::size_t stop);
    bool is_grapheme_boundary(std::string_view text, std::size_t start, std::size_t at);

private:
    UBreakIterator* iterator_over(UBreakIteratorType type, std::string_view text, std::size_t start,
                                  std::size_t limit);
    std::optional<std::size_t> last_break(UBreakIteratorType type, std::string_view text, std::size_t start,
                                          std::size_t after, std::size_t limit);

    Handle<UText, utext_close> window_;
    std::array<Handle<UBreakIterator, ubrk_close>, UBRK_WORD + 1> iterators_;
};

}  // namespace weirline::stages
