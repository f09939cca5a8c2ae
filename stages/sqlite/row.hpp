#pragma once

// Encoded rows as SQLite's values.

#include "lib/sql/row_encoder.hpp"
#include "sqlite/options.hpp"

#include <weirline/database.hpp>

namespace weirline::stages {

// Both parts point into the row's bytes.
struct Cell {
    std::string_view column;
    SqlValue value;
};

std::vector<Cell> decode_row(std::string_view row);
// That of the column `replace_by`, or null.
const Cell* document_cell(const std::vector<Cell>& cells, const SqliteOptions& options);
// A document's name is a letter for its value's type, and the value's bytes.
std::string document_name(const SqlValue& value);
SqlValue document_value(std::string_view name);

}  // namespace weirline::stages
