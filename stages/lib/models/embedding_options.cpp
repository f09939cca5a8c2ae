#include "lib/models/embedding_options.hpp"

#include "lib/http/http_setup.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

void check_credentials(const EmbeddingOptions& options, StageDraft& draft) {
    if (!fits_in_header(options.api_key))
        draft.problem("api_key", R"("api_key" holds a line break or a control character)");
    check_headers(options.headers, draft);
    for (const auto& [name, value] : options.headers) {
        if (ascii_lower(name) == "authorization" && !options.api_key.empty())
            draft.problem("headers", R"(give "api_key" or the header )" + in_quotes(name) + ", not both");
    }
}

void check_params(const EmbeddingOptions& options, StageDraft& draft) {
    for (const auto& [name, value] : options.params) {
        if (name == "model" || name == "dimensions")
            draft.problem("params",
                          in_quotes(name) + R"( is an option of its own, so take it out of "params")");
        if (name == "input")
            draft.problem("params", R"("params" cannot give "input", which holds the texts)");
        if (name == "encoding_format" && value.text() != "float")
            draft.problem("params", R"(vectors are read as numbers, so "encoding_format" can only be float)");
    }
}

}  // namespace

void EmbeddingOptions::complete(StageDraft& draft) {
    draft.default_to_network_calls();
    // A request's body is a copy of its texts.
    draft.default_footprint({http_call_footprint, 1});

    std::string site;
    try {
        site = Url::parse(url).site();
    } catch (const StageError& error) {
        draft.problem("url", url.empty() ? R"("url" must name an embeddings endpoint)" : error.what());
    }
    draft.plan.host_of = [site](const Value&) { return site; };
    if (url.find("{{") != std::string::npos)
        draft.problem("url", R"("url" takes no placeholder, because one request serves many texts)");
    if (model.empty()) draft.problem("model", R"("model" must name an embedding model)");
    api_key = std::string(trim(api_key));
    check_credentials(*this, draft);
    check_params(*this, draft);
    secret_headers = secret_headers_in(draft.options);
    const StageOptions& stage = draft.plan.options;
    timeout = stage.timeout.value_or(forever);
    attempts = stage.retry.attempts;
    has_fixed_concurrency = stage.concurrency.rule == Concurrency::Rule::fixed;

    tokens = token_source_for(auth, draft);
    if (tokens && !api_key.empty()) draft.problem("auth", R"(give "api_key" or "auth", not both)");
    cache.declare(draft);
}

}  // namespace weirline::stages
