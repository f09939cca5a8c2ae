#include "lib/models/embedding_service.hpp"

#include "lib/http/http_setup.hpp"
#include "lib/models/protocol.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

// Room for 2,048 vectors of 4,096 numbers, each on an indented line.
constexpr Bytes largest_answer = mebibytes(256);

HttpSettings http_settings(const EmbeddingOptions& options, const PipelineFacts& facts) {
    HttpSettings settings;
    settings.tokens = options.tokens;
    settings.is_offline = facts.is_offline;
    settings.secret_headers = options.secret_headers;
    settings.max_size = largest_answer;
    default_ca_file(settings);
    check_ca_file(settings);
    return settings;
}

Request blank_request(const EmbeddingOptions& options) {
    Request request;
    request.url = Url::parse(options.url);
    request.method = "POST";
    request.content_type = "application/json";
    if (!options.api_key.empty()) request.headers.emplace_back("Authorization", "Bearer " + options.api_key);
    for (const auto& [name, value] : options.headers) {
        if (ascii_lower(name) == "content-type") {
            request.content_type = value;
        } else {
            request.headers.emplace_back(name, trim(value));
        }
    }
    return request;
}

// Those that may change a vector, in an order of their own. Empty if there are none.
std::string params_in_key(const EmbeddingOptions& options) {
    Json::Object members;
    for (const auto& [name, value] : options.params) {
        if (name != "user" && name != "encoding_format") members.push_back({name, value});
    }
    // A gateway may take its model from a header, such as azureml-model-deployment.
    for (const auto& [name, value] : options.headers) {
        const std::string lower = ascii_lower(name);
        if (lower.find("model") != std::string::npos || lower.find("deployment") != std::string::npos)
            members.push_back({"header " + lower, value});
    }
    std::ranges::sort(members, {}, &Json::Member::name);
    return members.empty() ? "" : to_json(std::move(members));
}

}  // namespace

EmbeddingService::EmbeddingService(EmbeddingOptions options, const PipelineFacts& facts,
                                   const StageSetup& setup)
    : options_(std::move(options)),
      settings_(http_settings(options_, facts)),
      secrets_(facts.secrets),
      blank_request_(blank_request(options_)),
      params_in_key_(params_in_key(options_)),
      window_(options_.timeout, !options_.has_fixed_concurrency && options_.timeout < forever),
      client_(settings_, affordable_connections(setup.concurrency, setup.notes)) {
    // The pipeline knows only the secrets that came from a ${name}.
    secrets_.add("api_key", options_.api_key);
    if (!options_.cache.path.empty()) cache_.emplace(options_.cache, setup.notes);
}

Request EmbeddingService::request_for(std::span<const std::string_view> texts) const {
    Request request = blank_request_;
    request.body = request_body(options_, texts);
    return request;
}

Digest EmbeddingService::key_of(std::string_view text) const {
    return digest_of({blank_request_.url.public_text(), options_.model,
                      std::to_string(options_.dimensions.value_or(0)) + params_in_key_, text});
}

}  // namespace weirline::stages
