#pragma once

#include "lib/cache/cache_options.hpp"
#include "lib/http/auth.hpp"
#include "lib/http/http.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

// The most that one request carries. A text with more tokens goes alone.
struct RequestBounds {
    static constexpr std::size_t most_items = 2048;

    std::size_t items = 64;
    std::size_t tokens = 150'000;  // Half of what OpenAI takes, since counts may be estimates.
};

// The options of any stage that calls an embeddings endpoint.
struct EmbeddingOptions {
    // Reports what cannot work, declares the cache, and gives the stage the defaults of network calls.
    void complete(StageDraft& draft);

    std::string url;
    std::string model;
    std::string api_key;
    std::optional<std::string> auth;
    std::optional<std::size_t> dimensions;
    Named<std::string> headers;
    Named<Json> params;
    CacheOptions cache;

    // Found by complete().
    std::vector<std::string> secret_headers;
    std::shared_ptr<TokenSource> tokens;
    Duration timeout = forever;
    std::size_t attempts = 1;
    bool has_fixed_concurrency = false;
};

// `Options` derives from EmbeddingOptions. A kind that embeds only sometimes passes `always` as false.
template <class Options>
OptionSet<Options>& add_embedding_options(OptionSet<Options>& options, bool always = true) {
    return options
        .option("url", &EmbeddingOptions::url,
                "The full embeddings endpoint, such as `https://api.openai.com/v1/embeddings`.",
                {.required = always, .secrecy = Secrecy::url_query_and_password})
        .option("model", &EmbeddingOptions::model, "The name of the embedding model.", {.required = always})
        .option("api_key", &EmbeddingOptions::api_key,
                "Sent as a bearer token, and never shown. By default none is sent.",
                {.secrecy = Secrecy::all, .may_change = true})
        .option("auth", &EmbeddingOptions::auth, auth_help, changeable)
        .option("dimensions", &EmbeddingOptions::dimensions,
                "The length of vector to ask for. By default, the model's own.", at_least(1))
        .option("headers", &EmbeddingOptions::headers,
                "More request headers: names, each with a text. By default there are none.",
                {.secrecy = Secrecy::headers})
        .option(
            "params", &EmbeddingOptions::params,
            "More fields for the request's body, such as `input_type: document`. By default there are none.")
        .option("cache", &EmbeddingOptions::cache,
                "`{path, max_size}`: a file that keeps vectors between runs, within 1GiB unless `max_size` "
                "says otherwise. By default there is none.",
                changeable);
}

}  // namespace weirline::stages
