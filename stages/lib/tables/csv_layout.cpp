#include "lib/tables/csv_layout.hpp"

#include "lib/tables/csv_doubts.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

namespace weirline::stages {
namespace {

constexpr Bytes longest_sampled = mebibytes(4);

struct Reading {
    CsvLayout layout;
    std::size_t agreeing_rows = 0;  // Those with as many cells as the header, which is one of them.
};

std::vector<CsvRow> rows_of(const std::deque<Line>& sample, std::size_t first_line, char delimiter,
                            const CsvHints& hints) {
    auto line = std::ranges::find(sample, first_line, &Line::number);
    const auto next_line = [&]() -> std::optional<Line> {
        if (line == sample.end()) return std::nullopt;
        const Line& whole = *line++;
        return Line{whole.text.substr(0, longest_sampled.count), whole.number, whole.fault};
    };
    CsvRows parser(next_line, {delimiter, hints.quotes.value_or(true)}, Bytes{no_bound});
    std::vector<CsvRow> rows;
    while (std::optional<CsvRow> row = parser.next()) rows.push_back(std::move(*row));
    return rows;
}

std::size_t usual_size(std::span<const CsvRow> rows) {
    std::map<std::size_t, std::size_t> rows_by_size{{0, 0}};
    for (const CsvRow& row : rows) rows_by_size[row.cells.size()] += row.filled() > 0 ? 1 : 0;
    return std::max_element(rows_by_size.rbegin(), rows_by_size.rend(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

// A title is a lone first cell, or a short row that an empty one sets apart, above a row that can
// be the header of the table below.
std::size_t find_header(std::span<const CsvRow> rows, std::size_t first) {
    const std::size_t columns = usual_size(rows);
    std::size_t widest = 0;
    for (const CsvRow& row : rows) widest = std::max(widest, row.cells.size() == columns ? row.width() : 0);
    bool set_apart = true;
    for (std::size_t index = first, titles = 0;
         widest > 1 && index < rows.size() && titles <= most_title_rows; ++index) {
        const CsvRow& row = rows[index];
        if (row.filled() == 0) {
            set_apart = true;
        } else if (row.width() > 1 && row.cells.size() >= columns &&
                   (index == first || row.width() >= widest) &&
                   !(2 * row.width() <= widest && index + 1 < rows.size() && rows[index + 1].filled() == 0)) {
            return set_apart ? index : first;
        } else {
            set_apart = set_apart && row.width() == 1;
            ++titles;
        }
    }
    return first;
}

Reading read_with(const std::deque<Line>& sample, char delimiter, std::size_t first_line,
                  const CsvHints& hints) {
    const std::vector<CsvRow> rows = rows_of(sample, first_line, delimiter, hints);
    const auto first = static_cast<std::size_t>(
        std::ranges::find_if(rows, [](const CsvRow& row) { return row.filled() > 0; }) - rows.begin());
    if (first == rows.size()) return {{delimiter, first_line}};
    const std::size_t header = hints.header ? first : find_header(rows, first);
    Reading reading{{delimiter, rows[header].line.number, header != first,
                     hints.has_no_header() ? usual_size(rows) : rows[header].cells.size()}};
    for (const CsvRow& row : std::span(rows).subspan(header)) {
        // Under the wrong delimiter, quotes turn up in the middle of cells.
        const bool clean =
            &row != &rows[header] || std::ranges::none_of(row.cells, [](const std::string& cell) {
                return cell.ends_with('"') || cell.find(",\"") != std::string::npos;
            });
        reading.agreeing_rows +=
            row.cells.size() == reading.layout.columns && !row.bad_quotes && clean ? 1 : 0;
    }
    return reading;
}

std::string name_of(char delimiter) { return delimiter == '\t' ? "tab" : in_quotes({&delimiter, 1}); }

CsvLayout choose_delimiter(const std::deque<Line>& sample, std::size_t first_line, const CsvHints& hints) {
    if (hints.delimiter) return read_with(sample, hints.delimiter->letter, first_line, hints).layout;

    // One column is what any wrong delimiter gives, so it is the last resort.
    const auto merit = [](const Reading& reading) {
        const bool table =
            reading.layout.columns > 1 && (!reading.layout.skips_title || reading.agreeing_rows > 1);
        return table ? std::pair(reading.agreeing_rows, reading.layout.columns)
                     : std::pair<std::size_t, std::size_t>();
    };
    Reading best = read_with(sample, hints.likely_delimiter, first_line, hints);
    char rival = '\0';
    for (const char delimiter : {',', ';', '\t', '|'}) {
        if (delimiter == hints.likely_delimiter) continue;
        const Reading reading = read_with(sample, delimiter, first_line, hints);
        if (merit(reading) > merit(best)) {
            best = reading;
            rival = '\0';
        } else if (merit(reading) == merit(best) && merit(best).first > 0) {
            rival = delimiter;
        }
    }
    if (rival != '\0' && best.layout.delimiter != '\t') {
        throw StageError("csv", "the cells may be separated by " + name_of(best.layout.delimiter) +
                                    " or by " + name_of(rival) + "; set \"delimiter\"");
    }
    return best.layout;
}

bool has_wanted_column(const CsvRow& row, const CsvHints& hints) {
    return hints.column && std::ranges::any_of(row.cells, [&](const std::string& cell) {
               return ascii_lower(trim(cell)) == ascii_lower(*hints.column);
           });
}

// The user has not said where the header is, so a wrong choice would lose a row in silence.
void confirm_header(std::span<const CsvRow> rows, const CsvHints& hints, CsvLayout& layout) {
    const auto header =
        std::ranges::find(rows, layout.first_line, [](const CsvRow& row) { return row.line.number; });
    if (header == rows.end() || header->filled() == 0 || header->line.fault != Line::Fault::none ||
        has_wanted_column(*header, hints))
        return;
    const std::span table(header, rows.end());
    const CsvRow& top = *std::ranges::find_if(rows, [](const CsvRow& row) { return row.filled() > 0; });
    if (layout.skips_title && !hints.delimiter) {
        if (top.cells.size() == 1 && has_wanted_column(top, hints)) {
            layout = {no_delimiter, top.line.number, false, 1};
            return;
        }
        if (may_head_one_column(top, table, layout.delimiter)) {
            throw StageError(
                "csv",
                fmt::format(R"(line {0} has one cell and line {1} has {2}; set "header: {0}" if this is one )"
                            R"(column whose values hold {3}, or "header: {1}" if line {0} is a title)",
                            top.line.number, layout.first_line, layout.columns, name_of(layout.delimiter)));
        }
    }
    if (const CsvRow* rival = find_rival_header(table)) {
        throw StageError(
            "csv", fmt::format(R"(the header may be on line {} or on line {}; set "header" to one of them)",
                               layout.first_line, rival->line.number));
    }
    if (looks_like_data(table)) {
        throw StageError(
            "csv", fmt::format(R"(line {0} looks like data; set "header: none" if the file has no header, )"
                               R"(or "header: {0}" if that line is one)",
                               layout.first_line));
    }
}

}  // namespace

CsvLayout find_csv_layout(const std::deque<Line>& sample, CsvHints hints) {
    std::size_t first_line = hints.first_line();
    // Excel's way to name the delimiter.
    if (!sample.empty() && ascii_lower(sample.front().text.substr(0, 4)) == "sep=" &&
        sample.front().text.find_first_of("\r\n") == 5) {
        hints.delimiter = hints.delimiter.value_or(Delimiter{sample.front().text[4]});
        if (!hints.header || hints.has_no_header()) first_line = 2;
    }
    if (hints.has_no_header() && hints.column && !hints.delimiter)
        return {no_delimiter, first_line, false, 1};
    CsvLayout layout = choose_delimiter(sample, first_line, hints);
    if (!hints.header) {
        confirm_header(rows_of(sample, first_line, layout.delimiter, hints), hints, layout);
    } else if (!hints.delimiter && !hints.has_no_header() && layout.columns == 1) {
        layout.delimiter = no_delimiter;
    }
    return layout;
}

}  // namespace weirline::stages
