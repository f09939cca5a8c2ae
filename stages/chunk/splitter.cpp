#include "chunk/splitter.hpp"

#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {

void Splitter::begin(std::string_view text) {
    text_ = text;
    start_ = 0;
    stop_ = 0;
    stop_point_ = 0;
}

std::size_t Splitter::skip_space(std::size_t position) const {
    while (position < text_.size() && is_ascii_space(text_[position])) ++position;
    return position;
}

// The furthest that a piece from `start` may reach.
std::size_t Splitter::limit_from(std::size_t start) const {
    std::size_t limit = start;
    if (rule_.unit == Unit::bytes) {
        limit = std::min(start + rule_.size, text_.size());
        while (limit < text_.size() && is_continuation_byte(text_[limit])) --limit;
        return limit;
    }
    // A code point is at least a byte, so each round can take as many bytes as points are left.
    for (std::size_t left = rule_.size; left > 0 && limit < text_.size();) {
        const std::string_view run = text_.substr(limit, left);
        left -= count_code_points(run);
        limit += run.size();
    }
    while (limit < text_.size() && is_continuation_byte(text_[limit])) ++limit;
    return limit;
}

std::size_t Splitter::overlap_start() {
    std::size_t from = stop_;
    for (std::size_t left = rule_.overlap; left > 0 && from > start_ + 1;) {
        --from;
        left -= rule_.unit == Unit::bytes || !is_continuation_byte(text_[from]) ? 1 : 0;
    }
    while (from < stop_ && is_continuation_byte(text_[from])) ++from;
    return from == stop_ ? stop_ : boundaries_.first_start(text_, start_, from, stop_);
}

std::optional<Piece> Splitter::next() {
    const std::size_t fresh = skip_space(stop_);
    if (fresh == text_.size()) return std::nullopt;

    const auto cut_from = [&](std::size_t start) {
        const std::size_t limit = limit_from(start);
        return limit <= fresh || limit == text_.size() ? limit
                                                       : boundaries_.best_cut(text_, start, fresh, limit);
    };
    const auto ends_word = [&](std::size_t at) {
        return at == text_.size() || is_ascii_space(text_[at]) || is_ascii_space(text_[at - 1]);
    };
    std::size_t start = skip_space(overlap_start());
    std::size_t stop = cut_from(start);
    if (start < fresh && (stop <= fresh || !ends_word(stop))) {
        // The overlap gives way where it leaves no room, or is all that keeps a word or a grapheme from
        // fitting.
        const std::size_t alone = cut_from(fresh);
        const bool splits_word =
            fresh > stop_ && ends_word(alone) && static_cast<unsigned char>(text_[stop - 1]) < 0x80;
        if (stop <= fresh || splits_word || !boundaries_.is_grapheme_boundary(text_, fresh, stop)) {
            start = fresh;
            stop = alone;
        }
    }
    while (is_ascii_space(text_[stop - 1])) --stop;

    Piece piece{text_.substr(start, stop - start)};
    piece.stop = stop_point_ + count_code_points(text_.substr(stop_, stop - stop_));
    piece.start = piece.stop - count_code_points(piece.text);
    start_ = start;
    stop_ = stop;
    stop_point_ = piece.stop;
    return piece;
}

}  // namespace weirline::stages
