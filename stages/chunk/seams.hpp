#pragma once

#include "chunk/outline.hpp"

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace weirline::stages {

// Gives a text's sentences in order. A block counts as one, and a heading is part of the next.
class SentenceReader {
public:
    void begin(std::string_view text, Markup markup);
    // A view into the text, trimmed. Empty at the end.
    std::string_view next();

private:
    std::size_t prose_end(std::size_t start);

    std::string_view text_;
    std::size_t position_ = 0;
    Outline outline_;
};

// The places between a text's sentences, each with the distance in meaning across it.
class Seams {
public:
    // Sentences are added in order, each with the byte at which it stops.
    void add(std::size_t stop, std::span<const float> embedding);
    // Call it after the last sentence.
    void settle();

    // These look in (after, limit]. A turn is a seam whose distance stands out in this text.
    std::optional<std::size_t> first_turn(std::size_t after, std::size_t limit) const;
    std::optional<std::size_t> widest(std::size_t after, std::size_t limit) const;

private:
    struct Seam {
        std::size_t position;
        double distance;
    };

    std::span<const Seam> between(std::size_t after, std::size_t limit) const;

    std::vector<Seam> seams_;
    std::vector<float> last_embedding_;
    std::size_t last_stop_ = 0;
    double turn_distance_ = 0;
};

}  // namespace weirline::stages
