#pragma once

#include "chunk/chunker.hpp"
#include "lib/models/embedding_options.hpp"

namespace weirline::stages {

// The work of a stage that embeds each text's sentences, and then cuts where they differ.
// The options have been completed.
WorkFactory chunking_by_similarity(ChunkRule rule, EmbeddingOptions options,
                                   std::shared_ptr<const PipelineFacts> facts);

}  // namespace weirline::stages
