#include "lib/search/ranking.hpp"

#include "lib/search/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace weirline::stages {
namespace {

// BM25's usual constants.
constexpr double saturation = 1.2;
constexpr double length_weight = 0.75;

bool is_better(const RankedRow& one, const RankedRow& other) {
    return one.score != other.score ? one.score > other.score : one.row < other.row;
}

void scan_folded(const RowScan& scan,
                 const std::function<void(std::string_view row, const std::string& text)>& visit) {
    std::string folded;
    scan([&](std::string_view row, std::span<const std::string_view> texts) {
        folded.clear();
        for (const std::string_view text : texts) append_folded(folded, text);
        visit(row, folded);
    });
}

// Unlike string::find(), memmem() is not slowed by a first byte that is common, as a space is.
double occurrences(std::string_view text, const SearchTerm& term, double most) {
    double count = 0;
    while (count < most) {
        const auto* const found = static_cast<const char*>(
            ::memmem(text.data(), text.size(), term.folded.data(), term.folded.size()));
        if (found == nullptr) break;
        text = {found + 1, text.end()};
        ++count;
    }
    return count;
}

}  // namespace

void TopRows::offer(std::string_view row, double score) {
    if (heap_.size() == count_ && (heap_.empty() || score < heap_.front().score)) return;
    heap_.push_back({std::string(row), score});
    std::ranges::push_heap(heap_, is_better);
    if (heap_.size() <= count_) return;
    std::ranges::pop_heap(heap_, is_better);
    heap_.pop_back();
}

std::vector<RankedRow> TopRows::take() {
    std::ranges::sort(heap_, is_better);
    return std::move(heap_);
}

double cosine_similarity(std::span<const float> question, std::span<const float> stored) {
    if (question.size() != stored.size())
        throw StageError("embedding",
                         fmt::format("the question's vector has {} numbers, and the table's have {}",
                                     question.size(), stored.size()));
    double product = 0;
    double own = 0;
    double other = 0;
    for (std::size_t index = 0; index < stored.size(); ++index) {
        product += double{question[index]} * stored[index];
        own += double{question[index]} * question[index];
        other += double{stored[index]} * stored[index];
    }
    const double cosine = product / std::sqrt(own * other);
    return std::isfinite(cosine) ? cosine : 0;
}

std::vector<RankedRow> rank_by_scan(const std::vector<SearchTerm>& terms, const RowScan& scan,
                                    std::size_t top) {
    double rows = 0;
    double bytes = 0;
    std::vector<double> rows_with(terms.size());
    scan_folded(scan, [&](std::string_view /*row*/, const std::string& text) {
        ++rows;
        bytes += static_cast<double>(text.size());
        for (std::size_t index = 0; index < terms.size(); ++index)
            rows_with[index] += occurrences(text, terms[index], 1);
    });
    TopRows best(top);
    scan_folded(scan, [&](std::string_view row, const std::string& text) {
        const double length =
            1 - length_weight + length_weight * static_cast<double>(text.size()) * rows / bytes;
        double score = 0;
        for (std::size_t index = 0; index < terms.size(); ++index) {
            const double count = rows_with[index] == 0 ? 0 : occurrences(text, terms[index], INFINITY);
            if (count == 0) continue;
            const double rarity = std::log1p((rows - rows_with[index] + 0.5) / (rows_with[index] + 0.5));
            score += rarity * count * (saturation + 1) / (count + saturation * length);
        }
        if (score > 0) best.offer(row, score);
    });
    return best.take();
}

bool needs_scan(const std::vector<SearchTerm>& terms,
                const std::function<bool(const SearchTerm&)>& is_in_index, const RowScan& scan) {
    std::vector<SearchTerm> missing;
    for (const SearchTerm& term : terms) {
        if (term.word.empty()) return true;
        if (!term.is_stem && !is_in_index(term)) missing.push_back(term);
    }
    if (missing.empty()) return false;
    bool is_found = false;
    scan_folded(scan, [&](std::string_view /*row*/, const std::string& text) {
        is_found = is_found || std::ranges::any_of(missing, [&](const SearchTerm& term) {
                       return occurrences(text, term, 1) > 0;
                   });
    });
    return is_found;
}

}  // namespace weirline::stages
