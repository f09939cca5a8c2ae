#include "read/csv_reader.hpp"

#include "read/csv_rows.hpp"

#include <weirline/record.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace weirline::stages {
namespace {

constexpr std::size_t sample_lines = 200;
constexpr Bytes sample_bytes = mebibytes(1);

class CsvReader final : public RecordReader {
public:
    CsvReader(LineReader lines, CsvHints hints) : RecordReader(std::move(lines)), hints_(std::move(hints)) {}

    std::optional<Row> next(Notes& notes) override {
        if (!rows_) read_header(notes);
        std::optional<CsvRow> row = next_filled_row();
        if (!row) return std::nullopt;
        if (row->line.fault != Line::Fault::none) return faulty_row(std::move(row->line));
        if (row->bad_quotes)
            return bad_row(std::move(row->line), "csv", "a quoted cell is not closed properly");
        if (row->cells.size() < named_width_ || row->width() > columns_.size()) {
            return bad_row(
                std::move(row->line), "csv",
                fmt::format("the row has {} cells, but the header on line {} has {}; check its quotes, "
                            "or set \"delimiter\" or \"header\"",
                            row->cells.size(), header_line_, named_width_));
        }
        Json::Object fields = fields_of(*row);
        return Row{std::move(row->line), std::move(fields)};
    }

    std::string read_ahead() const override {
        std::string text;
        if (rows_) {
            for (const Line& line : rows_->read_ahead()) text += line.text;
        }
        for (const Line& line : sample_) text += line.text;
        return text + RecordReader::read_ahead();
    }

private:
    struct Column {
        std::string name;
        bool named;
    };

    std::optional<Line> next_line() {
        if (sample_.empty()) return lines_.next();
        Line line = std::move(sample_.front());
        sample_.pop_front();
        return line;
    }

    std::optional<CsvRow> next_filled_row() {
        std::optional<CsvRow> row = rows_->next();
        while (row && row->filled() == 0 && !row->bad_quotes && row->line.fault == Line::Fault::none)
            row = rows_->next();
        return row;
    }

    void take_sample() {
        std::size_t bytes = 0;
        std::size_t filled = 0;
        // A header alone gives no record, so waiting for a second line delays nothing.
        while (sample_.size() < sample_lines &&
               (filled < 2 || (bytes < sample_bytes.count && lines_.is_ready()))) {
            std::optional<Line> line = lines_.next();
            if (!line) break;
            const bool blank = trim(line->text).empty();
            if (line->number < hints_.header_line.value_or(1)) continue;
            bytes += line->text.size();
            filled += blank ? 0 : 1;
            sample_.push_back(std::move(*line));
        }
    }

    void read_header(Notes& notes) {
        take_sample();
        const CsvLayout layout = find_csv_layout(sample_, hints_);
        while (!sample_.empty() && sample_.front().number < layout.header_line) sample_.pop_front();
        rows_.emplace([this] { return next_line(); }, layout.delimiter, lines_.longest());
        const std::optional<CsvRow> header = next_filled_row();
        if (!header) return;
        header_line_ = header->line.number;
        heading_ = {header->line.text, layout.delimiter};
        if (header->line.fault != Line::Fault::none || header->bad_quotes) {
            throw StageError(header->bad_quotes ? "csv" : "charset",
                             fmt::format("the header on line {} {}", header_line_,
                                         header->bad_quotes ? "has a quote that is not closed"
                                                            : charset_complaint(header->line)));
        }
        if (layout.skips_title) {
            notes.warn(
                fmt::format("{}: line {} is taken as the header, and what is above it as a title; set "
                            "\"header\" to choose the line",
                            lines_.name(), header_line_));
        }
        const auto first_named =
            std::ranges::find_if_not(header->cells, &std::string::empty) - header->cells.begin();
        if (!hints_.header_line && header->filled() + first_named < header->width()) {
            notes.warn(
                fmt::format("{}: the header on line {} has gaps; if it only groups the real one below, set "
                            "\"header\" to that line",
                            lines_.name(), header_line_));
        }
        check_for_bare_list(*header, notes);
        name_columns(*header, notes);
    }

    // Taken for a table, a list would lose its first entry.
    void check_for_bare_list(const CsvRow& header, Notes& notes) const {
        constexpr std::string_view way_out = R"(for a list without a header, set "format: lines")";
        const auto is_wanted = [&](const std::string& cell) {
            return ascii_lower(trim(cell)) == ascii_lower(*hints_.column);
        };
        if (hints_.column && std::ranges::none_of(header.cells, is_wanted)) {
            throw StageError("csv", fmt::format("the header on line {} has no column {}; {}", header_line_,
                                                in_quotes(*hints_.column), way_out));
        }
        const std::string_view first = trim(header.cells.front());
        if (!hints_.header_line &&
            (first.find("://") != std::string_view::npos || Json::from_number_token(first))) {
            notes.warn(fmt::format("{}: line {} looks like data, and is taken as the header; {}",
                                   lines_.name(), header_line_, way_out));
        }
    }

    void name_columns(const CsvRow& header, Notes& notes) {
        named_width_ = header.width();
        std::set<std::string> taken;
        for (const std::string& cell : header.cells) {
            const std::string_view given = trim(cell);
            std::string name(given);
            while (name.empty() || !taken.insert(name).second) {
                name = fmt::format("{}_{}", name.empty() ? "column" : name, columns_.size() + 1);
            }
            if (!given.empty() && name != given) {
                notes.warn(fmt::format("{}: a second column {} is read as {}", lines_.name(),
                                       in_quotes(given), in_quotes(name)));
            }
            columns_.push_back({std::move(name), !given.empty()});
        }
    }

    Json::Object fields_of(CsvRow& row) const {
        Json::Object fields;
        fields.reserve(columns_.size());
        for (std::size_t index = 0; index < std::min(columns_.size(), row.cells.size()); ++index) {
            // Spreadsheets pad a table with columns that have neither a name nor a value.
            if (columns_[index].named || !row.cells[index].empty())
                fields.push_back({columns_[index].name, std::move(row.cells[index])});
        }
        return fields;
    }

    CsvHints hints_;
    std::deque<Line> sample_;
    std::optional<CsvRows> rows_;
    std::vector<Column> columns_;
    std::size_t named_width_ = 0;
    std::size_t header_line_ = 0;
};

}  // namespace

std::unique_ptr<RecordReader> read_csv(LineReader lines, CsvHints hints) {
    return std::make_unique<CsvReader>(std::move(lines), std::move(hints));
}

}  // namespace weirline::stages
