#pragma once

#include "chunk/boundaries.hpp"
#include "chunk/outline.hpp"
#include "chunk/ruler.hpp"
#include "chunk/seams.hpp"

#include <optional>
#include <string_view>

namespace weirline::stages {

struct SplitRule {
    std::size_t size = 1000;
    std::size_t overlap = 0;
    Unit unit = Unit::characters;
    std::shared_ptr<const Vocabulary> vocabulary;
};

struct Piece {
    std::string_view text;
    std::size_t start = 0;  // In code points.
    std::size_t stop = 0;
    std::optional<std::size_t> tokens{};
    std::string_view table_header{};  // If it starts below one.
};

// Cuts valid UTF-8 into pieces, one at a time. Pieces are trimmed, and white space is all that is lost.
class Splitter {
public:
    explicit Splitter(const SplitRule& rule) : rule_(rule), ruler_(rule.unit, rule.vocabulary.get()) {}

    // The text and the seams must outlive the pieces. With seams, they come before the text's structure.
    void begin(std::string_view text, Markup markup, const Seams* seams = nullptr);
    std::optional<Piece> next();
    // Those in force where the last piece starts.
    const Headings& headings() { return outline_.pass(start_); }

private:
    // In bytes.
    struct Span {
        std::size_t start = 0;
        std::size_t stop = 0;
        std::optional<std::size_t> tokens{};
    };

    std::string_view between(std::size_t start, std::size_t stop) const {
        return text_.substr(start, stop - start);
    }
    std::size_t skip_space(std::size_t position) const;
    std::size_t limit_from(std::size_t start);
    bool ends_word(std::size_t at) const;
    const Landmark* landmark_around(std::size_t position);

    std::size_t body_start(std::size_t fresh, std::size_t limit);
    bool fits_only_alone(std::size_t body, std::size_t limit);
    std::optional<std::size_t> heading_cut(std::size_t after, std::size_t limit);
    std::optional<std::size_t> block_cut(std::size_t after, std::size_t limit);
    std::size_t best_cut(std::size_t start, std::size_t fresh, std::size_t limit);
    Span span_from(std::size_t start, std::size_t fresh);
    std::size_t overlap_start(std::size_t fresh);
    Span next_span(std::size_t fresh);

    SplitRule rule_;
    Ruler ruler_;
    Boundaries boundaries_;
    Outline outline_;
    std::string_view text_;
    const Seams* seams_ = nullptr;
    // The last piece, in bytes, and where it stopped in code points.
    std::size_t start_ = 0;
    std::size_t stop_ = 0;
    std::size_t stop_point_ = 0;
};

}  // namespace weirline::stages
