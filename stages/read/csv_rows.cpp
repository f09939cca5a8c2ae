#include "read/csv_rows.hpp"

#include <csv.h>

#include <algorithm>

namespace weirline::stages {
namespace {

class RowParser {
public:
    enum class State { complete, open, malformed };

    RowParser(char delimiter, bool strict) {
        csv_init(&parser_, strict ? CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL : CSV_REPALL_NL);
        csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
        // Its default of 128 bytes makes a long cell quadratic.
        csv_set_blk_size(&parser_, growth_);
    }
    RowParser(const RowParser&) = delete;
    ~RowParser() { csv_free(&parser_); }

    State feed(std::string_view line) {
        growth_ = std::max(growth_, (fed_ += line.size()) + 1);
        csv_set_blk_size(&parser_, growth_);
        if (!parse(line) || (!line.ends_with('\n') && !line.ends_with('\r') && !parse("\n")))
            return State::malformed;
        return complete_ ? State::complete : State::open;
    }

    std::vector<std::string> cells;

private:
    bool parse(std::string_view text) {
        const auto on_cell = [](void* cell, std::size_t size, void* self) {
            static_cast<RowParser*>(self)->cells.emplace_back(
                std::string_view(static_cast<const char*>(cell), size));
        };
        const auto on_row = [](int /*terminator*/, void* self) {
            static_cast<RowParser*>(self)->complete_ = true;
        };
        return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
    }

    csv_parser parser_{};
    std::size_t fed_ = 0;
    std::size_t growth_ = 128;
    bool complete_ = false;
};

}  // namespace

std::size_t CsvRow::filled() const {
    return cells.size() - static_cast<std::size_t>(std::ranges::count(cells, std::string()));
}

std::size_t CsvRow::width() const {
    std::size_t width = cells.size();
    while (width > 0 && cells[width - 1].empty()) --width;
    return width;
}

std::optional<Line> CsvRows::take_line() {
    if (put_back_.empty()) return next_line_();
    Line line = std::move(put_back_.front());
    put_back_.pop_front();
    return line;
}

std::optional<CsvRow> CsvRows::next() {
    std::optional<Line> first = take_line();
    if (!first) return std::nullopt;
    CsvRow row{{}, std::move(*first)};
    if (row.line.fault == Line::Fault::too_long) return row;

    RowParser parser(delimiter_, true);
    RowParser::State state = parser.feed(row.line.text);
    std::vector<Line> further;
    for (std::size_t size = row.line.text.size();
         state == RowParser::State::open && size <= longest_.count;) {
        std::optional<Line> line = take_line();
        if (!line) break;
        size += line->text.size();
        state = line->fault == Line::Fault::too_long ? RowParser::State::malformed : parser.feed(line->text);
        further.push_back(std::move(*line));
    }
    if (state == RowParser::State::complete) {
        row.cells = std::move(parser.cells);
        for (const Line& line : further) {
            row.line.text += line.text;
            row.line.fault = std::max(row.line.fault, line.fault);
        }
        return row;
    }

    // Within one line a stray quote, as in `5" disk`, can be nothing but text.
    put_back_.insert(put_back_.begin(), std::move_iterator(further.begin()),
                     std::move_iterator(further.end()));
    RowParser lenient(delimiter_, false);
    row.bad_quotes = lenient.feed(row.line.text) != RowParser::State::complete;
    row.cells = std::move(lenient.cells);
    return row;
}

}  // namespace weirline::stages
