#include "lib/tables/csv_rows.hpp"

#include <csv.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// A quote that is never closed must not draw the rest of a large file into memory.
constexpr std::size_t most_lines_in_row = 1'000'000;
constexpr Bytes usual_lookahead = mebibytes(64);

class RowParser {
public:
    enum class State { complete, open, malformed, too_many_cells };

    RowParser(CsvRows::Syntax syntax, bool strict) {
        csv_init(&parser_, strict ? CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL : CSV_REPALL_NL);
        csv_set_delim(&parser_, static_cast<unsigned char>(syntax.delimiter));
        // A line with a NUL byte fails anyway.
        if (!syntax.has_quotes) csv_set_quote(&parser_, '\0');
    }
    RowParser(const RowParser&) = delete;
    ~RowParser() { csv_free(&parser_); }

    State feed(std::string_view line) {
        constexpr std::size_t piece = 65536;
        for (std::size_t at = 0; at < line.size(); at += piece) {
            if (!parse(line.substr(at, piece))) return State::malformed;
            if (cells.size() > CsvRow::most_cells) return State::too_many_cells;
        }
        if (!line.ends_with('\n') && !line.ends_with('\r') && !parse("\n")) return State::malformed;
        if (cells.size() > CsvRow::most_cells) return State::too_many_cells;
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
        // By default its buffer grows by 128 bytes, which makes a long cell quadratic.
        csv_set_blk_size(&parser_, std::max(text.size() + 1, csv_get_buffer_size(&parser_) / 2));
        return csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size();
    }

    csv_parser parser_{};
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

    using State = RowParser::State;
    RowParser parser(syntax_, true);
    State state = State::open;
    const std::size_t lookahead =
        std::min(longest_.count, std::max(usual_lookahead.count, longest_.count / 4));
    std::size_t lines = 0;
    for (std::size_t size = 0; state == State::open && size <= lookahead && lines < most_lines_in_row;
         ++lines) {
        const Line* const line = peek(lines);
        if (line == nullptr) break;
        size += line->text.size();
        state = line->fault == Line::Fault::too_long ? State::malformed : parser.feed(line->text);
    }
    CsvRow row{{}, std::move(ahead_.front())};
    ahead_.pop_front();
    if (state == State::complete) {
        row.cells = std::move(parser.cells);
        for (row.lines = lines; lines > 1; --lines, ahead_.pop_front()) {
            row.line.text += ahead_.front().text;
            row.line.fault = std::max(row.line.fault, ahead_.front().fault);
        }
    } else {
        read_leniently(row, state == State::open || lines > 1);
    }
    return row;
}

// Within one line a stray quote, as in `5" disk`, can be nothing but text.
void CsvRows::read_leniently(CsvRow& row, bool has_open_quote) const {
    using State = RowParser::State;
    const auto read = [&](Syntax syntax) {
        RowParser parser(syntax, false);
        const State state = parser.feed(row.line.text);
        row.cells = std::move(parser.cells);
        return state;
    };
    State state = read(syntax_);
    // Most programs that separate by tabs never quote, so `"Dawn" and "Dusk"` keeps all four.
    const auto lost_quotes = [&](const std::string& cell) {
        return cell.find('"') != std::string::npos &&
               row.line.text.find('"' + cell + '"') != std::string::npos;
    };
    if (syntax_.delimiter == '\t' && !has_open_quote &&
        (state == State::open || (state == State::complete && std::ranges::any_of(row.cells, lost_quotes))))
        state = read({syntax_.delimiter, false});
    if (state == State::too_many_cells) {
        row.has_too_many_cells = true;
        row.line.cut();
        state = read(syntax_);
    }
    row.bad_quotes = state != State::complete;
}

}  // namespace weirline::stages
