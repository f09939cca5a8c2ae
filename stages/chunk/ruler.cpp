#include "chunk/ruler.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

// More than most texts have, so that the first window is usually the last.
constexpr std::size_t bytes_for_a_token = 8;
// ICU's positions are 32 bits.
constexpr std::size_t widest_window = std::size_t{1} << 30U;

std::size_t character_end(std::string_view text, std::size_t at) {
    while (at < text.size() && is_continuation_byte(text[at])) ++at;
    return at;
}

}  // namespace

std::size_t character_start(std::string_view text, std::size_t at) {
    if (at >= text.size()) return text.size();
    while (is_continuation_byte(text[at])) --at;
    return at;
}

Ruler::Ruler(Unit unit, const Vocabulary* vocabulary)
    : unit_(unit), tokenizer_(vocabulary != nullptr ? std::make_unique<Tokenizer>(*vocabulary) : nullptr) {}

std::optional<std::size_t> Ruler::tokens_in(std::string_view text) {
    return tokenizer_ ? std::optional(tokenizer_->count(text)) : std::nullopt;
}

// The tokenizer sees only a window, or a long word would be merged anew for each of its chunks.
std::size_t Ruler::head_in_tokens(std::string_view text, std::size_t tokens) {
    for (std::size_t width = (tokens + 2) * bytes_for_a_token;; width *= 2) {
        const std::string_view window = text.substr(0, character_start(text, std::min(width, widest_window)));
        const std::size_t bytes = tokenizer_->first(window, tokens).bytes;
        if (bytes < window.size() || window.size() == text.size() || width >= widest_window)
            return std::max(character_start(text, bytes), character_end(text, 1));
    }
}

std::size_t Ruler::head(std::string_view text, std::size_t units) {
    if (text.size() <= units) return text.size();
    if (unit_ == Unit::bytes) return character_start(text, units);
    if (unit_ == Unit::tokens) return head_in_tokens(text, units);
    // A code point is at least a byte, so each round can take as many bytes as points are left.
    std::size_t length = 0;
    while (units > 0 && length < text.size()) {
        const std::string_view run = text.substr(length, units);
        units -= count_code_points(run);
        length += run.size();
    }
    return character_end(text, length);
}

std::size_t Ruler::tail(std::string_view text, std::size_t units) {
    if (text.size() <= units) return text.size();
    std::size_t from = text.size();
    if (unit_ == Unit::bytes) {
        from -= units;
    } else if (unit_ == Unit::tokens) {
        from = tokenizer_->first(text, std::max(tokenizer_->count(text), units) - units).bytes;
    } else {
        while (units > 0 && from > 0) units -= is_continuation_byte(text[--from]) ? 0 : 1;
    }
    return text.size() - character_end(text, from);
}

}  // namespace weirline::stages
