#include "builtin.hpp"
#include "chunk/splitter.hpp"

#include <weirline/record.hpp>
#include <weirline/suggest.hpp>

namespace weirline::stages {
namespace {

// ICU's positions are 32 bits, and a character takes up to four bytes.
constexpr std::size_t largest_size = 256'000'000;
constexpr std::size_t longest_character = 4;

struct ChunkOptions : SplitRule {
    FieldPath field{"text"};
};

class Chunker final : public Worker {
public:
    explicit Chunker(const ChunkOptions& options) : options_(options), splitter_(options) {}

    Step step(Call& call) override {
        const auto& document = call.input().as<Record>();
        if (call.starting()) {
            const Json& text = document.at(options_.field);
            if (!text.is(Json::Type::string)) {
                throw StageError("wrong_type", "the field " + in_quotes(options_.field.text()) + " is " +
                                                   std::string(describe(text.type())) + ", not text");
            }
            splitter_.begin(text.text());
            index_ = 0;
        }
        const std::optional<Piece> piece = splitter_.next();
        if (!piece) return Step::done;

        Record chunk = document;
        if (options_.field.text() == "text") {
            chunk.set(options_.field, std::string(piece->text));
        } else {
            chunk.erase(options_.field);
            chunk.set_learnt("text", std::string(piece->text), call.notes(), way_out);
        }
        chunk.set_learnt("chunk",
                         Json::Object{{"index", index_++}, {"start", piece->start}, {"stop", piece->stop}},
                         call.notes(), way_out);
        call.emit(std::move(chunk));
        return Step::more;
    }

private:
    static constexpr std::string_view way_out =
        "give that field another name first, with a transform's \"rename\"";

    const ChunkOptions& options_;
    Splitter splitter_;
    std::size_t index_ = 0;
};

void build(ChunkOptions options, StageDraft& draft) {
    if (options.overlap >= options.size) draft.problem("overlap", R"("overlap" must be less than "size")");
    if (options.size > largest_size)
        draft.problem("size", "\"size\" is at most " + std::to_string(largest_size));
    if (options.unit == Unit::bytes && options.size < longest_character) {
        draft.problem("size", "\"size\" must be at least 4 bytes, to hold any character");
    }
    draft.plan.shape = Shape::one_to_many;
    draft.plan.make_work = work_with<Chunker>(std::move(options));
}

}  // namespace

StageKind chunk_kind() {
    return define_stage(
        "chunk", Role::inner, "Splits text at its most natural boundaries.",
        OptionSet<ChunkOptions>()
            .option("size", &ChunkOptions::size, "The longest that a chunk may be.", at_least(1))
            .option("overlap", &ChunkOptions::overlap, "The most of the previous chunk to repeat.")
            .choice("unit", &ChunkOptions::unit, "What size and overlap count.",
                    {{"characters", Unit::characters}, {"bytes", Unit::bytes}})
            .option("field", &ChunkOptions::field,
                    "The field to split. The chunks have `text` in its place."),
        build);
}

}  // namespace weirline::stages
