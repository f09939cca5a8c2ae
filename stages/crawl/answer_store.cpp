#include "crawl/answer_store.hpp"

#include "lib/common/timestamp.hpp"

namespace weirline::stages {
namespace {

constexpr std::int64_t store_format = 1;

enum AnswerFlag : std::int64_t { has_noindex = 1, has_nofollow = 2, was_public = 4 };

constexpr const char* answer_tables = R"(
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -2000; PRAGMA user_version = 1;
    CREATE TABLE IF NOT EXISTS last_crawl(one INTEGER PRIMARY KEY, number INTEGER, has_ended INTEGER, time INTEGER);
    CREATE TABLE IF NOT EXISTS answers(role INTEGER, url TEXT, crawl INTEGER, depth INTEGER, kind INTEGER, flags INTEGER,
        etag BLOB, last_modified BLOB, digest TEXT, target TEXT, content BLOB, UNIQUE(role, url)))";

std::int64_t milliseconds_since_1970() { return static_cast<std::int64_t>(unix_time_now() * 1000); }

Link stored_link(const SqlRows& row) {
    return {.role = static_cast<UrlRole>(row.number(0)),
            .url = std::string(row.bytes(1)),
            .depth = std::max<std::int64_t>(row.number(2), 1),
            .is_from_public_address = (row.number(3) & was_public) != 0};
}

}  // namespace

AnswerStore::AnswerStore(const std::string& path, Duration resume_within)
    : database_(path), outlasts_run_(!path.empty()) {
    if (database_.number("PRAGMA user_version") > store_format)
        throw StageError("state", path + " was written by a newer weirline", Severity::fatal);
    database_.script(answer_tables);
    if (auto last = database_.query("SELECT number, has_ended, time FROM last_crawl"); last.next()) {
        const std::chrono::milliseconds rest(std::abs(milliseconds_since_1970() - last.number(2)));
        crawl_ = last.number(0) + (last.number(1) == 0 && rest < resume_within ? 0 : 1);
    }
}

void AnswerStore::begin() {
    if (!std::exchange(has_changes_, true)) database_.begin();
}

std::optional<Answer> AnswerStore::find(const Link& link) {
    auto row = database_.query(
        "SELECT kind, etag, last_modified, digest, target, flags, crawl FROM answers WHERE role = ? AND url "
        "= ?",
        {static_cast<std::int64_t>(link.role), link.url});
    if (!row.next()) return std::nullopt;
    const std::int64_t flags = row.number(5);
    return Answer{.kind = static_cast<Answer::Kind>(row.number(0)),
                  .etag = std::string(row.bytes(1)),
                  .last_modified = std::string(row.bytes(2)),
                  .digest = std::string(row.bytes(3)),
                  .target = std::string(row.bytes(4)),
                  .tags = {(flags & has_noindex) != 0, (flags & has_nofollow) != 0},
                  .is_from_public_address = (flags & was_public) != 0,
                  .crawl = row.number(6)};
}

std::string AnswerStore::content(const Link& link) {
    return database_
        .bytes("SELECT content FROM answers WHERE role = ? AND url = ?",
               {static_cast<std::int64_t>(link.role), link.url})
        .value_or("");
}

void AnswerStore::put(const Link& link, const Answer& answer) {
    const std::int64_t flags = (answer.tags.noindex ? has_noindex : 0L) |
                               (answer.tags.nofollow ? has_nofollow : 0L) |
                               (answer.is_from_public_address ? was_public : 0L);
    begin();
    database_.run("REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  {static_cast<std::int64_t>(link.role), link.url, crawl_, link.depth,
                   static_cast<std::int64_t>(answer.kind), flags, Blob{answer.etag},
                   Blob{answer.last_modified}, answer.digest, answer.target, Blob{answer.content}});
}

void AnswerStore::confirm(const Link& link) {
    begin();
    database_.run("UPDATE answers SET crawl = ?, depth = ? WHERE role = ? AND url = ?",
                  {crawl_, link.depth, static_cast<std::int64_t>(link.role), link.url});
}

void AnswerStore::each_page(const std::function<void(const Link&)>& visit) {
    for (auto rows = database_.query("SELECT role, url, depth, flags FROM answers WHERE role = ?",
                                     {static_cast<std::int64_t>(UrlRole::page)});
         rows.next();)
        visit(stored_link(rows));
}

void AnswerStore::forget_earlier(const std::function<bool(const Link&)>& is_wanted) {
    begin();
    for (auto rows =
             database_.query("SELECT role, url, depth, flags, rowid FROM answers WHERE crawl != ?", {crawl_});
         rows.next();) {
        if (!is_wanted(stored_link(rows)))
            database_.run("DELETE FROM answers WHERE rowid = ?", {rows.number(4)});
    }
}

void AnswerStore::commit(bool has_ended) {
    begin();
    database_.run("REPLACE INTO last_crawl VALUES (1, ?, ?, ?)",
                  {crawl_, std::int64_t{has_ended ? 1 : 0}, milliseconds_since_1970()});
    database_.commit();
    has_changes_ = false;
}

}  // namespace weirline::stages
