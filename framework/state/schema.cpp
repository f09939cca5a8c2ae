#include "schema.hpp"

#include <weirline/error.hpp>
#include <weirline/files.hpp>

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

namespace weirline::state {
namespace {

// A new database starts from these and is migrated, so both kinds have the same tables.
// A failure has an `item` once that has settled, and until then the `holder` that stands for the item
// during one run. A failure with neither came from above the items.
constexpr const char* format_1 = R"(
    CREATE TABLE facts(name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
    CREATE TABLE shape(name TEXT PRIMARY KEY, digest BLOB) WITHOUT ROWID;
    CREATE TABLE marks(stage TEXT PRIMARY KEY, mark BLOB) WITHOUT ROWID;
    CREATE TABLE items(position INTEGER PRIMARY KEY, id BLOB, version INTEGER);
    CREATE TABLE failures(number INTEGER PRIMARY KEY AUTOINCREMENT, item INTEGER, holder INTEGER,
                          stage TEXT, line TEXT, body BLOB);
    CREATE INDEX failures_by_item ON failures(item);
    CREATE INDEX failures_by_holder ON failures(holder);
    CREATE TABLE bodies(digest BLOB PRIMARY KEY, bytes BLOB);
)";

// item_table.hpp explains the columns of `items`, whose defaults describe an item of format 1. The other
// tables are explained where they are used: output.hpp, documents.hpp, reconciler.hpp and admission.hpp.
constexpr const char* to_format_2 = R"(
    DROP INDEX IF EXISTS items_by_id;
    ALTER TABLE items ADD time INTEGER DEFAULT {};
    ALTER TABLE items ADD flags INTEGER DEFAULT 1;
    ALTER TABLE items ADD holds INTEGER DEFAULT 0;
    ALTER TABLE items ADD epoch INTEGER DEFAULT 1;
    ALTER TABLE items ADD edition INTEGER DEFAULT 0;
    ALTER TABLE items ADD content INTEGER DEFAULT 0;
    ALTER TABLE items ADD records INTEGER;
    ALTER TABLE items ADD file INTEGER;
    ALTER TABLE items ADD rank INTEGER DEFAULT 0;
    ALTER TABLE items ADD mark INTEGER DEFAULT 0;
    ALTER TABLE failures ADD cause INTEGER DEFAULT 0;

    CREATE TABLE outputs(number INTEGER PRIMARY KEY, stage TEXT UNIQUE, mark BLOB, batch INTEGER DEFAULT 0,
                         has_documents INTEGER, is_log INTEGER DEFAULT 0, has_gaps INTEGER DEFAULT 0);
    INSERT INTO outputs(stage, mark) SELECT stage, mark FROM marks;
    DROP TABLE marks;
    CREATE TABLE batches(number INTEGER PRIMARY KEY, output INTEGER, batch INTEGER, changes BLOB);
    CREATE INDEX batches_by_output ON batches(output);
    CREATE TABLE pending(item INTEGER, output INTEGER, replaces INTEGER, PRIMARY KEY(item, output)) WITHOUT ROWID;
    CREATE TABLE held(number INTEGER PRIMARY KEY, item INTEGER, output INTEGER, document BLOB, entry BLOB);
    CREATE INDEX held_by_item ON held(item, output);
    CREATE TABLE members(item INTEGER, content INTEGER, PRIMARY KEY(item, content)) WITHOUT ROWID;
    CREATE TABLE outranked(item INTEGER, version INTEGER, since INTEGER, seen INTEGER,
                           PRIMARY KEY(item, version)) WITHOUT ROWID;
    CREATE TABLE parts(number INTEGER PRIMARY KEY AUTOINCREMENT, output INTEGER, document BLOB, item INTEGER,
                       kind INTEGER, mark INTEGER DEFAULT 0, rank INTEGER DEFAULT 0, owner INTEGER);
    CREATE INDEX parts_by_document ON parts(output, document, kind, item);
    CREATE INDEX parts_by_item ON parts(item, output);
    CREATE TABLE dirty(output INTEGER, document BLOB, item INTEGER, PRIMARY KEY(output, document)) WITHOUT ROWID;
    CREATE TABLE beaten(output INTEGER, document BLOB, mark INTEGER,
                        PRIMARY KEY(output, document, mark)) WITHOUT ROWID;
    CREATE TABLE dismissed(digest BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE advice(stage TEXT PRIMARY KEY, message TEXT) WITHOUT ROWID;

    INSERT INTO facts VALUES ('shape_format', 1), ('last_epoch', 1), ('writer', random());
    INSERT INTO facts SELECT 'last_position', coalesce(max(position), 0) FROM items;
    INSERT INTO facts SELECT 'sealed_epoch', value FROM facts WHERE name = 'published';
    INSERT INTO facts SELECT 'whole', value FROM facts WHERE name = 'published';
    PRAGMA user_version = 2;
)";

// since_table.hpp explains these.
constexpr const char* to_format_3 = R"(
    CREATE TABLE cursors(number INTEGER PRIMARY KEY, source BLOB UNIQUE, text TEXT);
    CREATE TABLE cursor_values(cursor INTEGER, value, item INTEGER, text TEXT, is_listed INTEGER,
                               PRIMARY KEY(cursor, value, item)) WITHOUT ROWID;
    PRAGMA user_version = 3;
)";

std::int64_t format_of(Database& database, const std::string& path) {
    const std::int64_t format = database.number("PRAGMA user_version").value_or(0);
    if (format <= state_format) return format;
    throw StageError("state",
                     "the state in " + std::filesystem::path(path).parent_path().string() +
                         " is from a newer weirline; use that, or start over with --fresh",
                     Severity::fatal);
}

// Format 1 has no times, so its items count as done when the database was last written.
void migrate(Database& database, std::int64_t format, const std::string& path) {
    if (format == 0) database.script(format_1);
    struct stat status {};
    ::stat(path.c_str(), &status);
    if (format < 2) database.script(fmt::format(to_format_2, std::int64_t{status.st_mtime} * 1000));
    if (format < 3) database.script(to_format_3);
}

}  // namespace

Database open_database(const std::string& path, bool is_durable) {
    Database database(path);
    database.script(is_durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");
    const std::int64_t format = format_of(database, path);
    if (format == 0) database.script("PRAGMA journal_mode = WAL");
    database.begin();
    migrate(database, format, path);
    if (format > 0) return database;
    database.commit();
    if (is_durable) sync_folder_of(path);
    return database;
}

Database read_database(const std::string& path) {
    Database database(path);
    database.script("BEGIN");
    const std::int64_t format = format_of(database, path);
    if (format == state_format) return database;
    Database copy("");
    if (format > 0) copy.copy_from(database);
    migrate(copy, format, path);
    return copy;
}

std::int64_t get_fact(Database& database, std::string_view name) {
    return database.number("SELECT value FROM facts WHERE name = ?", {name}).value_or(0);
}

void set_fact(Database& database, std::string_view name, std::int64_t value) {
    database.run("REPLACE INTO facts VALUES (?, ?)", {name, value});
}

}  // namespace weirline::state
