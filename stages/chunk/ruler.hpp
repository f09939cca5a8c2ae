#pragma once

#include "chunk/tokenizer.hpp"

#include <optional>
#include <string_view>

namespace weirline::stages {

enum class Unit { characters, bytes, tokens };

// Measures valid UTF-8 in one unit. Lengths are in bytes, and end between characters.
// For one thread at a time.
class Ruler {
public:
    // Unit::tokens needs a vocabulary.
    Ruler(Unit unit, const Vocabulary* vocabulary);

    // How much of the text's start, or of its end, is within `units`. In tokens that is an estimate,
    // since a part of a text can have other tokens than it had in the whole.
    std::size_t head(std::string_view text, std::size_t units);
    std::size_t tail(std::string_view text, std::size_t units);
    // Empty without a vocabulary.
    std::optional<std::size_t> tokens_in(std::string_view text);

private:
    std::size_t head_in_tokens(std::string_view text, std::size_t tokens);

    Unit unit_;
    std::unique_ptr<Tokenizer> tokenizer_;
};

// The nearest place between two characters, at `at` or before it.
std::size_t character_start(std::string_view text, std::size_t at);

}  // namespace weirline::stages
