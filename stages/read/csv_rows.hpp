#pragma once

#include "read/line_reader.hpp"

#include <deque>
#include <functional>
#include <vector>

namespace weirline::stages {

struct CsvRow {
    std::size_t filled() const;
    // The cells up to the last that is not empty.
    std::size_t width() const;

    std::vector<std::string> cells;
    Line line;  // All of the row's text, with its first line's number.
    bool bad_quotes = false;
};

// Joins lines into rows, with libcsv. A quote that is never closed costs only its own line.
class CsvRows {
public:
    CsvRows(std::function<std::optional<Line>()> next_line, char delimiter, Bytes longest)
        : next_line_(std::move(next_line)), delimiter_(delimiter), longest_(longest) {}

    std::optional<CsvRow> next();
    // The lines that it has taken, and are in no row yet.
    const std::deque<Line>& read_ahead() const { return ahead_; }

private:
    const Line* peek(std::size_t index);

    std::function<std::optional<Line>()> next_line_;
    char delimiter_;
    Bytes longest_;
    std::deque<Line> ahead_;
};

}  // namespace weirline::stages
