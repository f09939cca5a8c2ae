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

// A line stays in `ahead_` until its row is complete, so none is lost if reading the next one throws.
const Line* CsvRows::peek(std::size_t index) {
    if (index == ahead_.size()) {
        std::optional<Line> line = next_line_();
        if (!line) return nullptr;
        ahead_.push_back(std::move(*line));
    }
    return &ahead_[index];
}

std::optional<CsvRow> CsvRows::next() {
    if (peek(0) == nullptr) return std::nullopt;

    RowParser parser(delimiter_, true);
    RowParser::State state = RowParser::State::open;
    std::size_t lines = 0;
    for (std::size_t size = 0; state == RowParser::State::open && size <= longest_.count; ++lines) {
        const Line* const line = peek(lines);
        if (line == nullptr) break;
        size += line->text.size();
        state = line->fault == Line::Fault::too_long ? RowParser::State::malformed : parser.feed(line->text);
    }
    CsvRow row{{}, std::move(ahead_.front())};
    ahead_.pop_front();
    if (row.line.fault == Line::Fault::too_long) return row;
    if (state == RowParser::State::complete) {
        row.cells = std::move(parser.cells);
        for (; lines > 1; --lines, ahead_.pop_front()) {
            row.line.text += ahead_.front().text;
            row.line.fault = std::max(row.line.fault, ahead_.front().fault);
        }
        return row;
    }

    // Within one line a stray quote, as in `5" disk`, can be nothing but text.
    RowParser lenient(delimiter_, false);
    row.bad_quotes = lenient.feed(row.line.text) != RowParser::State::complete;
    row.cells = std::move(lenient.cells);
    return row;
}

}  // namespace weirline::stages
