#pragma once

#include "lib/tables/line_reader.hpp"

#include <deque>
#include <functional>
#include <vector>

namespace weirline::stages {

// As a delimiter, it makes each row one cell.
inline constexpr char no_delimiter = '\0';

struct CsvRow {
    static constexpr std::size_t most_cells = 250'000;

    std::size_t filled() const;
    // The cells up to the last that is not empty.
    std::size_t width() const;

    // Of a row that is too long or has too many cells, these two hold only the beginning.
    std::vector<std::string> cells;
    Line line;  // The row's text, with its first line's number.
    std::size_t lines = 1;
    bool bad_quotes = false;
    bool has_too_many_cells = false;
};

// Joins lines into rows, with libcsv. A quote that is never closed costs only its own line.
class CsvRows {
public:
    struct Syntax {
        char delimiter = ',';
        bool has_quotes = true;
    };

    CsvRows(std::function<std::optional<Line>()> next_line, Syntax syntax, Bytes longest)
        : next_line_(std::move(next_line)), syntax_(syntax), longest_(longest) {}

    std::optional<CsvRow> next();
    // The lines that it has taken, and are in no row yet.
    const std::deque<Line>& read_ahead() const { return ahead_; }

private:
    const Line* peek(std::size_t index);
    void read_leniently(CsvRow& row, bool has_open_quote) const;

    std::function<std::optional<Line>()> next_line_;
    Syntax syntax_;
    Bytes longest_;
    std::deque<Line> ahead_;
};

}  // namespace weirline::stages
