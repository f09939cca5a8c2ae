#include "sqlite/search_table.hpp"
#include "sqlite/table_sink.hpp"

#include <weirline/output_file.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

void build(const SqliteOptions& options, StageDraft& draft) {
    options.check(draft);
    if (ascii_lower(options.table).starts_with("sqlite_"))
        draft.problem("table", in_quotes(options.table) + " cannot be the name of a table");
    if (OutputFile::is_direct(options.path)) draft.problem("path", "a database has to be a regular file");
    draft.writes_database("path", options.path);
    draft.search = {.open_table = [options] { return open_for_search(options); },
                    .searched_columns = options.search,
                    .column_of_vectors =
                        [options](const std::string& field) { return options.column_of_vectors(field); }};
    using Documents = OutputRules::Documents;
    draft.output([options] { return table_sink(options); },
                 {options, options.replace_by ? Documents::shared : Documents::none});
}

}  // namespace

StageKind sqlite_kind() {
    return define_stage(
        "sqlite", Role::sink, "Writes records as the rows of an SQLite table.",
        with_table_options(OptionSet<SqliteOptions>().option(
            "path", &SqliteOptions::path, "The database, which is made if need be.", required)),
        build);
}

void add_sqlite(Registry& registry) { registry.kinds.push_back(sqlite_kind()); }

}  // namespace weirline::stages
