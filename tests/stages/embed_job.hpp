#pragma once

// Pipelines with an embed stage, and what they should write.

#include "support/embeddings_server.hpp"
#include "support/workspace.hpp"

namespace weirline::testing {

inline constexpr auto quick_retries = "retry: {attempts: 3, backoff: 1ms}";

inline Strings texts(std::size_t count, std::size_t first = 0) {
    Strings all;
    for (std::size_t index = first; index < first + count; ++index)
        all.push_back(fmt::format("text {}", index));
    return all;
}

inline std::string text_records(const Strings& all) {
    std::string lines;
    for (const std::string& text : all) lines += R"({"text":)" + to_json(text) + "}\n";
    return lines;
}

// Batches wait until they are full, so that their sizes do not depend on timing.
inline std::string pipeline(const std::string& options, const std::string& batch = "items: 16",
                            const std::string& keys = quick_retries) {
    return fmt::format(
        "ordered: true\nstages:\n- read: {{path: in.jsonl}}\n- embed: {{{}, batch: {{{}, wait: 1m}}}}\n  {}\n"
        "- write: {{path: '-'}}\n",
        options, batch, keys);
}

inline Finished embed(const Workspace& here, const Strings& all, const std::string& job,
                      const Strings& flags = {}) {
    here.write("in.jsonl", text_records(all));
    return here.run(job, flags);
}

inline std::string embedded(const Strings& all) {
    std::string lines;
    for (const std::string& text : all) {
        lines += fmt::format("{{\"text\":{},\"embedding\":{}}}\n", to_json(text),
                             EmbeddingsServer::vector_of(text));
    }
    return lines;
}

inline EmbeddingsBehaviour answering(int status, const std::string& body) {
    return {.intercept = [=](Exchange& exchange, const Strings&) {
        exchange.respond(status, body);
        return true;
    }};
}

}  // namespace weirline::testing
