#pragma once

#include "chunk/boundaries.hpp"

#include <optional>
#include <string_view>

namespace weirline::stages {

enum class Unit { characters, bytes };

struct SplitRule {
    std::size_t size = 1000;
    std::size_t overlap = 0;
    Unit unit = Unit::characters;
};

struct Piece {
    std::string_view text;
    std::size_t start = 0;  // In code points.
    std::size_t stop = 0;
};

// Cuts valid UTF-8 into pieces, one at a time. Pieces are trimmed, and white space is all that is lost.
class Splitter {
public:
    explicit Splitter(SplitRule rule) : rule_(rule) {}

    // The text must outlive its pieces.
    void begin(std::string_view text);
    std::optional<Piece> next();

private:
    std::size_t skip_space(std::size_t position) const;
    std::size_t limit_from(std::size_t start) const;
    std::size_t overlap_start();

    SplitRule rule_;
    Boundaries boundaries_;
    std::string_view text_;
    // The last piece, in bytes, and where it stopped in code points.
    std::size_t start_ = 0;
    std::size_t stop_ = 0;
    std::size_t stop_point_ = 0;
};

}  // namespace weirline::stages
