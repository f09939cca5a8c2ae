#pragma once

#include "read/line_reader.hpp"

#include <weirline/call.hpp>

#include <memory>

namespace weirline::stages {

// Turns one file into records.
class RecordReader {
public:
    virtual ~RecordReader() = default;

    // Emits one record, or fails one bad line. Returns false at the end of the file.
    virtual bool next(Call& call) = 0;
};

std::unique_ptr<RecordReader> read_lines(LineReader lines, std::string field, bool trims);
// With a `field`, each line's value goes there. Without, each line is an object.
std::unique_ptr<RecordReader> read_json_lines(LineReader lines, std::optional<std::string> field);

// The failed record says where the line stands and what it held.
void fail_line(Call& call, const LineReader& lines, const Line& line, const std::string& kind,
               const std::string& why);
// Fails the line and returns true, if it has a fault.
bool fail_if_faulty(Call& call, const LineReader& lines, const Line& line);

}  // namespace weirline::stages
