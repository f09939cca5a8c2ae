#pragma once

#include "lib/cache/cache.hpp"
#include "lib/http/http_client.hpp"
#include "lib/models/embedding_options.hpp"
#include "lib/models/request_window.hpp"

namespace weirline::stages {

// What the Embedders of one stage share during a run. Make it in StageWork::open(): it blocks, and throws.
class EmbeddingService {
public:
    // What is known of the options. While they may be at fault, a rejection says little about its inputs.
    enum class Standing { untried, accepted, refused };

    // The options have been completed.
    EmbeddingService(EmbeddingOptions options, const PipelineFacts& facts, const StageSetup& setup);

    Request request_for(std::span<const std::string_view> texts) const;
    Digest key_of(std::string_view text) const;

    const EmbeddingOptions& options() const { return options_; }
    const HttpSettings& settings() const { return settings_; }
    const Secrets& secrets() const { return secrets_; }
    HttpClient& client() { return client_; }
    RequestWindow& window() { return window_; }
    // Null if there is none.
    Cache* cache() { return cache_ ? &*cache_ : nullptr; }

    std::atomic<Standing> standing{Standing::untried};

private:
    const EmbeddingOptions options_;
    const HttpSettings settings_;
    Secrets secrets_;
    Request blank_request_;
    const std::string params_in_key_;
    RequestWindow window_;
    HttpClient client_;
    std::optional<Cache> cache_;
};

}  // namespace weirline::stages
