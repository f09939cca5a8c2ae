#include "chunk/boundaries.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

// What follows a boundary helps to decide it, and a run of spaces may stand in between.
constexpr std::size_t lookahead = 64;

struct LineCuts {
    std::optional<std::size_t> paragraph;
    std::optional<std::size_t> line;
};

// A cut may stand anywhere in a run of white space, since pieces are trimmed.
LineCuts last_line_cuts(std::string_view text, std::size_t after, std::size_t limit) {
    std::size_t end = limit;
    while (end < std::min(text.size(), limit + lookahead) && is_ascii_space(text[end])) ++end;
    const std::string_view window = text.substr(after, end - after);
    LineCuts cuts;
    for (std::size_t at = window.rfind('\n'); at != std::string_view::npos && at > 0;
         at = window.rfind('\n', at - 1)) {
        const std::size_t cut = std::min(after + at, limit);
        if (!cuts.line) cuts.line = cut;
        const std::size_t before = window.find_last_not_of(" \t\r", at - 1);
        if (before != std::string_view::npos && window[before] == '\n') {
            cuts.paragraph = cut;
            break;
        }
    }
    return cuts;
}

template <class Accept>
std::optional<std::size_t> last_space(std::string_view text, std::size_t after, std::size_t limit,
                                      Accept accept) {
    for (std::size_t at = limit; at > after; --at) {
        if (is_ascii_space(text[at]) && accept(text[at - 1])) return at;
    }
    return std::nullopt;
}

}  // namespace

UBreakIterator* Boundaries::iterator_over(UBreakIteratorType type, std::string_view text, std::size_t start,
                                          std::size_t limit) {
    // ICU sees only a window, so that time stays linear whatever the text is.
    std::size_t end = std::min(text.size(), limit + lookahead);
    while (end < text.size() && is_continuation_byte(text[end])) ++end;
    UErrorCode status = U_ZERO_ERROR;
    auto& iterator = iterators_.at(type);
    if (!iterator) iterator.reset(ubrk_open(type, "", nullptr, 0, &status));
    window_.reset(
        utext_openUTF8(window_.release(), text.data() + start, static_cast<int64_t>(end - start), &status));
    if (U_SUCCESS(status) != 0) ubrk_setUText(iterator.get(), window_.get(), &status);
    if (U_FAILURE(status) != 0) throw StageError("chunk", std::string("ICU failed: ") + u_errorName(status));
    return iterator.get();
}

std::optional<std::size_t> Boundaries::last_break(UBreakIteratorType type, std::string_view text,
                                                  std::size_t start, std::size_t after, std::size_t limit) {
    UBreakIterator* iterator = iterator_over(type, text, start, limit);
    // A sentence ends after its trailing spaces, which need not fit.
    std::size_t reach = limit;
    while (reach < std::min(text.size(), limit + lookahead - 1) && is_ascii_space(text[reach])) ++reach;
    const auto offset = static_cast<int32_t>(reach - start);
    const int32_t found = ubrk_isBoundary(iterator, offset) != 0 ? offset : ubrk_preceding(iterator, offset);
    if (found == UBRK_DONE || start + static_cast<std::size_t>(found) <= after) return std::nullopt;
    return std::min(start + static_cast<std::size_t>(found), limit);
}

std::size_t Boundaries::best_cut(std::string_view text, std::size_t start, std::size_t after,
                                 std::size_t limit) {
    const LineCuts lines = last_line_cuts(text, after, limit);
    std::optional<std::size_t> cut = lines.paragraph ? lines.paragraph : lines.line;
    if (!cut) cut = last_break(UBRK_SENTENCE, text, start, after, limit);
    // ICU sees no sentence end before a lower-case letter.
    if (!cut)
        cut = last_space(text, after, limit,
                         [](char before) { return before == '.' || before == '!' || before == '?'; });
    if (!cut) cut = last_space(text, after, limit, [](char) { return true; });
    if (!cut) cut = last_break(UBRK_WORD, text, start, after, limit);
    if (!cut) cut = last_break(UBRK_CHARACTER, text, start, after, limit);
    return cut.value_or(limit);
}

bool Boundaries::is_grapheme_boundary(std::string_view text, std::size_t start, std::size_t at) {
    return ubrk_isBoundary(iterator_over(UBRK_CHARACTER, text, start, at),
                           static_cast<int32_t>(at - start)) != 0;
}

std::size_t Boundaries::first_start(std::string_view text, std::size_t start, std::size_t from,
                                    std::size_t stop) {
    for (std::size_t at = from; at < stop; ++at) {
        if (is_ascii_space(text[at - 1]) && !is_ascii_space(text[at])) return at;
    }
    // Where words have spaces between them, half a word is worse than no overlap.
    const bool has_spaces = std::ranges::any_of(text.substr(start, from - start), is_ascii_space);
    if (from >= stop || (has_spaces && static_cast<unsigned char>(text[from]) < 0x80)) return stop;
    UBreakIterator* iterator = iterator_over(UBRK_CHARACTER, text, start, stop);
    const auto offset = static_cast<int32_t>(from - start);
    const int32_t found = ubrk_isBoundary(iterator, offset) != 0 ? offset : ubrk_following(iterator, offset);
    return found == UBRK_DONE ? stop : std::min(start + static_cast<std::size_t>(found), stop);
}

}  // namespace weirline::stages
