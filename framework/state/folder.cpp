// The state folder's lock and its database.

#include "folder.hpp"

#include <weirline/detail/state_summary.hpp>
#include <weirline/error.hpp>
#include <weirline/growing_file.hpp>

#include <fcntl.h>

#include <filesystem>

namespace weirline::state {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t format_version = 1;

// `items` is in the order in which they came, and has an index only if a source acknowledges: see
// done_items.hpp.
// A failure has an `item` once that has settled, and until then the `holder` that stands for the item
// during one run. One with neither came from above the items.
constexpr const char* tables = R"(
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

std::string database_path(const std::string& folder) { return fs::path(folder) / "state.db"; }
std::string lock_path(const std::string& folder) { return fs::path(folder) / "lock"; }

// This kind of lock can be asked about without being taken.
struct flock whole_file() {
    struct flock lock {};
    lock.l_type = F_WRLCK;
    return lock;
}

bool is_locked(const std::string& folder) {
    const FileDescriptor file(::open(lock_path(folder).c_str(), O_RDONLY | O_CLOEXEC));
    struct flock lock = whole_file();
    return file && ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

FileDescriptor lock_folder(const std::string& folder) {
    make_folders_for(lock_path(folder));
    FileDescriptor file(::open(lock_path(folder).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file) fail_to("use the state folder", folder);
    if (struct flock lock = whole_file(); ::fcntl(file.get(), F_OFD_SETLK, &lock) != 0) {
        const bool is_taken = errno == EAGAIN || errno == EACCES;
        throw StageError(
            "state",
            is_taken ? "another run is using the state in " + folder : describe_errno("lock", folder),
            Severity::fatal);
    }
    return file;
}

bool has_database(const std::string& folder) {
    std::error_code missing;
    return fs::exists(database_path(folder), missing);
}

// In this order, because SQLite ignores a log that has lost its database.
void remove_database(const std::string& folder) {
    for (const char* suffix : {"", "-wal", "-shm", "-journal"}) fs::remove(database_path(folder) + suffix);
}

detail::Database open_database(const std::string& folder) {
    detail::Database database(database_path(folder));
    database.script("PRAGMA synchronous = FULL");
    const auto version = [&] { return database.number("PRAGMA user_version").value_or(0); };
    if (version() == 0) {
        database.script("PRAGMA journal_mode = WAL");
        database.begin();
        if (version() == 0)
            database.script(tables + ("PRAGMA user_version = " + std::to_string(format_version)));
        database.commit();
        sync_folder_of(database_path(folder));
    }
    if (version() != format_version) {
        throw StageError(
            "state",
            "the state in " + folder + " is from a newer weirline; use that, or start over with --fresh",
            Severity::fatal);
    }
    return database;
}

bool holds(detail::Database& database, std::string_view fact) {
    return database.number("SELECT value FROM facts WHERE name = ?", {fact}) == 1;
}

void set_fact(detail::Database& database, std::string_view fact, bool value) {
    database.run("REPLACE INTO facts VALUES (?, ?)", {fact, std::int64_t{value ? 1 : 0}});
}

}  // namespace weirline::state

std::optional<weirline::StateSummary> weirline::summarise_state(const std::string& folder) {
    if (!state::has_database(folder)) return std::nullopt;
    detail::Database database = state::open_database(folder);
    StateSummary summary{.is_in_use = state::is_locked(folder)};
    database.script("BEGIN");
    summary.was_cut_off = state::holds(database, "open") && !summary.is_in_use;
    summary.was_published = state::holds(database, "published");
    summary.failed = database.number("SELECT count(DISTINCT item) FROM failures").value_or(0);
    summary.done = database.number("SELECT count(*) FROM items").value_or(0) - summary.failed;
    for (auto rows = database.query("SELECT stage, count(*) FROM failures GROUP BY stage"); rows.next();)
        summary.failed_records.emplace(rows.bytes(0), rows.number(1));
    return summary;
}
