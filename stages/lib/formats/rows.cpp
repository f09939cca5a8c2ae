#include "lib/formats/rows.hpp"

#include "lib/formats/sheets/sheet_parts.hpp"
#include "lib/tables/csv_reader.hpp"
#include "lib/text/content_type.hpp"

#include <fmt/format.h>

#include <charconv>

namespace weirline::stages {
namespace {

// A bad row is saved below its header, as a file of its own. Its type gets these parameters, so that
// `retry` reads it as it was read before: the delimiter's code, a sign that the text was converted, and the
// number of columns if there is no header.
constexpr std::string_view row_parameter = "row-delimiter";
constexpr std::string_view converted_parameter = "row-converted";
constexpr std::string_view columns_parameter = "row-columns";

template <class Number>
std::optional<Number> number_parameter(const std::string& type, std::string_view name) {
    const std::string text = parameter_of(type, name);
    Number number = 0;
    const bool is_read = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
    return is_read ? std::optional(number) : std::nullopt;
}

class Rows final : public Container {
public:
    Rows(const RowsFile& file, bool is_csv, const DecodeOptions& options, Notes& notes)
        : type_(essence_of(file.type)), is_csv_(is_csv), notes_(notes) {
        CsvHints hints{options, type_ == "text/tab-separated-values" ? '\t' : ','};
        if (!parameter_of(file.type, sheet_parameter).empty()) {
            hints.delimiter = Delimiter{','};
            hints.quotes = true;
        }
        if (const auto delimiter = number_parameter<int>(file.type, row_parameter)) {
            is_saved_row_ = true;
            hints.delimiter = options.delimiter.value_or(Delimiter{static_cast<char>(*delimiter)});
            hints.columns = number_parameter<std::size_t>(file.type, columns_parameter);
            hints.header = HeaderLine{hints.columns ? 0U : 1U};
        }
        const bool is_converted = !parameter_of(file.type, converted_parameter).empty();
        LineReader lines(file.bytes, file.name, is_converted ? Charset() : file.charset, options.max_size);
        reader_ = is_csv_ ? read_csv(std::move(lines), hints)
                          : read_json_lines(std::move(lines), {"value", options.most_json});
    }

    std::optional<Part> next() override {
        std::optional<Row> row = reader_->next(notes_);
        if (!row) return std::nullopt;
        if (row->error && is_saved_row_) throw StageError(*row->error);
        Part part{.name = is_saved_row_ ? "" : std::to_string(row->line.number),
                  .error = std::move(row->error)};
        if (part.error) {
            part.body = save(row->line);
        } else {
            Json::Object members;
            for (const Record::Field& field : row->record.fields())
                members.push_back({field.name, field.value});
            part.value = is_csv_ ? Json(std::move(members)) : std::move(members.front().value);
        }
        return part;
    }

private:
    // Null if the line's text has lost some of its bytes.
    std::shared_ptr<const Body> save(const Line& line) const {
        const bool is_converted = reader_->lines().converts();
        if (line.fault == Line::Fault::too_long || (line.fault == Line::Fault::charset && is_converted))
            return nullptr;
        const RecordReader::Heading& heading = reader_->heading();
        std::string type = fmt::format("{}; {}={}", type_, row_parameter, int(heading.delimiter));
        if (heading.text.empty() && is_csv_)
            type += fmt::format("; {}={}", columns_parameter, heading.columns);
        if (is_converted) type += fmt::format("; {}=yes", converted_parameter);
        return std::make_shared<const Body>(Body{heading.text + line.text, std::move(type)});
    }

    const std::string type_;
    const bool is_csv_;
    Notes& notes_;
    bool is_saved_row_ = false;
    std::unique_ptr<RecordReader> reader_;
};

}  // namespace

std::unique_ptr<Container> open_rows(const RowsFile& file, bool is_csv, const DecodeOptions& options,
                                     Notes& notes) {
    return std::make_unique<Rows>(file, is_csv, options, notes);
}

}  // namespace weirline::stages
