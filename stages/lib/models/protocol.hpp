#pragma once

// The bodies of OpenAI's embeddings API.

#include "lib/models/embedding_options.hpp"

#include <span>

namespace weirline::stages {

// A list of numbers, unless there is an error.
struct Embedding {
    bool is_settled() const { return error || vector.is(Json::Type::array); }

    Json vector{};
    std::optional<Error> error{};
};

struct EmbeddingsAnswer {
    std::vector<Embedding> embeddings;  // In the order of the inputs.
    std::uint64_t tokens = 0;           // As the service counted them, if it says.
};

// What the body of an error says.
struct Complaint {
    std::string message;
    bool quota_is_spent = false;
    bool blames_options = false;  // So any input would get it.
    bool says_too_large = false;  // Of the request, or of a text in it.
};

// Even where each byte is a token, the true count is no more than twice this.
constexpr std::size_t estimate_tokens(std::string_view text) { return (text.size() + 1) / 2; }
// Empty unless it is a whole number from 0 up.
std::optional<std::size_t> count_in(const Json* number);
bool is_vector(const Json& value);

std::string request_body(const EmbeddingOptions& options, std::span<const std::string_view> texts);
// Throws StageError unless it is certain which input each vector belongs to. A bad vector fails alone.
EmbeddingsAnswer read_answer(const Json& body, std::size_t inputs, std::optional<std::size_t> dimensions);
Complaint read_complaint(const std::string& body);

}  // namespace weirline::stages
