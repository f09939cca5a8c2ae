#include "lib/tables/csv_reader.hpp"

#include "lib/tables/csv_doubts.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace weirline::stages {
namespace {

constexpr std::size_t sample_lines = 200;
constexpr Bytes sample_bytes = mebibytes(1);
constexpr Bytes longest_plain = kibibytes(64);  // The cells of a longer line are moved, and not copied.

class CsvReader final : public RecordReader {
public:
    CsvReader(LineReader lines, CsvHints hints) : RecordReader(std::move(lines)), hints_(std::move(hints)) {}

    std::optional<Row> next(Notes& notes) override {
        if (!rows_) read_header(notes);
        if (sample_.empty() && rows_->read_ahead().empty()) {
            std::optional<Line> line = lines_.next();
            if (!line) return std::nullopt;
            if (adds_plain_cells(*line)) return Row{std::move(*line), builder_.take()};
            builder_.clear();
            sample_.push_back(std::move(*line));
        }
        std::optional<CsvRow> row = next_filled_row();
        if (!row) return std::nullopt;
        if (row->has_too_many_cells)
            return bad_row(std::move(row->line), "too_large", "the row " + too_many_cells());
        if (row->line.fault != Line::Fault::none) return faulty_row(std::move(row->line));
        if (const std::string why = complaint_about(*row); !why.empty())
            return bad_row(std::move(row->line), "csv", why);
        add_cells(*row);
        return Row{std::move(row->line), builder_.take()};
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

    static std::string too_many_cells() { return fmt::format("has more than {} cells", CsvRow::most_cells); }

    // Empty for a good row.
    std::string complaint_about(const CsvRow& row) const {
        constexpr std::string_view plain_quotes =
            R"(set "quotes: false" if quotes are plain text in this file)";
        const std::size_t last_line = row.line.number + row.lines - 1;
        if (row.bad_quotes)
            return fmt::format("a quoted cell is not closed properly; mend it, or {}", plain_quotes);
        if (row.cells.size() < named_width_ || row.width() > columns_.size()) {
            return fmt::format(
                R"(the row{} has {} cells, but {} {}; check its quotes, or set "delimiter" or "header")",
                row.lines > 1 ? fmt::format(", which a quote carries on to line {},", last_line) : "",
                row.cells.size(),
                hints_.has_no_header() ? "most rows have"
                                       : fmt::format("the header on line {} has", header_line_),
                named_width_);
        }
        if (hints_.quotes || !swallows_rows(row, heading_.delimiter, is_spaced_)) return {};
        return fmt::format(
            R"(a quote joins lines {} to {}, though each looks like a row; {}, or "quotes: true" if this is one row)",
            row.line.number, last_line, plain_quotes);
    }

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
            if (line->number < hints_.first_line()) continue;
            bytes += line->text.size();
            filled += blank ? 0 : 1;
            sample_.push_back(std::move(*line));
        }
    }

    void read_header(Notes& notes) {
        take_sample();
        const CsvLayout layout = find_csv_layout(sample_, hints_);
        while (!sample_.empty() && sample_.front().number < layout.first_line) sample_.pop_front();
        rows_.emplace([this] { return next_line(); },
                      CsvRows::Syntax{layout.delimiter, hints_.quotes.value_or(true)}, lines_.longest());
        heading_.delimiter = layout.delimiter;
        if (hints_.has_no_header()) return number_columns(hints_.columns.value_or(layout.columns));
        const std::optional<CsvRow> header = next_filled_row();
        if (!header) return;
        header_line_ = header->line.number;
        heading_.text = header->line.text;
        is_spaced_ = heading_.text.find(std::string{layout.delimiter, ' '}) != std::string::npos;
        check_header(*header);
        if (layout.skips_title) {
            notes.warn(
                fmt::format("{}: line {} is taken as the header, and what is above it as a title; set "
                            "\"header\" to choose the line",
                            lines_.name(), header_line_));
        }
        const auto first_named =
            std::ranges::find_if_not(header->cells, &std::string::empty) - header->cells.begin();
        if (!hints_.header && header->filled() + first_named < header->width()) {
            notes.warn(
                fmt::format("{}: the header on line {} has gaps; if it only groups the real one below, set "
                            "\"header\" to that line",
                            lines_.name(), header_line_));
        }
        name_columns(*header, notes);
    }

    void check_header(const CsvRow& header) const {
        const auto refuse = [&](const char* kind, const std::string& why) {
            throw StageError(kind, fmt::format("the header on line {} {}", header_line_, why));
        };
        if (header.has_too_many_cells) refuse("too_large", too_many_cells());
        if (header.line.fault == Line::Fault::too_long)
            refuse("too_large", "is longer than max_size, " + to_string(lines_.longest()));
        if (header.line.fault == Line::Fault::charset) refuse("charset", charset_complaint(header.line));
        if (header.bad_quotes || (!hints_.quotes && swallows_rows(header, heading_.delimiter, false)))
            refuse("csv", R"(has a quote that is not closed on that line; mend it, or set "quotes")");
        const auto is_wanted = [&](const std::string& cell) {
            return ascii_lower(trim(cell)) == ascii_lower(*hints_.column);
        };
        if (hints_.column && std::ranges::none_of(header.cells, is_wanted)) {
            refuse("csv", fmt::format(R"(has no column {}; set "header: none" if the file has no header, or )"
                                      R"(else "field" to one of its columns)",
                                      in_quotes(*hints_.column)));
        }
    }

    // `field` names the first column.
    void number_columns(std::size_t count) {
        heading_.columns = named_width_ = std::clamp<std::size_t>(count, 1, CsvRow::most_cells);
        for (std::size_t number = 1; number <= named_width_; ++number)
            columns_.push_back(
                {number == 1 && hints_.column ? *hints_.column : fmt::format("column_{}", number), true});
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

    void add_cells(CsvRow& row) {
        for (std::size_t index = 0; index < std::min(columns_.size(), row.cells.size()); ++index) {
            // Spreadsheets pad a table with columns that have neither a name nor a value.
            std::string& cell = row.cells[index];
            if (columns_[index].named || !cell.empty()) builder_.add(columns_[index].name, std::move(cell));
        }
    }

    // Most rows are one line with a cell for each column, and with no quote but round a whole cell. This
    // gives what libcsv would for those, in a fraction of its time. False for any other line.
    bool adds_plain_cells(const Line& line) {
        const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
        const char delimiter = heading_.delimiter;
        std::string_view text = line.text;
        while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
        if (line.fault != Line::Fault::none || delimiter == ' ' || text.size() > longest_plain.count)
            return false;
        ByteFinder marks(text, {'"', '"', {delimiter, delimiter}});
        bool is_filled = false;
        std::size_t start = 0;
        for (const Column& column : columns_) {
            if (start > text.size()) return false;
            std::size_t end = marks.next();
            std::string_view cell = text.substr(start, end - start);
            if (end < text.size() && text[end] == '"') {
                if (end != start || !hints_.quotes.value_or(true)) return false;
                while ((end = marks.next()) < text.size() && text[end] != '"') {
                }
                cell = text.substr(start + 1, end - start - 1);
                if (++end != marks.next() || (end < text.size() && text[end] == '"')) return false;
            } else {
                while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
                while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
            }
            if (column.named || !cell.empty()) builder_.add_text(column.name, cell);
            is_filled = is_filled || !cell.empty();
            start = end + 1;
        }
        return is_filled && start > text.size();
    }

    RecordBuilder builder_{true};
    CsvHints hints_;
    std::deque<Line> sample_;
    std::optional<CsvRows> rows_;
    std::vector<Column> columns_;
    std::size_t named_width_ = 0;
    std::size_t header_line_ = 0;
    bool is_spaced_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> read_csv(LineReader lines, CsvHints hints) {
    return std::make_unique<CsvReader>(std::move(lines), std::move(hints));
}

}  // namespace weirline::stages
