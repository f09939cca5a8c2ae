#include "sqlite/table.hpp"

#include "sqlite/column_types.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

std::string listed(const std::vector<std::string>& names, std::string_view prefix = "") {
    std::string list;
    for (const std::string& name : names)
        list.append(list.empty() ? "" : ", ").append(prefix).append(sql_name(name));
    return list;
}

}  // namespace

bool has_object(Database& database, std::string_view name) {
    return database.number("SELECT 1 FROM main.sqlite_master WHERE name = ? COLLATE NOCASE", {name})
        .has_value();
}

Table::Table(Database& database, const SqliteOptions& options)
    : database_(database), options_(options), name_(sql_name(options.table)) {}

bool Table::exists() {
    return database_.number("SELECT 1 FROM pragma_table_info(?, 'main')", {options_.table}).has_value();
}

bool Table::is_empty() { return !database_.number("SELECT 1 FROM main." + name_); }

std::string Table::kind() {
    return database_.bytes("SELECT type FROM pragma_table_list(?) WHERE schema = 'main'", {options_.table})
        .value_or("");
}

std::vector<std::string> Table::key_columns() {
    std::vector<std::string> columns;
    for (auto rows = database_.query("SELECT name FROM pragma_table_info(?1, 'main') WHERE pk AND (SELECT wr "
                                     "FROM pragma_table_list(?1) WHERE "
                                     "schema = 'main') ORDER BY pk",
                                     {options_.table});
         rows.next();)
        columns.emplace_back(rows.bytes(0));
    return columns;
}

bool Table::has_unique_keys() {
    if (database_.number(R"(SELECT 1 FROM pragma_index_list(?, 'main') WHERE "unique")", {options_.table}))
        return true;
    const auto key =
        database_.bytes("SELECT name FROM pragma_table_info(?, 'main') WHERE pk", {options_.table});
    return key && !is_same_column(*key, "rowid") &&
           (options_.columns.empty() || places_.contains(ascii_lower(*key)));
}

void Table::prepare() {
    check_column_types(database_, options_);
    for (const auto& [column, field] : options_.columns) place_of(column);
    if (const auto& column = options_.replace_by) {
        place_of(*column);
        database_.script(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {}({})",
                                     sql_name(options_.table + "_by_" + *column), name_, sql_name(*column)));
    }
    for (const std::string& column : options_.search) place_of(column);
    if (!options_.search.empty()) prepare_search();
}

std::size_t Table::place_of(std::string_view column, bool may_be_text) {
    const auto [place, is_new] = places_.try_emplace(ascii_lower(column), columns_.size());
    if (!is_new) return place->second;
    columns_.emplace_back(column);
    takes_any_value_.push_back(false);
    const std::string definition = column_definition(options_, column, may_be_text);
    if (!exists()) {
        // A dump keeps only row numbers that are declared.
        database_.script(fmt::format("CREATE TABLE {}({}{})", name_,
                                     options_.search.empty() ? "" : "rowid INTEGER PRIMARY KEY, ",
                                     definition));
    } else if (!database_.number("SELECT 1 FROM pragma_table_info(?, 'main') WHERE name = ? COLLATE NOCASE",
                                 {options_.table, column})) {
        database_.script(fmt::format("ALTER TABLE {} ADD COLUMN {}", name_, definition));
    }
    insert_.clear();
    return place->second;
}

// For an index of the user's own, such as one with another tokenizer. It stays as it is.
bool Table::needs_our_triggers(const std::string& index, const std::string& definition) {
    const auto is_indexed = [&](const std::string& column) {
        return database_
            .number("SELECT 1 FROM pragma_table_info(?, 'main') WHERE name = ? COLLATE NOCASE",
                    {index, column})
            .has_value();
    };
    const std::string lower = ascii_lower(definition);
    if (lower.find("fts5") == std::string::npos || !std::ranges::all_of(options_.search, is_indexed))
        throw StageError("database", options_.path + " has a table " + in_quotes(index) +
                                         R"( that is no FTS5 index of the columns in "search")");
    if (database_.number("SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE "
                         "AND instr(lower(sql), lower(?))",
                         {options_.table, index}))
        return false;
    // An index with a copy of the text has this table, and does not read ours.
    if (has_object(database_, index + "_content") ||
        database_.number("SELECT count(*) FROM pragma_table_info(?, 'main')", {index}) !=
            std::ssize(options_.search))
        throw StageError("database", "the index " + in_quotes(index) + " in " + options_.path +
                                         " has no triggers to keep it up to date; add them, or drop it");
    return true;
}

// Triggers keep the index right, also when someone else changes the table.
void Table::prepare_search() {
    keep_row_numbers();
    const std::string index = options_.table + "_search";
    const std::string start = fmt::format("CREATE VIRTUAL TABLE {} USING fts5(", sql_name(index));
    const std::string ending = ", content=" + name_ + ", tokenize='unicode61 remove_diacritics 2')";
    const std::string wanted = start + listed(options_.search) + ending;
    const std::optional<std::string> found =
        database_.bytes("SELECT sql FROM sqlite_master WHERE name = ? COLLATE NOCASE", {index});
    if (found == wanted && has_object(database_, index + "_insert")) return;
    // Format 1 had the default tokenizer, which leaves a letter with two accents as it is.
    const bool is_ours =
        !found || (found->starts_with(start + '"') && found->find('=') == found->rfind(", content=") + 9 &&
                   (found->ends_with(ending) || found->ends_with(", content=" + name_ + ")")));
    if (!is_ours && !needs_our_triggers(index, *found)) return;

    const std::string add = fmt::format("INSERT INTO {}(rowid, {}) VALUES (new.rowid, {});", sql_name(index),
                                        listed(options_.search), listed(options_.search, "new."));
    const std::string remove =
        fmt::format("INSERT INTO {0}({0}, rowid, {1}) VALUES ('delete', old.rowid, {2});", sql_name(index),
                    listed(options_.search), listed(options_.search, "old."));
    if (is_ours) database_.script(fmt::format("DROP TABLE IF EXISTS {}; {}", sql_name(index), wanted));
    database_.script(fmt::format("INSERT INTO {0}({0}) VALUES ('rebuild')", sql_name(index)));
    for (const auto& [event, body] :
         {std::pair{"insert", add}, {"delete", remove}, {"update", remove + add}}) {
        database_.script(
            fmt::format("DROP TRIGGER IF EXISTS {0}; CREATE TRIGGER {0} AFTER {1} ON {2} BEGIN {3} END",
                        sql_name(index + "_" + event), event, name_, body));
    }
}

void Table::insert(const std::vector<Cell>& cells) {
    std::vector<SqlValue> values;
    for (const Cell& cell : cells) {
        const bool is_text = std::holds_alternative<std::string_view>(cell.value);
        const std::size_t place = place_of(cell.column, is_text);
        if (!is_text && !takes_any_value_[place]) {
            drop_default_type(database_, options_, cell.column);
            takes_any_value_[place] = true;
        }
        values.resize(columns_.size());
        values[place] = cell.value;
    }
    if (insert_.empty())
        insert_ = fmt::format("INSERT INTO {}({}) VALUES ({})", name_, listed(columns_),
                              fmt::join(std::string(columns_.size(), '?'), ", "));
    database_.query(insert_, values.data(), values.size()).next();
}

void Table::copy_rows_aside() {
    database_.script(
        fmt::format("DROP TABLE IF EXISTS old.{0}; CREATE TABLE old.{0} AS SELECT * FROM main.{0}", name_));
}

void Table::clear() { database_.script("DELETE FROM main." + name_); }

// VACUUM keeps the row numbers of a table that has any index, even an empty one.
void Table::keep_row_numbers() {
    const bool declares_them =
        database_.number(
            "SELECT count(*) = 1 AND type = 'INTEGER' COLLATE NOCASE FROM pragma_table_info(?, 'main') "
            "WHERE pk",
            {options_.table}) == 1;
    if (declares_them || kind() != "table" || !key_columns().empty()) return;
    database_.script(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {}(0 + 0) WHERE 0",
                                 sql_name("weirline_rows_" + options_.table + "_keep_numbers"), name_));
}

std::string Table::row_digest() {
    std::vector<std::string> values;
    for (auto rows = database_.query("SELECT name FROM pragma_table_info(?, 'main')", {options_.table});
         rows.next();)
        values.push_back(fmt::format("quote({}.{})", name_, sql_name(rows.bytes(0))));
    return fmt::format("weirline_digest({})", fmt::join(values, " || ',' || "));
}

}  // namespace weirline::stages
