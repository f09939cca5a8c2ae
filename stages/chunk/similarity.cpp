#include "chunk/similarity.hpp"

#include "lib/models/embedder.hpp"

namespace weirline::stages {
namespace {

// One request's worth. Its vectors are all that a call holds, however long the text is.
constexpr RequestBounds request_bounds;
// A longer sentence is judged by its start, so that no input is too long for a model.
constexpr std::size_t longest_input = 500;

std::vector<float> numbers_in(const Json& vector) { return vector.floats().value_or(std::vector<float>()); }

class SimilarityChunker final : public Worker {
public:
    SimilarityChunker(const ChunkRule& rule, EmbeddingService& service)
        : chunker_(rule), embedder_(service, request_bounds) {}

    Step step(Call& call) override {
        if (call.starting()) begin(call);
        if (!is_cutting_) {
            if (const Step step = embed(call); step != Step::done) return step;
            seams_.settle();
            chunker_.begin(call, &seams_);
            is_cutting_ = true;
        }
        return chunker_.give_next(call);
    }

    void abandon() noexcept override { embedder_.abandon(); }
    // A step that times out loses its chunk, and another attempt would go on behind that one.
    bool may_repeat() const noexcept override { return !is_cutting_; }

private:
    void begin(Call& call) {
        is_cutting_ = false;
        seams_ = {};
        text_ = chunker_.text_of(call);
        sentences_.begin(text_, chunker_.markup_of(call));
        upcoming_ = sentences_.next();
        start_batch();
        if (stops_.size() == 1) stops_.clear();  // It has no neighbour to differ from.
    }

    void start_batch() {
        std::vector<TextToEmbed> texts;
        stops_.clear();
        for (; !upcoming_.empty() && texts.size() < request_bounds.items; upcoming_ = sentences_.next()) {
            texts.push_back({upcoming_.substr(0, character_start(upcoming_, longest_input))});
            stops_.push_back(static_cast<std::size_t>(upcoming_.end() - text_.begin()));
        }
        embedder_.start(std::move(texts));
    }

    Step embed(Call& call) {
        if (stops_.empty()) return Step::done;
        if (const Step step = embedder_.step(call); step != Step::done) return step;
        const std::vector<Embedding> embeddings = embedder_.take();
        for (std::size_t index = 0; index < embeddings.size(); ++index) {
            const Embedding& embedding = embeddings[index];
            if (embedding.error) throw StageError(*embedding.error);
            seams_.add(stops_[index], numbers_in(embedding.vector));
        }
        start_batch();
        return stops_.empty() ? Step::done : Step::again;
    }

    Chunker chunker_;
    Embedder embedder_;
    SentenceReader sentences_;
    Seams seams_;
    std::string_view text_;
    std::string_view upcoming_;       // The first sentence that is in no batch yet.
    std::vector<std::size_t> stops_;  // Those of the batch's sentences.
    bool is_cutting_ = false;
};

class Similarity final : public StageWork {
public:
    Similarity(ChunkRule rule, EmbeddingOptions options, std::shared_ptr<const PipelineFacts> facts)
        : rule_(std::move(rule)), options_(std::move(options)), facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override { service_.emplace(options_, *facts_, setup); }
    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<SimilarityChunker>(rule_, *service_);
    }

private:
    const ChunkRule rule_;
    const EmbeddingOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<EmbeddingService> service_;
};

}  // namespace

WorkFactory chunking_by_similarity(ChunkRule rule, EmbeddingOptions options,
                                   std::shared_ptr<const PipelineFacts> facts) {
    return [rule = std::move(rule), options = std::move(options), facts = std::move(facts)] {
        return std::make_unique<Similarity>(rule, options, facts);
    };
}

}  // namespace weirline::stages
