#pragma once

#include "lib/search/question.hpp"

#include <weirline/search.hpp>

namespace weirline::stages {

// Keeps the best rows of those that it is offered.
class TopRows {
public:
    explicit TopRows(std::size_t count) : count_(count) {}

    void offer(std::string_view row, double score);
    // The best first.
    std::vector<RankedRow> take();

private:
    std::size_t count_;
    std::vector<RankedRow> heap_;
};

// From -1 to 1. Throws StageError if their lengths differ.
double cosine_similarity(std::span<const float> question, std::span<const float> stored);

// Visits each row's name and its searched columns.
using RowVisitor = std::function<void(std::string_view row, std::span<const std::string_view> texts)>;
using RowScan = std::function<void(const RowVisitor&)>;

// Ranks by BM25 without an index, in any script. It scans the rows twice, and keeps only the best in memory.
std::vector<RankedRow> rank_by_scan(const std::vector<SearchTerm>& terms, const RowScan& scan,
                                    std::size_t top);

// Whether an index of whole words would miss some of the terms, as it does inside Chinese text.
bool needs_scan(const std::vector<SearchTerm>& terms,
                const std::function<bool(const SearchTerm&)>& is_in_index, const RowScan& scan);

}  // namespace weirline::stages
