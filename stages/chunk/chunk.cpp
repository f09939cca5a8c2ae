#include "chunk/similarity.hpp"

#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

// ICU's positions are 32 bits, and a character takes up to four bytes.
constexpr std::size_t largest_size = 256'000'000;
constexpr std::size_t longest_character = 4;

enum class Method { structure, similarity };

struct ChunkOptions : ChunkRule, EmbeddingOptions {
    Method by = Method::structure;
    std::optional<std::string> tokenizer;
};

void check_size(const ChunkOptions& options, StageDraft& draft) {
    if (options.overlap >= options.size) draft.problem("overlap", R"("overlap" must be less than "size")");
    if (options.size > largest_size)
        draft.problem("size", "\"size\" is at most " + std::to_string(largest_size));
    if (options.unit != Unit::characters && options.size < longest_character) {
        const std::string unit = options.unit == Unit::bytes ? "bytes" : "tokens";
        draft.problem("size", "\"size\" must be at least 4 " + unit + ", to hold any character");
    }
}

void load_vocabulary(ChunkOptions& options, StageDraft& draft) {
    if (!options.tokenizer) {
        if (options.unit == Unit::tokens)
            draft.problem("unit", R"(counting tokens needs a "tokenizer", such as cl100k_base.tiktoken)");
        return;
    }
    try {
        options.vocabulary = std::make_shared<const Vocabulary>(*options.tokenizer);
        draft.reads("tokenizer", *options.tokenizer);
    } catch (const StageError& error) {
        draft.problem("tokenizer", error.what());
    }
}

void refuse_embedding_options(StageDraft& draft) {
    OptionSet<EmbeddingOptions> unused;
    for (const OptionInfo& option : add_embedding_options(unused).info()) {
        if (draft.options.find(option.name) != nullptr)
            draft.problem(option.name, in_quotes(option.name) + R"( is only for "by: similarity")");
    }
}

void build(ChunkOptions options, StageDraft& draft) {
    check_size(options, draft);
    load_vocabulary(options, draft);
    draft.plan.shape = Shape::one_to_many;
    if (options.by == Method::similarity) {
        options.complete(draft);
        draft.plan.make_work = chunking_by_similarity(options, options, draft.facts);
    } else {
        refuse_embedding_options(draft);
        draft.plan.make_work = work_with<Chunker>(std::move(options));
    }
}

}  // namespace

StageKind chunk_kind() {
    OptionSet<ChunkOptions> options;
    options.option("size", &ChunkOptions::size, "The longest that a chunk may be.", at_least(1))
        .option("overlap", &ChunkOptions::overlap,
                "The most of the previous chunk to repeat, in whole words.")
        .choice("unit", &ChunkOptions::unit, "What `size` and `overlap` count. Characters are code points.",
                {{"characters", Unit::characters}, {"bytes", Unit::bytes}, {"tokens", Unit::tokens}})
        .option("tokenizer", &ChunkOptions::tokenizer,
                "A `.tiktoken` file, which `unit: tokens` needs and which gives `chunk.tokens` with any "
                "unit. By default there is none.")
        .option("field", &ChunkOptions::field, "The field to split; the chunks have `text` in its place.")
        .option("markdown", &ChunkOptions::markdown,
                "Whether the text has Markdown's headings. By default it has, unless `decode` took it from "
                "another format and did not convert it.")
        .choice("by", &ChunkOptions::by,
                "What decides the cuts. `similarity` embeds the sentences, and needs `url` and `model`.",
                {{"structure", Method::structure}, {"similarity", Method::similarity}});
    add_embedding_options(options, false);
    return define_stage("chunk", Role::inner, "Splits text at its most natural boundaries.", options, build);
}

void add_chunk(Registry& registry) {
    registry.kinds.push_back(chunk_kind());
    add_auth_key(registry);
}

}  // namespace weirline::stages
