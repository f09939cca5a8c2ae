#include "chunk/boundaries.hpp"

#include "chunk/outline.hpp"
#include "chunk/sentences.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <cstring>

namespace weirline::stages {
namespace {

// What follows a boundary helps to decide it, and a run of spaces may stand in between.
constexpr std::size_t lookahead = 64;

struct LineCuts {
    std::optional<std::size_t> paragraph;
    std::optional<std::size_t> meant;  // A line that ends a sentence, or comes before a list's item.
    std::optional<std::size_t> any;    // It may be where prose was wrapped.
};

bool is_meant_break(std::string_view text, std::size_t line_end, std::size_t next_line) {
    std::string_view next = text.substr(next_line, lookahead);
    next.remove_prefix(std::min(next.find_first_not_of(" \t"), next.size()));
    return list_marker_length(next) > 0 || sentence_end_at(text, line_end) != SentenceEnd::none;
}

// In source code, an indented line goes on with the block above, even after an empty one.
bool starts_top_level(std::string_view rest) {
    rest.remove_prefix(std::min(rest.substr(0, lookahead).find_first_not_of("\r\n"), rest.size()));
    return rest.empty() || (!is_ascii_space(rest.front()) && rest.front() != '}');
}

// A cut may stand anywhere in a run of white space, since pieces are trimmed.
LineCuts last_line_cuts(std::string_view text, std::size_t after, std::size_t limit) {
    LineCuts cuts;
    for (std::size_t end = reach_from(text, limit); end > after;) {
        const auto* found = static_cast<const char*>(::memrchr(&text[after], '\n', end - after));
        if (found == nullptr) break;
        const auto at = static_cast<std::size_t>(found - text.data());
        bool is_blank = false;
        for (end = at; end > after && is_ascii_space(text[end - 1]); --end) is_blank |= text[end - 1] == '\n';
        if (end == after) break;
        if (is_blank) {
            if (!cuts.paragraph) cuts = {.paragraph = end, .meant = end, .any = end};
            if (starts_top_level(text.substr(at + 1))) return {.paragraph = end, .meant = end, .any = end};
        }
        if (!cuts.any) cuts.any = end;
        if (!cuts.meant && is_meant_break(text, end, at + 1)) cuts.meant = end;
    }
    return cuts;
}

// A better end is worth a shorter chunk, but not one of less than half the length.
std::optional<std::size_t> last_sentence_end(std::string_view text, std::size_t after, std::size_t limit) {
    const std::size_t middle = after + (limit - after) / 2;
    std::optional<std::size_t> cut;
    SentenceEnd best = SentenceEnd::none;
    for (std::size_t at = limit; at > after && best != SentenceEnd::clear && (at > middle || !cut); --at) {
        if (!may_end_sentence(text[at - 1], text[at])) continue;
        if (const SentenceEnd end = sentence_end_at(text, at); end > best) {
            best = end;
            cut = at;
        }
    }
    return cut;
}

std::optional<std::size_t> last_space(std::string_view text, std::size_t after, std::size_t limit) {
    for (std::size_t at = limit; at > after; --at) {
        if (is_ascii_space(text[at])) return at;
    }
    return std::nullopt;
}

}  // namespace

std::size_t reach_from(std::string_view text, std::size_t limit) {
    const std::size_t furthest = std::min(text.size(), limit + lookahead);
    while (limit < furthest && is_ascii_space(text[limit])) ++limit;
    return limit;
}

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
    const auto offset = static_cast<int32_t>(limit - start);
    const int32_t found = ubrk_isBoundary(iterator, offset) != 0 ? offset : ubrk_preceding(iterator, offset);
    if (found == UBRK_DONE || start + static_cast<std::size_t>(found) <= after) return std::nullopt;
    return start + static_cast<std::size_t>(found);
}

std::size_t Boundaries::best_cut(std::string_view text, std::size_t start, std::size_t after,
                                 std::size_t limit, Layout layout) {
    const LineCuts lines = last_line_cuts(text, after, limit);
    std::optional<std::size_t> cut = lines.paragraph;
    if (!cut) cut = layout == Layout::lines ? lines.any : lines.meant;
    if (!cut) cut = last_sentence_end(text, after, limit);
    if (!cut) cut = lines.any;
    if (!cut) cut = last_space(text, after, limit);
    if (!cut) cut = last_break(UBRK_WORD, text, start, after, limit);
    if (!cut) cut = last_break(UBRK_CHARACTER, text, start, after, limit);
    return cut.value_or(limit);
}

std::optional<std::size_t> last_paragraph_end(std::string_view text, std::size_t after, std::size_t limit) {
    return last_line_cuts(text, after, limit).paragraph;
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
