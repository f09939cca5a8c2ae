#pragma once

#include "sqlite/options.hpp"

#include <weirline/database.hpp>

#include <mutex>
#include <set>

namespace weirline::stages {

// Both parts point into the row's bytes.
struct Cell {
    std::string_view column;
    SqlValue value;
};

// Turns records into the bytes of rows, in which they wait for their transaction. Any thread may call.
class RowEncoder {
public:
    static constexpr std::size_t most_columns = 1000;

    explicit RowEncoder(const SqliteOptions& options) : options_(options) {}

    // Throws StageError for a record that makes no row.
    void encode(const Record& record, std::string& row);
    // The name of the document that it would go to, if it has the field.
    std::optional<std::string> document_of(const Record& record) const;
    // Those of `columns` or `types` that no record has filled, if there was any record.
    std::vector<std::string> empty_columns();

private:
    void add(const std::string& column, std::string_view field, const Json& value, std::string& row) const;
    void note_columns(const std::vector<std::string>& names);

    const SqliteOptions& options_;
    std::mutex mutex_;
    std::set<std::string> seen_;  // In lower case, as SQLite compares them.
};

std::vector<Cell> decode_row(std::string_view row);
// That of the column `replace_by`, or null.
const Cell* document_cell(const std::vector<Cell>& cells, const SqliteOptions& options);
// A document's name is a letter for its value's type, and the value's bytes.
std::string document_name(const SqlValue& value);
SqlValue document_value(std::string_view name);
bool is_same_column(std::string_view left, std::string_view right);

}  // namespace weirline::stages
