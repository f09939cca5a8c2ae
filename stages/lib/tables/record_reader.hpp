#pragma once

#include "lib/tables/line_reader.hpp"

#include <weirline/error.hpp>
#include <weirline/record_builder.hpp>

#include <memory>

namespace weirline::stages {

// A line, or a row of CSV, with its record or with what is wrong with it.
struct Row {
    Line line;
    Record record{};
    std::optional<Error> error{};
};

// Turns one file into rows.
class RecordReader {
public:
    // What it takes to make a file of some of the rows.
    struct Heading {
        std::string text{};  // Before the first row.
        char delimiter = 0;
        std::size_t columns = 0;
        std::string_view separator{};
        std::string_view ending{};
    };

    explicit RecordReader(LineReader lines) : lines_(std::move(lines)) {}
    virtual ~RecordReader() = default;

    // Empty at the end of the file.
    virtual std::optional<Row> next(Notes& notes) = 0;
    // What has been read from the file, and is in no row yet. It is whole also after next() has thrown.
    virtual std::string read_ahead() const { return std::string(lines_.read_ahead()); }
    const LineReader& lines() const { return lines_; }
    const Heading& heading() const { return heading_; }

protected:
    Row bad_row(Line line, const std::string& kind, const std::string& why) const;
    // For a line that has a fault.
    Row faulty_row(Line line, const std::string& what = "the line") const;
    std::string charset_complaint(const Line& line) const;

    LineReader lines_;
    Heading heading_;
};

// Makes a record of a JSON text in valid UTF-8. With a `field`, the value goes there. Without, it is an
// object.
class JsonFields {
public:
    JsonFields(std::optional<std::string> field, Bytes most_memory)
        : field_(std::move(field)), most_memory_(most_memory) {}

    // Throws StageError, in which `what` stands for the text.
    Record of(std::string_view text, std::string_view what);
    // Throws if the beginning of a large text shows that it cannot become a record.
    void check_beginning(std::string_view text, std::string_view what) const;

private:
    std::optional<std::string> field_;
    Bytes most_memory_;
    std::unique_ptr<RecordBuilder> builder_ = std::make_unique<RecordBuilder>();
};

std::unique_ptr<RecordReader> read_lines(LineReader lines, std::string field, bool trims);
std::unique_ptr<RecordReader> read_json_lines(LineReader lines, JsonFields fields);

// For the failure file: where a bad line stands, and what it held.
Record describe_line(const LineReader& lines, const Line& line);

}  // namespace weirline::stages
