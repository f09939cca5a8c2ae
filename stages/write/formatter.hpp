#pragma once

#include <weirline/record.hpp>

#include <memory>
#include <string>
#include <vector>

namespace weirline::stages {

// Turns records into the text of one file.
class Formatter {
public:
    virtual ~Formatter() = default;

    // Throws StageError, with `out` as it was, for a record that does not fit the file.
    virtual void append(const Record& record, std::string& out) = 0;
    virtual void finish(std::string& /*out*/) {}
};

std::unique_ptr<Formatter> json_lines_formatter();
// Without `columns`, they are the first record's fields, with nested ones named by dots.
std::unique_ptr<Formatter> csv_formatter(std::vector<FieldPath> columns, char delimiter,
                                         bool escape_formulas);

}  // namespace weirline::stages
