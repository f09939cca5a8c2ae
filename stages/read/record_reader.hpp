#pragma once

#include "read/line_reader.hpp"

#include <weirline/error.hpp>
#include <weirline/record.hpp>

#include <memory>

namespace weirline::stages {

// A line, or a row of CSV, with its fields or with what is wrong with it.
struct Row {
    Line line;
    Json::Object fields{};
    std::optional<Error> error{};
};

// Turns one file into rows.
class RecordReader {
public:
    // What a row of CSV cannot be read without.
    struct Heading {
        std::string text;
        char delimiter = 0;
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
    Row faulty_row(Line line) const;
    std::string charset_complaint(const Line& line) const;

    LineReader lines_;
    Heading heading_;
};

std::unique_ptr<RecordReader> read_lines(LineReader lines, std::string field, bool trims);
// With a `field`, each line's value goes there. Without, each line is an object.
std::unique_ptr<RecordReader> read_json_lines(LineReader lines, std::optional<std::string> field);

// For the failure file: where a bad line stands, and what it held.
Record describe_line(const LineReader& lines, const Line& line);

}  // namespace weirline::stages
