#include "read/csv_layout.hpp"

#include "read/csv_rows.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <map>
#include <span>

namespace weirline::stages {
namespace {

constexpr std::size_t most_title_rows = 10;

struct Reading {
    CsvLayout layout;
    std::size_t columns = 0;
    std::size_t agreeing_rows = 0;  // Those with as many cells as the header, which is one of them.
};

std::vector<CsvRow> rows_of(const std::deque<Line>& sample, std::size_t first_line, char delimiter) {
    auto line = std::ranges::find(sample, first_line, &Line::number);
    CsvRows parser([&] { return line == sample.end() ? std::nullopt : std::optional(*line++); }, delimiter,
                   Bytes{no_bound});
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
                  bool header_is_first) {
    const std::vector<CsvRow> rows = rows_of(sample, first_line, delimiter);
    const auto first = static_cast<std::size_t>(
        std::ranges::find_if(rows, [](const CsvRow& row) { return row.filled() > 0; }) - rows.begin());
    if (first == rows.size()) return {{delimiter, first_line}};
    const std::size_t header = header_is_first ? first : find_header(rows, first);
    Reading reading{{delimiter, rows[header].line.number, header != first}, rows[header].cells.size()};
    for (const CsvRow& row : std::span(rows).subspan(header)) {
        // Under the wrong delimiter, quotes turn up in the middle of cells.
        const bool clean =
            &row != &rows[header] || std::ranges::none_of(row.cells, [](const std::string& cell) {
                return cell.ends_with('"') || cell.find(",\"") != std::string::npos;
            });
        reading.agreeing_rows += row.cells.size() == reading.columns && !row.bad_quotes && clean ? 1 : 0;
    }
    return reading;
}

}  // namespace

CsvLayout find_csv_layout(const std::deque<Line>& sample, CsvHints hints) {
    std::size_t first_line = hints.header_line.value_or(1);
    // Excel's way to name the delimiter.
    if (!sample.empty() && ascii_lower(sample.front().text).starts_with("sep=") &&
        sample.front().text.find_first_of("\r\n") == 5) {
        hints.delimiter = hints.delimiter.value_or(sample.front().text[4]);
        first_line = hints.header_line.value_or(2);
    }
    const bool header_given = hints.header_line.has_value();
    const Reading likely =
        read_with(sample, hints.delimiter.value_or(hints.likely_delimiter), first_line, header_given);
    if (hints.delimiter) return likely.layout;

    // One column is what any wrong delimiter gives, so it is the last resort.
    const auto merit = [](const Reading& reading) {
        const bool table = reading.columns > 1 && (!reading.layout.skips_title || reading.agreeing_rows > 1);
        return table ? std::pair(reading.agreeing_rows, reading.columns)
                     : std::pair<std::size_t, std::size_t>();
    };
    Reading best = likely;
    char rival = '\0';
    for (const char delimiter : {',', ';', '\t', '|'}) {
        if (delimiter == hints.likely_delimiter) continue;
        const Reading reading = read_with(sample, delimiter, first_line, header_given);
        if (merit(reading) > merit(best)) {
            best = reading;
            rival = '\0';
        } else if (merit(reading) == merit(best) && merit(best).first > 0) {
            rival = delimiter;
        }
    }
    if (rival != '\0' && best.layout.delimiter != '\t') {
        const auto name = [](char letter) { return letter == '\t' ? "tab" : in_quotes({&letter, 1}); };
        throw StageError("csv", "the cells may be separated by " + name(best.layout.delimiter) + " or by " +
                                    name(rival) + "; set \"delimiter\"");
    }
    return best.layout;
}

}  // namespace weirline::stages
