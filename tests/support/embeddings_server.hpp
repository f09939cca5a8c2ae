#pragma once

#include "support/http_server.hpp"
#include "support/process.hpp"

#include <weirline/json.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <random>

namespace weirline::testing {

struct EmbeddingsBehaviour {
    std::string model = "small";
    std::string api_key{};         // If not empty, it is required.
    std::size_t dimensions = 256;  // A request may ask for fewer.
    std::string rejects{};         // If not empty, a request fails when one of its inputs contains this.
    int rejection_status = 400;
    bool shuffles = false;
    bool omits_index = false;
    // Sees each valid request first, and returns true if it has dealt with it.
    std::function<bool(Exchange&, const Strings& inputs)> intercept{};
};

// OpenAI's embeddings endpoint, with its rules and its errors. A token is four bytes.
class EmbeddingsServer {
public:
    static constexpr std::size_t most_inputs = 2048;
    static constexpr std::size_t most_tokens_each = 8192;
    static constexpr std::size_t most_tokens = 300'000;

    explicit EmbeddingsServer(EmbeddingsBehaviour behaviour = {})
        : behaviour_(std::move(behaviour)), http_([this](Exchange& exchange) { serve(exchange); }) {}

    std::string url() const { return http_.url("/v1/embeddings"); }
    // What a stage needs between its braces.
    std::string options() const { return "url: '" + url() + "', model: " + behaviour_.model; }
    const HttpServer& http() const { return http_; }
    std::size_t request_count() const { return http_.request_count(); }
    // The inputs of each valid request, rejected ones included.
    std::vector<Strings> batches() const {
        const std::lock_guard lock(mutex_);
        return batches_;
    }
    Strings inputs() const {
        Strings all;
        for (const Strings& batch : batches()) all.insert(all.end(), batch.begin(), batch.end());
        return all;
    }

    // A JSON list of length 1. Each word adds its own direction, so texts that share words are close.
    static std::string vector_of(std::string_view text,
                                 std::size_t dimensions = EmbeddingsBehaviour().dimensions) {
        std::vector<double> sums(dimensions);
        for (const std::string& word : words_of(text)) {
            std::uint64_t hash = 0xCBF29CE484222325;
            for (const unsigned char byte : word) hash = (hash ^ byte) * 0x100000001B3;
            for (double& sum : sums) {
                hash = (hash ^ hash >> 29U) * 6364136223846793005U + 1442695040888963407U;
                sum += static_cast<double>(hash >> 11U) / 0x1p52 - 1;
            }
        }
        double squares = 0;
        for (const double sum : sums) squares += sum * sum;
        for (double& sum : sums) sum /= std::sqrt(squares);
        return fmt::format("[{:.8f}]", fmt::join(sums, ","));
    }

    static void respond_with_error(Exchange& exchange, int status, const std::string& message,
                                   const Json& param = {}, const Json& code = {}) {
        const Json::Object error{
            {"message", message}, {"type", "invalid_request_error"}, {"param", param}, {"code", code}};
        exchange.respond(status, to_json(Json::Object{{"error", error}}), json_header);
    }

private:
    static constexpr auto json_header = "Content-Type: application/json\r\n";

    struct Refusal {
        int status;
        std::string message;
        Json param{};
        Json code{};
    };

    static Strings words_of(std::string_view text) {
        Strings words(1);
        for (const unsigned char byte : text) {
            if (std::isalnum(byte) != 0 || byte >= 0x80) {
                words.back() += static_cast<char>(std::tolower(byte));
            } else if (!words.back().empty()) {
                words.emplace_back();
            }
        }
        if (words.size() > 1 && words.back().empty()) words.pop_back();
        return words;
    }

    static std::size_t tokens_in(const Strings& inputs) {
        std::size_t tokens = 0;
        for (const std::string& input : inputs) tokens += (input.size() + 3) / 4;
        return tokens;
    }

    Json checked_body(const HttpRequest& request) const {
        if (request.target.substr(0, request.target.find('?')) != "/v1/embeddings")
            throw Refusal{404, "no such URL"};
        if (request.method != "POST") throw Refusal{405, "only POST is allowed"};
        const std::string key = request.header("authorization");
        if (!behaviour_.api_key.empty() && key != "Bearer " + behaviour_.api_key)
            throw Refusal{401, "wrong key: " + key, {}, "invalid_api_key"};
        if (!request.header("content-type").starts_with("application/json"))
            throw Refusal{400, "the body is not declared as JSON"};
        Json body;
        try {
            body = JsonParser().parse(request.body);
        } catch (const std::exception& error) {
            throw Refusal{400, error.what()};
        }
        for (const auto& [name, value] : body.object()) {
            const bool is_text = value.is(Json::Type::string);
            const bool is_valid = name == "input" || name == "dimensions" ||
                                  ((name == "model" || name == "user") && is_text) ||
                                  (name == "encoding_format" && value.text() == "float");
            if (!is_valid) throw Refusal{400, "unknown or invalid argument: " + name};
        }
        const Json* model = body.find("model");
        if (model == nullptr) throw Refusal{400, "a model is required"};
        if (model->text() != behaviour_.model) throw Refusal{404, "no such model", {}, "model_not_found"};
        return body;
    }

    std::size_t checked_dimensions(const Json& body) const {
        const Json* asked = body.find("dimensions");
        if (asked == nullptr) return behaviour_.dimensions;
        for (std::size_t dimensions = 1; dimensions <= behaviour_.dimensions; ++dimensions) {
            if (to_json(*asked) == std::to_string(dimensions)) return dimensions;
        }
        throw Refusal{400, "this model does not have that many dimensions"};
    }

    static Strings checked_inputs(const Json& body) {
        const Json* input = body.find("input");
        if (input == nullptr) throw Refusal{400, "an input is required"};
        Strings inputs;
        for (const Json& one : input->is(Json::Type::array) ? input->array() : Json::Array(1, *input)) {
            if (!one.is(Json::Type::string) || one.text().empty())
                throw Refusal{400, "each input must be a string that is not empty"};
            inputs.emplace_back(one.text());
        }
        if (inputs.empty() || inputs.size() > most_inputs) throw Refusal{400, "too few or too many inputs"};
        return inputs;
    }

    void check_texts(const Strings& inputs) const {
        if (tokens_in(inputs) > most_tokens)
            throw Refusal{400, "too many tokens in one request", {}, "max_tokens_per_request"};
        for (const std::string& input : inputs) {
            if (tokens_in({input}) > most_tokens_each)
                throw Refusal{400, "an input is too long for the model"};
            if (!behaviour_.rejects.empty() && input.find(behaviour_.rejects) != std::string::npos)
                throw Refusal{behaviour_.rejection_status, "an input is not allowed"};
        }
    }

    std::string answer(const Strings& inputs, std::size_t dimensions) const {
        Strings data;
        for (const std::string& input : inputs) {
            const std::string index =
                behaviour_.omits_index ? "" : fmt::format(R"("index":{},)", data.size());
            data.push_back(fmt::format(R"({{"object":"embedding",{}"embedding":{}}})", index,
                                       vector_of(input, dimensions)));
        }
        if (behaviour_.shuffles) std::shuffle(data.begin(), data.end(), std::mt19937(inputs.size()));
        return fmt::format(
            R"({{"object":"list","data":[{0}],"model":"{1}","usage":{{"prompt_tokens":{2},"total_tokens":{2}}}}})",
            fmt::join(data, ","), behaviour_.model, tokens_in(inputs));
    }

    void serve(Exchange& exchange) {
        try {
            const Json body = checked_body(exchange.request);
            const std::size_t dimensions = checked_dimensions(body);
            const Strings inputs = checked_inputs(body);
            {
                const std::lock_guard lock(mutex_);
                batches_.push_back(inputs);
            }
            if (behaviour_.intercept && behaviour_.intercept(exchange, inputs)) return;
            check_texts(inputs);
            exchange.respond(200, answer(inputs, dimensions), json_header);
        } catch (const Refusal& refusal) {
            respond_with_error(exchange, refusal.status, refusal.message, refusal.param, refusal.code);
        }
    }

    const EmbeddingsBehaviour behaviour_;
    mutable std::mutex mutex_;
    std::vector<Strings> batches_;
    HttpServer http_;
};

}  // namespace weirline::testing
