#include "deferred_records.hpp"

#include "failed_record.hpp"

#include <cstring>

namespace weirline::state {

Database& DeferredRecords::database() {
    if (database_) return *database_;
    database_.emplace("").script(R"(
        PRAGMA journal_mode = OFF;
        CREATE TABLE records(number INTEGER PRIMARY KEY, item INTEGER, reason INTEGER, version INTEGER,
                             identity BLOB, line TEXT, body BLOB);
        CREATE INDEX records_by_item ON records(item);
        CREATE TABLE contents(item INTEGER, epoch INTEGER, content INTEGER,
                              PRIMARY KEY(item, epoch, content)) WITHOUT ROWID;
        BEGIN)");
    return *database_;
}

void DeferredRecords::add(Position position, Reason reason, const Identity& identity, const std::string& gate,
                          const Record& given) {
    Record record = given;
    if (const auto body = record.body; body && body->spool)
        record.body = std::make_shared<const Body>(Body{body->read_all(), body->type, body->name});
    const bool has_bytes = record.body && !record.body->unread;
    database().run("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                   {position, static_cast<std::int64_t>(reason), identity.version,
                    Blob{{reinterpret_cast<const char*>(&identity), sizeof identity}},
                    to_line({.at = {.stage = gate}, .record = record}, has_bytes ? "stored" : ""),
                    Blob{has_bytes ? std::string_view(record.body->loaded) : ""}});
}

std::optional<std::int64_t> DeferredRecords::outranked_version(Position position) {
    if (!database_) return std::nullopt;
    return database_->number("SELECT version FROM records WHERE item = ? AND reason = 0", {position});
}

void DeferredRecords::drop(Position position) {
    if (database_) database_->run("DELETE FROM records WHERE item = ?", {position});
}

void DeferredRecords::keep_last_members(Position position, std::int64_t epoch, std::int64_t done) {
    const auto contents =
        database().number("SELECT count(*) FROM contents WHERE item = ? AND epoch = ?", {position, epoch});
    database().run(
        "DELETE FROM records WHERE number IN (SELECT number FROM records WHERE item = ? AND reason = 1 ORDER "
        "BY "
        "number DESC LIMIT -1 OFFSET ?)",
        {position, std::max<std::int64_t>(*contents - done, 0)});
}

std::optional<DeferredRecords::Deferred> DeferredRecords::next(std::int64_t after) {
    if (!database_) return std::nullopt;
    auto rows = database_->query("SELECT * FROM records WHERE number > ? ORDER BY number LIMIT 1", {after});
    if (!rows.next()) return std::nullopt;
    std::string body_path;
    FailedRecord stored = from_line(rows.bytes(5), parser_, body_path);
    if (auto& body = stored.record.body; !body_path.empty())
        body = std::make_shared<const Body>(Body{std::string(rows.bytes(6)), body->type, body->name});
    Identity identity;
    std::memcpy(&identity, rows.bytes(4).data(), sizeof identity);
    return Deferred{rows.number(0), rows.number(1),  static_cast<Reason>(rows.number(2)),
                    identity,       stored.at.stage, std::move(stored.record)};
}

bool DeferredRecords::add_content(Position position, std::int64_t epoch, std::int64_t content) {
    database().run("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", {position, epoch, content});
    return database_->changes() > 0;
}

}  // namespace weirline::state
