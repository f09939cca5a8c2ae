#pragma once

#include "lib/sql/table_options.hpp"

#include <charconv>
#include <mutex>
#include <set>

#include <weirline/durable_sink.hpp>

namespace weirline::stages {

// Both texts point into the row's bytes. A row has no cell for a null.
struct EncodedCell {
    // States store these letters.
    enum class Type : char {
        text = 't',
        integer = 'i',  // Its digits, as for the next two.
        real = 'r',
        long_number = 'n',  // Neither 64 bits nor a double would hold it.
        boolean = 'o',      // "1" or "0"
        json = 'j',         // A list or an object.
        vector = 'b',       // Little-endian float32.
    };

    std::string_view column;
    Type type = Type::text;
    std::string_view bytes{};
};

// Turns records into the bytes of rows, in which they wait for their transaction. Any thread may call.
class RowEncoder {
public:
    explicit RowEncoder(const TableOptions& options) : options_(options) {}

    // Throws StageError for a record that makes no row.
    void encode(const Record& record, std::string& row);
    // A row with only the column `replace_by`, if the record has its field.
    std::optional<std::string> document_cell(const Record& record) const;
    // Of those in `columns` or `types` that no record has filled, if there was any record. A later run sees
    // too few to tell.
    void warn_of_empty_columns(const Recovery& recovery);

private:
    void add(const std::string& column, std::string_view field, const Json& value, std::string& row) const;
    void note_columns(const std::vector<std::string>& names);

    const TableOptions& options_;
    std::mutex mutex_;
    std::set<std::string> seen_;  // In lower case.
};

std::vector<EncodedCell> cells_of(std::string_view row);
void append_text_cell(std::string& row, std::string_view column, std::string_view text);

// The digits to store for text such as " 3.0", or nothing if it is no such number.
std::optional<std::string> digits_for(std::string_view text, ColumnType type);

template <class Number>
std::optional<Number> number_in(std::string_view text) {
    Number number{};
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace weirline::stages
