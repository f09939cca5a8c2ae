#include "sqlite/column_types.hpp"

#include "sqlite/table.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

// The comment stays in the schema, and tells our choice from the user's.
constexpr std::string_view default_type = " /* while all values are */ TEXT";

const char* declaration_of(ColumnType type) {
    return type == ColumnType::text ? "TEXT" : type == ColumnType::integer ? "INTEGER" : "REAL";
}

std::string definition_of_table(Database& database, const SqliteOptions& options) {
    return database
        .bytes("SELECT sql FROM main.sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE",
               {options.table})
        .value_or("");
}

// Where the column's default type stands in its table's definition.
std::optional<std::size_t> find_default_type(std::string_view definition, std::string_view column) {
    const std::string name = sql_name(column);
    for (const char* before : {"(", " "}) {
        const std::size_t found =
            ascii_lower(definition).find(ascii_lower(before + name + std::string(default_type)));
        if (found != std::string::npos) return found + 1 + name.size();
    }
    return std::nullopt;
}

// By SQLite's rules for the affinity of a declared type.
bool converts(const std::string& declared, ColumnType wanted) {
    const auto has = [lower = ascii_lower(declared)](const char* part) {
        return lower.find(part) != std::string::npos;
    };
    if (!has("int") && (has("char") || has("clob") || has("text"))) return wanted != ColumnType::text;
    return wanted == ColumnType::text && !declared.empty() && !has("blob") && !has("any");
}

}  // namespace

std::string column_definition(const SqliteOptions& options, std::string_view column, bool may_be_text) {
    if (const auto type = options.type_of(column)) return sql_name(column) + " " + declaration_of(*type);
    return sql_name(column).append(may_be_text ? default_type : "");
}

// ALTER TABLE cannot change a type. Its manual gives these steps for a change that leaves the rows as they
// are.
void drop_default_type(Database& database, const SqliteOptions& options, std::string_view column) {
    std::string definition = definition_of_table(database, options);
    const std::optional<std::size_t> place = find_default_type(definition, column);
    if (!place) return;
    const bool is_strict = database.number("SELECT strict FROM pragma_table_list(?) WHERE schema = 'main'",
                                           {options.table}) == 1;
    definition.replace(*place, default_type.size(), is_strict ? " ANY" : "");
    const std::int64_t version = database.number("PRAGMA main.schema_version").value_or(0);
    database.script("PRAGMA writable_schema = ON");
    database.run("UPDATE main.sqlite_master SET sql = ? WHERE type = 'table' AND name = ? COLLATE NOCASE",
                 {definition, options.table});
    // An index on an expression may depend on the type.
    database.script(
        fmt::format("PRAGMA main.schema_version = {}; PRAGMA writable_schema = RESET; REINDEX main.{}",
                    version + 1, sql_name(options.table)));
}

void check_column_types(Database& database, const SqliteOptions& options) {
    for (const auto& [column, type] : options.types) {
        const auto declared =
            database.bytes("SELECT type FROM pragma_table_info(?, 'main') WHERE name = ? COLLATE NOCASE",
                           {options.table, column});
        if (!declared || !converts(*declared, type) ||
            find_default_type(definition_of_table(database, options), column))
            continue;
        throw StageError(
            "database", fmt::format(R"(the column {} is {} in {}, so it cannot store {}; change "types", or )"
                                    "write to a new table",
                                    in_quotes(column), *declared, options.path, declaration_of(type)));
    }
}

}  // namespace weirline::stages
