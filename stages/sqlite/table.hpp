#pragma once

#include "sqlite/row.hpp"

namespace weirline::stages {

// Whether the database has a table, an index or a trigger of that name.
bool has_object(Database& database, std::string_view name);

// The user's table, with its indexes. Call it inside a transaction.
class Table {
public:
    Table(Database& database, const SqliteOptions& options);

    bool exists();
    bool is_empty();
    // "table", "view" or "virtual".
    std::string kind();
    // The primary key of a table WITHOUT ROWID. Otherwise nothing.
    std::vector<std::string> key_columns();
    // Whether it may refuse a row for clashing with another.
    bool has_unique_keys();
    // Makes what is missing. Without `columns`, the table may have to wait for its first row.
    void prepare();
    void insert(const std::vector<Cell>& cells);
    // Into the attached database `old`.
    void copy_rows_aside();
    void clear();
    // Through a VACUUM. The search index and the notes of owners refer to rows by number.
    void keep_row_numbers();
    // An SQL expression over all of a row's values.
    std::string row_digest();

private:
    std::size_t place_of(std::string_view column, bool may_be_text = true);
    bool needs_our_triggers(const std::string& index, const std::string& definition);
    void prepare_search();

    Database& database_;
    const SqliteOptions& options_;
    const std::string name_;
    std::vector<std::string> columns_;   // Those that this run fills.
    std::vector<bool> takes_any_value_;  // For each of those: it is known not to be TEXT by default.
    std::map<std::string, std::size_t, std::less<>> places_;
    std::string insert_;
};

}  // namespace weirline::stages
