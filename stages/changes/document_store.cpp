#include "changes/document_store.hpp"

namespace weirline::stages {
namespace {

constexpr std::int64_t document_store_format = 1;

}  // namespace

DocumentStore::DocumentStore(const std::string& path, std::string writer)
    : database_(path), writer_(std::move(writer)) {
    if (database_.number("PRAGMA user_version") > document_store_format)
        throw StageError("state", path + " was written by a newer weirline");
    database_.script(R"(
        PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA user_version = 1;
        CREATE TABLE IF NOT EXISTS writer(name TEXT PRIMARY KEY, batch INTEGER);
        CREATE TABLE IF NOT EXISTS records(number INTEGER PRIMARY KEY, document BLOB, owner INTEGER, json TEXT);
        CREATE INDEX IF NOT EXISTS records_by_document ON records(document, owner);
        CREATE TABLE IF NOT EXISTS unsent(number INTEGER PRIMARY KEY, document BLOB UNIQUE))");
}

std::uint64_t DocumentStore::last_batch() {
    return static_cast<std::uint64_t>(
        database_.number("SELECT batch FROM writer WHERE name = ?", {writer_}).value_or(0));
}

void DocumentStore::take(const Batch& batch) try {
    if (last_batch() >= batch.number) return;
    database_.begin();
    if (last_batch() == 0)
        database_.script(
            "INSERT OR IGNORE INTO unsent(document) SELECT DISTINCT document FROM records; DELETE FROM "
            "records; DELETE FROM writer");
    batch.each_change([this](const Change& change) { take(change); });
    database_.run("REPLACE INTO writer VALUES (?, ?)", {writer_, static_cast<std::int64_t>(batch.number)});
    database_.commit();
} catch (...) {
    database_.roll_back();
    throw;
}

// An entry is its document's name, a line break, and the record's JSON, which has none.
void DocumentStore::take(const Change& change) {
    std::string_view document = change.part.document;
    if (change.kind == Change::Kind::add) {
        document = change.entry.substr(0, change.entry.rfind('\n'));
        database_.run("INSERT INTO records VALUES (NULL, ?, ?, ?)",
                      {Blob{document}, change.part.owner, change.entry.substr(document.size() + 1)});
    } else if (change.kind == Change::Kind::remove && change.part.owner != no_owner) {
        database_.run("DELETE FROM records WHERE document = ? AND owner = ?",
                      {Blob{document}, change.part.owner});
        if (database_.changes() == 0) return;
    } else {
        return;
    }
    database_.run("INSERT OR IGNORE INTO unsent(document) VALUES (?)", {Blob{document}});
}

std::optional<DocumentStore::Unsent> DocumentStore::unsent_after(std::int64_t number) {
    auto row = database_.query("SELECT number, document FROM unsent WHERE number > ? ORDER BY number LIMIT 1",
                               {number});
    return row.next() ? std::optional(Unsent{row.number(0), std::string(row.bytes(1))}) : std::nullopt;
}

void DocumentStore::each_record(const std::string& document,
                                const std::function<void(std::string_view)>& visit) {
    for (auto rows = database_.query("SELECT json FROM records WHERE document = ? ORDER BY owner, number",
                                     {Blob{document}});
         rows.next();)
        visit(rows.bytes(0));
}

void DocumentStore::mark_sent(std::int64_t up_to) {
    database_.run("DELETE FROM unsent WHERE number <= ?", {up_to});
}

}  // namespace weirline::stages
