#include "lib/models/protocol.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>

#include <charconv>

namespace weirline::stages {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw StageError("embedding", why); }

std::string_view text_of(const Json& object, std::string_view name) {
    const Json* member = object.find(name);
    return member != nullptr && member->is(Json::Type::string) ? member->text() : "";
}

std::vector<Embedding> in_input_order(const Json::Array& data) {
    std::vector<Embedding> embeddings(data.size());
    std::vector<bool> taken(data.size());
    for (std::size_t position = 0; position < data.size(); ++position) {
        const Json* given = data[position].find("index");
        const auto index = given == nullptr || given->is(Json::Type::null) ? position : count_in(given);
        if (!index || *index >= data.size()) refuse(R"(the answer has an "index" that is no input's)");
        if (taken[*index]) refuse(fmt::format("the answer has two vectors for input {}", *index));
        taken[*index] = true;
        if (const Json* vector = data[position].find("embedding")) embeddings[*index].vector = *vector;
    }
    return embeddings;
}

std::size_t median_length(const std::vector<Embedding>& embeddings) {
    std::vector<std::size_t> lengths;
    for (const Embedding& one : embeddings) {
        if (!one.vector.array().empty()) lengths.push_back(one.vector.array().size());
    }
    std::ranges::sort(lengths);
    return lengths.empty() ? 0 : lengths[lengths.size() / 2];
}

// No status or code tells this apart from an outage or a rate limit.
bool says_too_large(std::string_view message) {
    const std::string text = ascii_lower(message);
    return std::ranges::any_of(std::array{"too large", "input is too long", "input too long", "too big",
                                          "context length", "context size"},
                               [&](const char* words) { return text.find(words) != std::string::npos; });
}

}  // namespace

std::optional<std::size_t> count_in(const Json* number) {
    if (number == nullptr || !number->is(Json::Type::number)) return std::nullopt;
    const std::string_view digits = number->text();
    std::size_t count = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), count);
    return problem == std::errc() && end == digits.end() ? std::optional(count) : std::nullopt;
}

bool is_vector(const Json& value) {
    return !value.array().empty() &&
           std::ranges::all_of(value.array(), [](const Json& one) { return one.is(Json::Type::number); });
}

// It names no "encoding_format": floats are the default, and some services refuse the key.
std::string request_body(const EmbeddingOptions& options, std::span<const std::string_view> texts) {
    std::string body = R"({"model":)" + to_json(options.model);
    if (options.dimensions) body += R"(,"dimensions":)" + std::to_string(*options.dimensions);
    for (const auto& [name, value] : options.params) body += "," + to_json(name) + ":" + to_json(value);
    body += R"(,"input":[)";
    for (const std::string_view& text : texts) {
        if (&text != texts.data()) body += ',';
        append_json_string(body, text);
    }
    body += "]}";
    return body;
}

EmbeddingsAnswer read_answer(const Json& body, std::size_t inputs, std::optional<std::size_t> dimensions) {
    const Json* data = body.find("data");
    if (data == nullptr || !data->is(Json::Type::array))
        refuse(R"(the answer has no list "data", which an OpenAI-compatible endpoint gives)");
    // A service that drops an input may number the rest anew, so then no index is trusted.
    if (data->array().size() != inputs)
        refuse(fmt::format("the answer has {} vectors for {} inputs", data->array().size(), inputs));

    EmbeddingsAnswer answer{in_input_order(data->array())};
    const std::size_t length = dimensions.value_or(median_length(answer.embeddings));
    for (auto& [vector, error] : answer.embeddings) {
        if (!is_vector(vector)) {
            error = Error{"embedding", R"(the answer's "embedding" is not a list of numbers)"};
        } else if (vector.array().size() != length) {
            error = Error{"embedding",
                          fmt::format("the vector has {} numbers, and {} {}", vector.array().size(),
                                      dimensions ? R"("dimensions" is)" : "the others have", length)};
        }
    }
    if (const Json* usage = body.find("usage"))
        answer.tokens = count_in(usage->find("total_tokens")).value_or(0);
    return answer;
}

Complaint read_complaint(const std::string& body) {
    Json parsed;
    try {
        parsed = JsonParser().parse(body);
    } catch (const StageError&) {
        return {.message = body, .says_too_large = says_too_large(body)};
    }
    const Json* inner = parsed.find("error");
    const Json& error = inner == nullptr ? parsed : *inner;
    const std::string_view message = error.is(Json::Type::string) ? error.text() : text_of(error, "message");
    const std::string_view code = text_of(error, "code");
    const std::string_view parameter = text_of(error, "param");
    return {.message = message.empty() ? body : std::string(message),
            .quota_is_spent = code == "insufficient_quota" || text_of(error, "type") == "insufficient_quota",
            .blames_options = parameter == "model" || parameter == "dimensions" || code == "model_not_found",
            .says_too_large = says_too_large(message.empty() ? body : message)};
}

}  // namespace weirline::stages
