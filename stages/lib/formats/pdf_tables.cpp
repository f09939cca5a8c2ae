#include "lib/formats/pdf_tables.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace weirline::stages {
namespace {

using Cells = std::vector<std::size_t>;  // The lines that stand side by side, from left to right.

// Columns of running text stand side by side too.
constexpr std::size_t words_in_prose_line = 6;
constexpr std::size_t widest_pdf_table = 100;

std::vector<Cells> rows_of_short_lines(const PdfPage& page) {
    std::map<std::size_t, std::pair<std::size_t, std::size_t>> blocks;  // Their lines and words.
    for (const PdfLine& line : page) {
        ++blocks[line.block].first;
        blocks[line.block].second += line.words.size();
    }
    Cells candidates;
    for (std::size_t at = 0; at < page.size(); ++at) {
        const auto [lines, words] = blocks[page[at].block];
        if (page[at].is_upright() && (lines < 3 || words < words_in_prose_line * lines))
            candidates.push_back(at);
    }
    std::vector<Cells> rows = rows_of(page, std::move(candidates));
    for (Cells& row : rows) {
        const auto is_long = [&](std::size_t at) { return page[at].words.size() >= words_in_prose_line; };
        const auto overlap = [&](std::size_t left, std::size_t right) {
            return page[left].right() > page[right].left();
        };
        if (std::ranges::all_of(row, is_long) || std::ranges::adjacent_find(row, overlap) != row.end() ||
            row.size() > widest_pdf_table)
            row.resize(1);
    }
    return rows;
}

// How many of the columns that `model` has end before the line begins.
std::size_t column_of(const PdfPage& page, const Cells& model, const PdfLine& line) {
    return static_cast<std::size_t>(
        std::ranges::count_if(model, [&](std::size_t at) { return page[at].right() < line.left(); }));
}

std::vector<PdfLine> take_rows(PdfPage& page, std::span<const Cells> rows) {
    const Cells& widest = *std::ranges::max_element(rows, {}, &Cells::size);
    std::vector<PdfLine> lines;
    for (const Cells& row : rows) {
        PdfLine& joined = lines.emplace_back(PdfLine{.is_row = true});
        std::size_t column = 0;
        for (std::size_t place = 0; place < row.size(); ++place) {
            const PdfLine& cell = page[row[place]];
            const std::size_t own = std::clamp(column_of(page, widest, cell), column + (place > 0 ? 1 : 0),
                                               widest.size() - (row.size() - place));
            const std::size_t first = joined.words.size();
            joined.words.insert(joined.words.end(), cell.words.begin(), cell.words.end());
            joined.words[first].tabs = static_cast<unsigned char>(own - std::exchange(column, own));
        }
    }
    lines.back().ends_paragraph = true;
    for (const Cells& row : rows) {
        for (const std::size_t at : row) page[at].words.clear();
    }
    return lines;
}

}  // namespace

void join_table_rows(PdfPage& page) {
    const std::vector<Cells> rows = rows_of_short_lines(page);
    const auto follows = [&](std::size_t row) {
        const PdfWord& above = page[rows[row - 1].front()].words.front();
        return page[rows[row].front()].words.front().top - above.bottom < 2.5 * above.height();
    };
    std::map<std::size_t, std::vector<PdfLine>> tables;  // By the first of their lines.
    for (std::size_t first = 0; first < rows.size(); ++first) {
        if (rows[first].size() < 2) continue;
        // Up to two lone lines between rows are the rest of a cell.
        std::size_t last = first;
        std::size_t full_rows = 1;
        for (std::size_t next = first + 1; next < rows.size() && next <= last + 3 && follows(next); ++next) {
            if (rows[next].size() < 2) continue;
            last = next;
            ++full_rows;
        }
        const std::span table = std::span(rows).subspan(first, last + 1 - first);
        const bool is_table = full_rows >= 3 || (table.size() == 2 && rows[first].size() >= 3 &&
                                                 rows[last].size() == rows[first].size());
        first = last;
        if (!is_table) continue;
        std::size_t place = page.size();
        for (const Cells& row : table) place = std::min(place, std::ranges::min(row));
        tables[place] = take_rows(page, table);
    }
    if (tables.empty()) return;
    PdfPage joined;
    for (std::size_t at = 0; at < page.size(); ++at) {
        if (const auto table = tables.find(at); table != tables.end()) {
            if (!joined.empty()) joined.back().ends_paragraph = true;
            std::ranges::move(table->second, std::back_inserter(joined));
        }
        joined.push_back(std::move(page[at]));
    }
    page = std::move(joined);
}

}  // namespace weirline::stages
