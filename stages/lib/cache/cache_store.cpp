#include "lib/cache/cache_store.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

namespace weirline::stages {
namespace {

constexpr std::int64_t application_id = 0x77'6C'65'63;  // "wlec"
constexpr std::int64_t format_version = 1;

// The bytes have a table of their own, so that noting a use does not write them again. Its names are from the
// time when it held only vectors, and are part of the format.
constexpr auto schema = R"(
    CREATE TABLE entries (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, used INTEGER NOT NULL);
    CREATE INDEX entries_by_use ON entries (used);
    CREATE TABLE vectors (id INTEGER PRIMARY KEY, numbers BLOB NOT NULL);
    PRAGMA application_id = {};
    PRAGMA user_version = {};)";

const std::string& with_its_folder(const std::string& path) {
    std::error_code reported_on_opening;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_on_opening);
    return path;
}

}  // namespace

CacheStore::CacheStore(CacheOptions options)
    : options_(std::move(options)), database_(with_its_folder(options_.path)) {
    // It lets the file shrink, and cannot be set once a transaction has begun.
    if (is_new()) database_.script("PRAGMA auto_vacuum = FULL");
    database_.begin();
    if (is_new()) database_.script(fmt::format(schema, application_id, format_version));
    make_room();
    database_.commit();
    use_write_ahead_log();
}

bool CacheStore::is_new() {
    SqlRows file = database_.query(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version");
    file.next();
    if (file.number(0) == 0 && file.number(2) == 0) return true;
    if (file.number(0) != application_id) {
        throw StageError(
            "cache",
            options_.path + R"( is not a cache of embeddings or answers; give "cache" a file of its own)");
    }
    if (file.number(1) != format_version) {
        throw StageError("cache", fmt::format("{} is a cache of format {}, and this version reads format {}; "
                                              "remove it, or name another file",
                                              options_.path, file.number(1), format_version));
    }
    return false;
}

// SQLite does not wait for this lock, which two runs that start together both want.
void CacheStore::use_write_ahead_log() {
    constexpr int most_tries = 200;
    for (int tries = 1;; ++tries) {
        try {
            return database_.script(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = "
                "4194304");
        } catch (const StageError&) {
            if (tries == most_tries) throw;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}

std::int64_t CacheStore::next_use() {
    return database_.number("SELECT max(used) FROM entries").value_or(0) + 1;
}

void CacheStore::find(std::span<CacheEntry> wanted) {
    database_.begin();
    const std::int64_t now = next_use();
    for (auto& [key, bytes] : wanted) {
        const auto id = database_.number("SELECT id FROM entries WHERE key = ?", {Blob{bytes_of(key)}});
        if (!id) continue;
        bytes = database_.bytes("SELECT numbers FROM vectors WHERE id = ?", {*id}).value_or("");
        database_.run("UPDATE entries SET used = ? WHERE id = ?", {now, *id});
    }
    database_.commit();
}

void CacheStore::keep(std::span<const CacheEntry> entries) {
    database_.begin();
    const std::int64_t now = next_use();
    for (const auto& [key, bytes] : entries) {
        const auto id = database_.number(
            "INSERT INTO entries (key, used) VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET used = ?2 "
            "RETURNING id",
            {Blob{bytes_of(key)}, now});
        database_.run("INSERT OR REPLACE INTO vectors VALUES (?, ?)", {*id, Blob{bytes}});
    }
    make_room();
    database_.commit();
}

// It counts pages, so the bound is that of the file and not just of what is in it.
void CacheStore::make_room() {
    const auto pragma = [this](std::string_view sql) {
        return static_cast<std::size_t>(database_.number(sql).value_or(0));
    };
    const std::size_t most_pages = options_.max_size.count / pragma("PRAGMA page_size");
    while (pragma("PRAGMA page_count") - pragma("PRAGMA freelist_count") > most_pages) {
        const auto oldest = database_.number("SELECT id FROM entries ORDER BY used LIMIT 1");
        if (!oldest) return;
        database_.run("DELETE FROM entries WHERE id = ?", {*oldest});
        database_.run("DELETE FROM vectors WHERE id = ?", {*oldest});
    }
}

}  // namespace weirline::stages
