#include "chunk/splitter.hpp"

#include <weirline/text.hpp>

#include <algorithm>

// A piece runs from `start` to at most `limit`. What it adds to the last piece begins at `fresh`, and
// its cut is sought in (after, limit].
namespace weirline::stages {

void Splitter::begin(std::string_view text, Markup markup, const Seams* seams) {
    while (!text.empty() && is_ascii_space(text.back())) text.remove_suffix(1);
    text_ = text;
    seams_ = seams;
    outline_.begin(text, markup);
    start_ = 0;
    stop_ = 0;
    stop_point_ = 0;
}

std::size_t Splitter::skip_space(std::size_t position) const {
    while (position < text_.size() && is_ascii_space(text_[position])) ++position;
    return position;
}

std::size_t Splitter::limit_from(std::size_t start) {
    return start + ruler_.head(text_.substr(start), rule_.size);
}

bool Splitter::ends_word(std::size_t at) const {
    return at == text_.size() || is_ascii_space(text_[at]) || is_ascii_space(text_[at - 1]);
}

const Landmark* Splitter::landmark_around(std::size_t position) {
    const std::deque<Landmark>& landmarks = outline_.up_to(position);
    const auto found = std::ranges::upper_bound(landmarks, position, {}, &Landmark::stop);
    return found != landmarks.end() && found->start <= position ? &*found : nullptr;
}

// Where the headings that open a piece are over. At `limit` or beyond if they fill it.
std::size_t Splitter::body_start(std::size_t fresh, std::size_t limit) {
    std::size_t body = fresh;
    while (body < limit) {
        const Landmark* landmark = landmark_around(body);
        if (landmark == nullptr || !landmark->is_heading()) break;
        body = landmark->stop > limit ? landmark->stop : skip_space(landmark->stop);
    }
    return body;
}

// Whether the block or the word at `body` passes `limit`, and would fit in a piece of its own.
bool Splitter::fits_only_alone(std::size_t body, std::size_t limit) {
    if (const Landmark* block = landmark_around(body))
        return block->stop > limit && block->stop <= limit_from(body);
    const auto has_space = [&](std::size_t last) {
        return last == text_.size() || std::ranges::any_of(between(body, last + 1), is_ascii_space);
    };
    return static_cast<unsigned char>(text_[limit]) < 0x80 && !has_space(limit) &&
           has_space(limit_from(body));
}

// Before the last of the outermost headings. Headings that follow one another stay together.
std::optional<std::size_t> Splitter::heading_cut(std::size_t after, std::size_t limit) {
    const std::size_t reach = reach_from(text_, limit);
    std::optional<std::size_t> cut;
    std::size_t outermost = Headings().size();
    std::size_t run_start = 0;
    std::optional<std::size_t> run_stop;
    for (const Landmark& landmark : outline_.up_to(reach)) {
        if (landmark.start > reach) break;
        if (!landmark.is_heading() || landmark.start <= after) continue;
        if (!run_stop || skip_space(*run_stop) != landmark.start) run_start = landmark.start;
        run_stop = landmark.stop;
        if (landmark.level <= outermost) {
            outermost = landmark.level;
            cut = std::min(run_start, limit);
        }
    }
    return cut;
}

// Before the last block if it does not fit, and otherwise somewhere after it.
std::optional<std::size_t> Splitter::block_cut(std::size_t after, std::size_t limit) {
    const std::size_t reach = reach_from(text_, limit);
    const std::deque<Landmark>& landmarks = outline_.up_to(reach);
    const auto beyond = std::ranges::upper_bound(landmarks, reach, {}, &Landmark::start);
    if (beyond == landmarks.begin()) return std::nullopt;
    const Landmark& last = *std::prev(beyond);
    if (last.stop <= after) return std::nullopt;
    if (last.stop <= limit) return last_paragraph_end(text_, last.stop, limit).value_or(last.stop);
    return last.start > after ? std::optional(std::min(last.start, limit)) : std::nullopt;
}

std::size_t Splitter::best_cut(std::size_t start, std::size_t fresh, std::size_t limit) {
    if (limit <= fresh) return limit;
    if (seams_ != nullptr) {
        if (const auto turn = seams_->first_turn(fresh, limit)) return *turn;
    }
    if (limit == text_.size()) return limit;
    if (seams_ != nullptr) {
        if (const auto widest = seams_->widest(fresh, limit)) return *widest;
    }
    const std::size_t body = body_start(fresh, limit);
    if (body >= limit) {
        return block_cut(fresh, limit)
            .value_or(boundaries_.best_cut(text_, start, fresh, limit, Layout::lines));
    }
    if (const auto cut = heading_cut(body, limit)) return *cut;
    if (body > fresh && fits_only_alone(body, limit)) return body;
    if (const auto cut = block_cut(body, limit)) return *cut;
    const Layout layout = landmark_around(body) != nullptr ? Layout::lines : Layout::prose;
    return boundaries_.best_cut(text_, start, body, limit, layout);
}

// It stops by `fresh` if what is before that leaves no room.
Splitter::Span Splitter::span_from(std::size_t start, std::size_t fresh) {
    for (std::size_t limit = limit_from(start);;) {
        Span span{start, best_cut(start, fresh, limit)};
        while (is_ascii_space(text_[span.stop - 1])) --span.stop;
        const std::string_view text = between(start, span.stop);
        span.tokens = ruler_.tokens_in(text);
        if (rule_.unit != Unit::tokens || span.tokens <= rule_.size) return span;
        limit = start + std::min(ruler_.head(text, rule_.size), character_start(text, text.size() - 1));
    }
}

std::size_t Splitter::overlap_start(std::size_t fresh) {
    if (rule_.overlap == 0 || stop_ == 0) return fresh;
    // A section owes nothing to the one before it.
    if (const Landmark* next = landmark_around(fresh); next != nullptr && next->is_heading()) return fresh;
    std::size_t from = std::max(stop_ - ruler_.tail(between(start_, stop_), rule_.overlap), start_ + 1);
    for (; from < stop_; ++from) {
        if (is_continuation_byte(text_[from])) continue;
        // Half a row would be read under the wrong columns.
        if (const Landmark* table = landmark_around(from);
            table != nullptr && !table->header.empty() && from > table->start)
            from = std::min(between(0, stop_).find('\n', from - 1), stop_);
        if (from == stop_) break;
        from = skip_space(boundaries_.first_start(text_, start_, from, stop_));
        if (from < stop_ &&
            (rule_.unit != Unit::tokens || ruler_.tokens_in(between(from, stop_)) <= rule_.overlap))
            return from;
    }
    return fresh;
}

// The overlap gives way where it leaves no room, or is all that keeps a block, a word or a grapheme whole.
Splitter::Span Splitter::next_span(std::size_t fresh) {
    const std::size_t start = overlap_start(fresh);
    const Span span = span_from(start, fresh);
    if (start == fresh) return span;
    if (span.stop <= fresh) return span_from(fresh, fresh);
    const Landmark* block = landmark_around(fresh);
    const std::size_t block_stop = block != nullptr && block->start == fresh ? block->stop : 0;
    if (block_stop <= span.stop && ends_word(span.stop)) return span;

    const Span alone = span_from(fresh, fresh);
    const bool splits_block = span.stop < block_stop && block_stop <= alone.stop;
    const bool splits_word = fresh > stop_ && !ends_word(span.stop) && ends_word(alone.stop) &&
                             static_cast<unsigned char>(text_[span.stop - 1]) < 0x80;
    return splits_block || splits_word || !boundaries_.is_grapheme_boundary(text_, fresh, span.stop) ? alone
                                                                                                     : span;
}

std::optional<Piece> Splitter::next() {
    const std::size_t fresh = skip_space(stop_);
    if (fresh == text_.size()) return std::nullopt;
    outline_.pass(start_);
    const Span span = next_span(fresh);

    Piece piece{.text = between(span.start, span.stop), .tokens = span.tokens};
    if (const Landmark* table = landmark_around(span.start);
        table != nullptr && span.start >= table->start + table->header.size())
        piece.table_header = table->header;
    piece.stop = stop_point_ + count_code_points(between(stop_, span.stop));
    piece.start = span.start < stop_ ? stop_point_ - count_code_points(between(span.start, stop_))
                                     : stop_point_ + (span.start - stop_);
    start_ = span.start;
    stop_ = span.stop;
    stop_point_ = piece.stop;
    return piece;
}

}  // namespace weirline::stages
