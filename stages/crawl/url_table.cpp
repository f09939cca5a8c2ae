#include "crawl/url_table.hpp"

namespace weirline::stages {
namespace {

enum LinkFlag : std::int64_t { is_public = 1, is_guess = 2, ignores_canonical = 4 };

std::int64_t role_number(const Link& link) { return static_cast<std::int64_t>(link.role); }

UrlTable::Row url_row(const SqlRows& row) {
    const std::int64_t flags = row.number(5);
    return {{.role = static_cast<UrlRole>(row.number(0)),
             .url = std::string(row.bytes(1)),
             .depth = row.number(2),
             .referrer = std::string(row.bytes(3)),
             .hops = row.number(4),
             .is_from_public_address = (flags & is_public) != 0,
             .is_guess = (flags & is_guess) != 0,
             .ignores_canonical = (flags & ignores_canonical) != 0},
            static_cast<UrlStatus>(row.number(6)),
            std::string(row.bytes(7))};
}

}  // namespace

UrlTable::UrlTable() {
    database_.script(R"(
        PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000;
        CREATE TABLE urls(role INTEGER, url TEXT, depth INTEGER, referrer TEXT, hops INTEGER, flags INTEGER, status INTEGER, target TEXT,
            PRIMARY KEY(role, url)) WITHOUT ROWID;
        CREATE TABLE queue(host INTEGER, depth INTEGER, url TEXT, role INTEGER, PRIMARY KEY(host, depth, url, role)) WITHOUT ROWID;
        BEGIN)");
}

std::optional<UrlTable::Row> UrlTable::find(UrlRole role, const std::string& url) {
    auto row = database_.query("SELECT * FROM urls WHERE role = ? AND url = ?",
                               {static_cast<std::int64_t>(role), url});
    return row.next() ? std::optional(url_row(row)) : std::nullopt;
}

void UrlTable::put(const Row& row) {
    const Link& link = row.link;
    const std::int64_t flags = (link.is_from_public_address ? is_public : 0L) |
                               (link.is_guess ? is_guess : 0L) |
                               (link.ignores_canonical ? ignores_canonical : 0L);
    database_.run("REPLACE INTO urls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                  {role_number(link), link.url, link.depth, link.referrer, link.hops, flags,
                   static_cast<std::int64_t>(row.status), row.target});
}

void UrlTable::set_status(const Link& link, UrlStatus status, const std::string& target) {
    database_.run("UPDATE urls SET status = ?, target = ? WHERE role = ? AND url = ?",
                  {static_cast<std::int64_t>(status), target, role_number(link), link.url});
}

// Each row is looked for anew, since a statement may see a row again that was changed under it.
void UrlTable::each_with(UrlStatus status, const std::function<void(const Row&)>& visit) {
    for (Row last{};;) {
        {
            auto row = database_.query(
                "SELECT * FROM urls WHERE (role, url) > (?, ?) AND status = ? ORDER BY role, url",
                {role_number(last.link), last.link.url, static_cast<std::int64_t>(status)});
            if (!row.next()) return;
            last = url_row(row);
        }
        visit(last);
    }
}

void UrlTable::count_by_status(const std::function<void(UrlStatus, std::uint64_t)>& visit) {
    std::map<UrlStatus, std::uint64_t> counts;
    for (auto rows = database_.query("SELECT status FROM urls"); rows.next();)
        ++counts[static_cast<UrlStatus>(rows.number(0))];
    for (const auto& [status, count] : counts) visit(status, count);
}

std::vector<UrlTable::Row> UrlTable::first_with(UrlStatus status, std::size_t count) {
    std::vector<Row> found;
    for (auto rows = database_.query("SELECT * FROM urls WHERE status = ? ORDER BY depth, url LIMIT ?",
                                     {static_cast<std::int64_t>(status), static_cast<std::int64_t>(count)});
         rows.next();)
        found.push_back(url_row(rows));
    return found;
}

void UrlTable::enqueue(std::int64_t host, const Link& link) {
    database_.run("REPLACE INTO queue VALUES (?, ?, ?, ?)", {host, link.depth, link.url, role_number(link)});
}

void UrlTable::dequeue(std::int64_t host, const Link& link) {
    database_.run("DELETE FROM queue WHERE host = ? AND depth = ? AND url = ? AND role = ?",
                  {host, link.depth, link.url, role_number(link)});
}

std::optional<Link> UrlTable::front(std::int64_t host) {
    auto row = database_.query(
        "SELECT role, url, depth FROM queue WHERE host = ? ORDER BY depth, url LIMIT 1", {host});
    if (!row.next()) return std::nullopt;
    return Link{static_cast<UrlRole>(row.number(0)), std::string(row.bytes(1)), row.number(2)};
}

}  // namespace weirline::stages
