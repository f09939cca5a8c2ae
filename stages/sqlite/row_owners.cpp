#include "sqlite/row_owners.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weirline::stages {

RowOwners::RowOwners(Database& database, const SqliteOptions& options, Table& table, std::int64_t writer)
    : database_(database),
      options_(options),
      table_(table),
      writer_(writer),
      plain_name_("weirline_rows_" + options.table),
      name_(sql_name(plain_name_)) {}

bool RowOwners::exists() { return is_prepared_ || has_object(database_, plain_name_); }

bool RowOwners::fit_table() {
    if (!exists()) return true;
    if (!table_.exists()) return false;
    if (table_.kind() != "table") return true;
    if (!has_object(database_, plain_name_ + "_delete")) return false;
    // Dumping and restoring a table closes the gaps between its row numbers.
    return !table_.key_columns().empty() ||
           !database_
                .number(fmt::format("SELECT max(k0) > (SELECT coalesce(max(_rowid_), 0) FROM {}) FROM {}",
                                    sql_name(options_.table), name_))
                .value_or(0);
}

bool RowOwners::has_own_rows() {
    return exists() && database_.number("SELECT 1 FROM " + name_ + " WHERE writer = ?", {writer_});
}

bool RowOwners::has_only_owned_rows() {
    return exists() && database_.number("SELECT count(*) FROM " + name_) ==
                           database_.number("SELECT count(*) FROM " + sql_name(options_.table));
}

void RowOwners::prepare() {
    if (is_prepared_) return;
    const std::vector<std::string> keys = table_.key_columns();
    has_keys_ = !keys.empty();
    const std::string table = sql_name(options_.table);
    // A virtual table has no trigger to tell us that a number has gone to another row, so its values count
    // too.
    const bool is_virtual = table_.kind() == "virtual" && !has_keys_;
    std::vector<std::string> own;
    std::vector<std::string> theirs;
    for (std::size_t index = 0; index < std::max<std::size_t>(keys.size(), 1); ++index) {
        own.push_back("k" + std::to_string(index));
        theirs.push_back(keys.empty() ? "_rowid_" : sql_name(keys[index]));
    }
    const std::string own_key = fmt::format("{}{}", fmt::join(own, ", "), is_virtual ? ", digest" : "");
    const auto key_of = [&](const std::string& row) {
        return fmt::format("{}.{}{}", row, fmt::join(theirs, ", " + row + "."),
                           is_virtual ? ", " + table_.row_digest() : "");
    };
    database_.script(fmt::format(
        "CREATE TABLE IF NOT EXISTS {0}({1}{2}, writer INTEGER, owner INTEGER, PRIMARY KEY({1})); "
        "CREATE INDEX IF NOT EXISTS {3} ON {0}(writer, owner)",
        name_, own_key, keys.empty() ? " INTEGER" : "", sql_name(plain_name_ + "_by_owner")));
    if (table_.kind() == "table") {
        const auto on = [&](const char* event, const std::string& action) {
            database_.script(fmt::format("CREATE TRIGGER IF NOT EXISTS {} AFTER {} ON {} BEGIN {}; END",
                                         sql_name(plain_name_ + "_" + event), event, table, action));
        };
        const auto forget = [&](const char* row) {
            return fmt::format("DELETE FROM {} WHERE ({}) = ({})", name_, own_key, key_of(row));
        };
        on("delete", forget("old"));
        // REPLACE deletes without a trigger, and a later row may then get the same number. A key is noted as
        // it was stored, for add() to claim.
        on("insert", forget("new") + (has_keys_ ? fmt::format("; INSERT INTO {} VALUES ({}, NULL, NULL)",
                                                              name_, key_of("new"))
                                                : ""));
        table_.keep_row_numbers();
    }
    add_ = has_keys_    ? "UPDATE " + name_ + " SET writer = ?1, owner = ?2 WHERE writer IS NULL"
           : is_virtual ? fmt::format("REPLACE INTO {} SELECT {}, ?1, ?2 FROM {} WHERE _rowid_ = ?3", name_,
                                      key_of(table), table)
                        : "REPLACE INTO " + name_ + " VALUES (?3, ?1, ?2)";
    remove_ = fmt::format("DELETE FROM {} WHERE ({}) IN (SELECT {} FROM {} WHERE writer = ? AND owner = ?)",
                          table, key_of(table), own_key, name_);
    remove_foreign_ = fmt::format(" AND NOT EXISTS(SELECT 1 FROM {} WHERE ({}) = ({}) AND writer = ?)", name_,
                                  own_key, key_of(table));
    is_prepared_ = true;
}

void RowOwners::begin_batch() {
    if (!table_.exists() || table_.key_columns().empty()) return;
    prepare();
    database_.run("DELETE FROM " + name_ + " WHERE writer IS NULL");
}

void RowOwners::add(Owner owner) {
    // The table may have ignored the row.
    if (owner == no_owner || database_.changes() == 0) return;
    const std::array<SqlValue, 3> values{writer_, owner, database_.last_row_number()};
    prepare();
    database_.query(add_, values.data(), has_keys_ ? 2 : 3).next();
}

void RowOwners::remove(Owner owner) {
    if (!exists()) return;
    prepare();
    database_.run(remove_, {writer_, owner});
    database_.run("DELETE FROM " + name_ + " WHERE writer = ? AND owner = ?", {writer_, owner});
}

void RowOwners::retire(Owner owner) {
    if (exists())
        database_.run("UPDATE " + name_ + " SET owner = ? WHERE writer = ? AND owner = ?",
                      {retired_owner, writer_, owner});
}

void RowOwners::remove_foreign(const SqlValue& document) {
    const std::string remove =
        fmt::format("DELETE FROM {} WHERE {} = ?", sql_name(options_.table), sql_name(*options_.replace_by));
    if (!exists()) return database_.run(remove, {document});
    prepare();
    database_.run(remove + remove_foreign_, {document, writer_});
}

void RowOwners::forget_own() {
    if (exists()) database_.run("DELETE FROM " + name_ + " WHERE writer = ?", {writer_});
}

void RowOwners::forget_all() {
    for (const char* event : {"_delete", "_insert"})
        database_.script("DROP TRIGGER IF EXISTS " + sql_name(plain_name_ + event));
    database_.script("DROP TABLE IF EXISTS " + name_);
    is_prepared_ = false;
}

}  // namespace weirline::stages
