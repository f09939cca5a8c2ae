#pragma once

// The types that columns are declared with. SQLite finds '1' by `WHERE id = 1` only in a column that is
// declared TEXT, but such a column also turns numbers into text. So a column without an entry in `types` is
// TEXT for as long as all of its values are, and then loses its type.

#include "sqlite/options.hpp"

#include <weirline/database.hpp>

namespace weirline::stages {

// For CREATE TABLE or ADD COLUMN. `may_be_text` is false if the column's first value is not.
std::string column_definition(const SqliteOptions& options, std::string_view column, bool may_be_text);

// Call it before the column gets a value that is not text. It changes only a column that is TEXT by default.
void drop_default_type(Database& database, const SqliteOptions& options, std::string_view column);

// Throws StageError if a column that exists would convert the values that `types` asks for.
void check_column_types(Database& database, const SqliteOptions& options);

}  // namespace weirline::stages
