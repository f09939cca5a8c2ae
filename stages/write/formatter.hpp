#pragma once

#include <weirline/notes.hpp>
#include <weirline/record.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace weirline::stages {

// Turns records into the text of one file.
class Formatter {
public:
    virtual ~Formatter() = default;

    // Throws StageError, with `out` as it was, for a record that does not fit the file.
    virtual void append(const Record& record, std::string& out, Notes& notes) = 0;
    // The lines that append() gives are to be joined into one JSON list.
    virtual bool makes_list() const { return false; }
    // What stands before the first record. It is known once that has been appended.
    virtual std::string header() const { return {}; }
    // Goes on with a file that has its header. `read` gives its next bytes, and nothing at its end.
    // Returns false if the header is not the one that it would write.
    virtual bool adopt_header(const std::function<std::string()>& /*read*/) { return true; }
    // After the last record.
    virtual void warn(Notes& /*notes*/) const {}
};

struct CsvStyle {
    char delimiter = ',';
    bool escape_formulas = true;
    bool bom = false;
};

std::unique_ptr<Formatter> json_formatter(bool makes_list);
// Without `columns`, they are the first record's fields, with nested ones named by dots.
std::unique_ptr<Formatter> csv_formatter(std::vector<FieldPath> columns, CsvStyle style);

}  // namespace weirline::stages
