#include "sqlite/row.hpp"
#include "sqlite/search_table.hpp"
#include "sqlite/table_sink.hpp"

#include <weirline/output_file.hpp>
#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {
namespace {

void check_columns(const SqliteOptions& options, StageDraft& draft) {
    std::vector<std::string> names;
    const auto is_known = [&](const std::string& name) {
        return std::ranges::any_of(names,
                                   [&](const std::string& known) { return is_same_column(known, name); });
    };
    if (options.columns.size() > RowEncoder::most_columns)
        return draft.problem("columns",
                             "a table has at most " + std::to_string(RowEncoder::most_columns) + " columns");
    for (const auto& [column, field] : options.columns) {
        if (is_known(column) || is_same_column(column, "rowid"))
            draft.problem("columns",
                          "the name " + in_quotes(column) + " is taken, in this or another letter case");
        names.push_back(column);
    }
    const auto check = [&](const char* option, const std::string& name) {
        if (!names.empty() && !is_known(name))
            draft.problem(option,
                          in_quotes(name) + R"( is not one of "columns")" + did_you_mean(name, names));
    };
    for (const std::string& name : options.search) check("search", name);
    for (const std::string& name : options.vectors) check("vectors", name);
    for (const auto& [name, type] : options.types) check("types", name);
    for (const std::string& name : options.vectors) {
        if (type_of_column(options, name))
            draft.problem("types", in_quotes(name) + R"( is in "vectors" too)");
    }
    if (options.replace_by) check("replace_by", *options.replace_by);
}

std::optional<std::string> column_of_vectors(const SqliteOptions& options, const std::string& field) {
    const auto filled = std::ranges::find_if(
        options.columns, [&](const auto& column) { return column.second.text() == field; });
    if (filled == options.columns.end() && !options.columns.empty()) return std::nullopt;
    const std::string& column = options.columns.empty() ? field : filled->first;
    const bool is_listed = std::ranges::any_of(
        options.vectors, [&](const std::string& name) { return is_same_column(name, column); });
    return is_listed || field == "embedding" ? std::optional(column) : std::nullopt;
}

void build(const SqliteOptions& options, StageDraft& draft) {
    check_columns(options, draft);
    const std::string table = ascii_lower(options.table);
    if (table.empty() || table.starts_with("sqlite_") || table.starts_with("weirline_"))
        draft.problem("table", in_quotes(options.table) + " cannot be the name of a table");
    if (OutputFile::is_direct(options.path)) draft.problem("path", "a database has to be a regular file");
    draft.writes_database("path", options.path);
    draft.search = {.open_table = [options] { return open_for_search(options); },
                    .searched_columns = options.search,
                    .column_of_vectors =
                        [options](const std::string& field) { return column_of_vectors(options, field); }};
    using Documents = OutputRules::Documents;
    draft.output([options] { return table_sink(options); },
                 {options, options.replace_by ? Documents::shared : Documents::none});
}

}  // namespace

void read_config(const Config& config, ColumnType& type) {
    Config lower = config;
    lower.text = ascii_lower(config.text);
    type = static_cast<ColumnType>(read_choice(lower, {"text", "integer", "real"}));
}

StageKind sqlite_kind() {
    return define_stage(
        "sqlite", Role::sink, "Writes records as the rows of an SQLite table.",
        with_retention(
            OptionSet<SqliteOptions>()
                .option("path", &SqliteOptions::path, "The database, which is made if need be.", required)
                .option("table", &SqliteOptions::table, "It is made, or given more columns, if need be.")
                .option("columns", &SqliteOptions::columns,
                        "Columns, each with its field. By default, one for each top-level field.")
                .option("types", &SqliteOptions::types,
                        "Columns, each with `text`, `integer` or `real`. Their values are converted.")
                .option("vectors", &SqliteOptions::vectors,
                        "Columns to store as float32 blobs, beside any from a field `embedding`.")
                .option("search", &SqliteOptions::search,
                        "Columns to index for full text, in the table `TABLE_search`.", changeable)
                .option("replace_by", &SqliteOptions::replace_by,
                        "The column that names a document, whose rows are swapped together.")),
        build);
}

void add_sqlite(Registry& registry) { registry.kinds.push_back(sqlite_kind()); }

}  // namespace weirline::stages
