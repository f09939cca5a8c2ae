#include "sqlite/format_1.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sstream>

namespace weirline::stages {
namespace {

enum QueuedKind : std::int64_t { queued_row, queued_item, queued_retry };

struct QueueMark {
    explicit QueueMark(const std::string& text) { std::istringstream(text) >> writer >> queued; }

    std::string writer;
    std::int64_t queued = 0;
};

}  // namespace

bool Format1::has_queued(const std::string& mark) { return QueueMark(mark).queued > 0; }

bool Format1::has_documents() {
    if (!has_documents_) has_documents_ = has_object(database_, "weirline_documents");
    return *has_documents_;
}

bool Format1::apply_queue(const std::string& mark, const std::string& queue_path, Table& table) {
    const auto [writer, queued] = QueueMark(mark);
    const std::int64_t applied =
        database_
            .number("SELECT applied FROM weirline_writers WHERE output = ? AND writer = ?",
                    {options_.table, writer})
            .value_or(0);
    if (applied > queued || (applied > 0 && !table.exists())) return false;
    if (applied == queued) return true;
    Database queue(queue_path);
    if (queue.number("SELECT min(place) FROM queue").value_or(queued + 1) > applied + 1) return false;
    table.prepare();
    std::string item;
    for (auto rows =
             queue.query("SELECT kind, run, bytes FROM queue WHERE place > ? AND place <= ? ORDER BY place",
                         {applied, queued});
         rows.next();) {
        if (rows.number(0) == queued_row) {
            const std::vector<Cell> cells = decode_row(rows.bytes(2));
            if (const Cell* document = document_cell(cells, options_))
                before_row(document->value, item, rows.number(1));
            table.insert(cells);
            continue;
        }
        item = rows.bytes(2).empty() ? "run " + std::to_string(rows.number(1)) : std::string(rows.bytes(2));
        if (rows.number(0) == queued_item)
            database_.run("DELETE FROM weirline_documents WHERE output = ? AND item = ?",
                          {options_.table, Blob{item}});
    }
    database_.run("REPLACE INTO weirline_writers VALUES (?, ?, 1, ?, 0)", {options_.table, writer, queued});
    return true;
}

// A document's first row from an item removed its old rows, unless they were from the same run.
void Format1::before_row(const SqlValue& document, std::string_view item, std::int64_t run) {
    if (!database_.number(
            "SELECT 1 FROM weirline_documents WHERE output = ? AND document = ? AND (item = ? OR run = ?)",
            {options_.table, document, Blob{item}, run})) {
        database_.run(fmt::format("DELETE FROM {} WHERE {} = ?", sql_name(options_.table),
                                  sql_name(*options_.replace_by)),
                      {document});
        forget(document);
    }
    database_.run("INSERT OR IGNORE INTO weirline_documents VALUES (?, ?, ?, ?)",
                  {options_.table, document, Blob{item}, run});
}

void Format1::each_part(const std::function<void(const DocumentPart&)>& visit) {
    if (!has_documents()) return;
    for (auto rows = database_.query("SELECT typeof(document), iif(typeof(document) = 'real', "
                                     "quote(document), document), item, run FROM "
                                     "weirline_documents WHERE output = ?",
                                     {options_.table});
         rows.next();) {
        const std::string_view bytes = rows.bytes(1);
        SqlValue value = bytes;
        if (rows.bytes(0) == "integer") value = rows.number(1);
        if (rows.bytes(0) == "blob") value = Blob{bytes};
        if (rows.bytes(0) == "real") std::from_chars(bytes.begin(), bytes.end(), value.emplace<double>());
        visit({no_owner, rows.bytes(2), document_name(value), rows.number(3)});
    }
}

void Format1::forget(const SqlValue& document) {
    if (has_documents())
        database_.run("DELETE FROM weirline_documents WHERE output = ? AND document = ?",
                      {options_.table, document});
}

void Format1::forget_all() {
    if (has_documents()) database_.run("DELETE FROM weirline_documents WHERE output = ?", {options_.table});
}

}  // namespace weirline::stages
