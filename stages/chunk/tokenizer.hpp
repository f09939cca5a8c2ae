#pragma once

#include "chunk/vocabulary.hpp"

#include <vector>

namespace weirline::stages {

// Finds the tokens of valid UTF-8, as tiktoken's encode_ordinary does. For one thread at a time.
class Tokenizer {
public:
    struct Prefix {
        std::size_t tokens = 0;
        std::size_t bytes = 0;  // It may end inside a character.
    };

    explicit Tokenizer(const Vocabulary& vocabulary);

    // The text's first `most` tokens, or all that it has.
    Prefix first(std::string_view text, std::size_t most);
    std::size_t count(std::string_view text) { return first(text, text.size()).tokens; }

private:
    // A run of a word's bytes, kept at the position of the first.
    struct Part {
        std::uint32_t previous;
        std::uint32_t next;
        Vocabulary::Rank joined;  // The rank of this part and the next together.
    };

    std::string_view word_at(std::string_view text, std::size_t start);
    void merge(std::string_view word);
    void offer_pair(std::string_view word, std::uint32_t at);

    const Vocabulary& vocabulary_;
    Handle<pcre2_match_data, pcre2_match_data_free> match_;
    Handle<pcre2_match_context, pcre2_match_context_free> context_;
    std::vector<Part> parts_;
    std::vector<std::uint64_t> pairs_;  // A heap, by rank and then by position.
};

}  // namespace weirline::stages
