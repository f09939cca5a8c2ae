#pragma once

// What `weirline search` needs of a pipeline's stages.

#include <weirline/json.hpp>
#include <weirline/plan.hpp>

#include <span>

namespace weirline {

struct RankedRow {
    std::string row;   // Names it to its table.
    double score = 0;  // Higher is better.
};

// A table that a sink has written, as it was when it was opened. Its errors are StageErrors.
class SearchTable {
public:
    virtual ~SearchTable() = default;

    // These give the best rows first. Any text is a valid question.
    virtual std::vector<RankedRow> by_words(std::string_view question, std::size_t top) = 0;
    virtual std::vector<RankedRow> by_meaning(const std::string& column, std::span<const float> vector,
                                              std::size_t top) = 0;
    // Without its vectors.
    virtual Json::Object columns_of(const std::string& row) = 0;
};

struct SearchParts {
    // For a sink.
    std::function<std::unique_ptr<SearchTable>()> open_table{};
    std::vector<std::string> searched_columns{};
    // The column that takes a field's vectors, if one does.
    std::function<std::optional<std::string>(const std::string& field)> column_of_vectors{};

    // For a stage that embeds: its work for a record whose `text` is a question, and the field that it fills.
    WorkFactory make_embedder{};
    std::string vector_field{};
};

struct SearchStage {
    StagePlan plan;
    SearchParts parts;
};

}  // namespace weirline
