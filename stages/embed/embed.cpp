#include "lib/http/http_setup.hpp"
#include "lib/models/embedder.hpp"

#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

struct Batching : RequestBounds {
    Duration wait = BatchOptions().wait;
};

struct EmbedOptions : EmbeddingOptions {
    FieldPath field{"text"};
    std::optional<Template> input;
    std::optional<Template> query;
    std::string into = "embedding";
    Batching batch;
};

void read_batch(const Config& config, EmbedOptions& options) {
    if (config.kind != Config::Kind::map) {
        read_config(config, options.batch.items);
        if (options.batch.items == 0) reject(config, "at least 1");
        return;
    }
    OptionSet<Batching>()
        .option("items", &Batching::items, "The most texts in a request.", a_limit)
        .option("tokens", &Batching::tokens, "The most tokens in a request.", a_limit)
        .option("wait", &Batching::wait, "How long a batch waits to fill.")
        .read(config, options.batch, R"("batch")");
}

class BatchWorker final : public Worker {
public:
    BatchWorker(const EmbedOptions& options, EmbeddingService& service)
        : options_(options), embedder_(service, options.batch) {}

    Step step(Call& call) override {
        // A call that was cut short in its last step is tried again for the texts that have no result.
        if (call.starting() || !is_under_way_) start(call);
        std::optional<Error> setback;
        try {
            const Step step = embedder_.step(call);
            if (step != Step::done) return step;
        } catch (const StageError& error) {
            setback = error.error();
        }
        give_results(call, setback);
        return Step::done;
    }

    void abandon() noexcept override { embedder_.abandon(); }

private:
    void start(Call& call) {
        std::vector<TextToEmbed> texts;
        inputs_.clear();
        rendered_.clear();
        for (std::size_t index = 0; index < call.batch_size(); ++index) {
            try {
                texts.push_back(text_of(call.input_at(index).as<Record>()));
                inputs_.push_back(index);
            } catch (const StageError& error) {
                call.fail_at(index, error.error());
            }
        }
        embedder_.start(std::move(texts));
        is_under_way_ = true;
    }

    TextToEmbed text_of(const Record& record) {
        if (options_.input) return {rendered_.emplace_back(options_.input->render(record))};
        const Json& value = record.at(options_.field);
        if (!value.is(Json::Type::string)) {
            throw StageError("type", "the field " + in_quotes(options_.field.text()) + " is " +
                                         std::string(describe(value.type())) + ", not text");
        }
        // A chunk's count says nothing of another field.
        const bool is_chunk = options_.field.text() == "text";
        return {value.text(), is_chunk ? count_in(record.find(chunk_tokens_)) : std::nullopt};
    }

    // `setback` is for the texts that have no result, which alone are tried again.
    void give_results(Call& call, const std::optional<Error>& setback) {
        is_under_way_ = false;
        std::vector<Embedding> results = embedder_.take();
        for (std::size_t place = 0; place < results.size(); ++place) {
            Embedding& result = results[place];
            if (!result.is_settled()) result.error = setback;
            if (result.error) {
                call.fail_at(inputs_[place], std::move(*result.error));
                continue;
            }
            Record record = call.input_at(inputs_[place]).as<Record>();
            record.set_learnt(options_.into, std::move(result.vector), call.notes(),
                              R"(name another field in "into")");
            call.emit_at(inputs_[place], std::move(record));
        }
    }

    const EmbedOptions& options_;
    const FieldPath chunk_tokens_{"chunk.tokens"};
    Embedder embedder_;
    std::vector<std::size_t> inputs_;   // Where each text stands in the batch.
    std::deque<std::string> rendered_;  // The texts that `input` has made.
    bool is_under_way_ = false;
};

class Embed final : public StageWork {
public:
    Embed(EmbedOptions options, std::shared_ptr<const PipelineFacts> facts)
        : options_(std::move(options)), facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override { service_.emplace(options_, *facts_, setup); }
    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<BatchWorker>(options_, *service_);
    }

private:
    const EmbedOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<EmbeddingService> service_;
};

void build(EmbedOptions options, StageDraft& draft) {
    options.complete(draft);
    if (options.into.empty()) draft.problem("into", R"("into" must name a field)");
    if (options.input && draft.options.find("field") != nullptr)
        draft.problem("input", R"(give "field" or "input", not both)");
    if (options.input && options.input->is_literal())
        draft.problem("input",
                      R"("input" is a template, and needs a field in it, such as "passage: {{text}}")");
    // The rendered texts are one more copy.
    if (options.input) draft.default_footprint({http_call_footprint, 2});
    if (options.query && options.query->names() != std::vector<std::string>{"text"})
        draft.problem("query", R"("query" takes the question as {{text}}, and no other field)");
    EmbedOptions for_questions = options;
    for_questions.field = FieldPath("text");
    for_questions.input = options.query;
    for_questions.cache = {};
    draft.search = {
        .make_embedder = [for_questions,
                          facts = draft.facts] { return std::make_unique<Embed>(for_questions, facts); },
        .vector_field = options.into};
    StagePlan& plan = draft.plan;
    plan.shape = Shape::batch;
    plan.batch.items = std::min(options.batch.items, RequestBounds::most_items);
    plan.batch.wait = options.batch.wait;
    plan.make_work = [options = std::move(options), facts = draft.facts] {
        return std::make_unique<Embed>(options, facts);
    };
}

}  // namespace

StageKind embed_kind() {
    OptionSet<EmbedOptions> options;
    add_embedding_options(options)
        .option("field", &EmbedOptions::field, "The field to embed.")
        .option(
            "input", &EmbedOptions::input,
            "A template for the text to embed, such as `passage: {{text}}`. By default, `field` as it is.")
        .option("query", &EmbedOptions::query,
                "The same for a question of `weirline search`, such as `query: {{text}}`. By default it is "
                "embedded as it is.",
                changeable)
        .option("into", &EmbedOptions::into, "The field for the vector.")
        .add(
            {"batch",
             "`{items, tokens, wait}`: the most texts and tokens in a request, and how long a batch waits to "
             "fill. By default 64, 150000 and `100ms`.",
             changeable},
            read_batch);
    return define_stage("embed", Role::inner,
                        "Gives each record the embedding of its text, from an OpenAI-compatible endpoint.",
                        options, build);
}

void add_embed(Registry& registry) {
    registry.kinds.push_back(embed_kind());
    add_auth_key(registry);
}

}  // namespace weirline::stages
