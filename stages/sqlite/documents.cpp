#include "sqlite/documents.hpp"

#include "sqlite/table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {

using detail::Blob;

Documents::Documents(detail::Database& database, const SqliteOptions& options)
    : database_(database),
      options_(options),
      remove_(fmt::format("DELETE FROM {} WHERE {} = ?", sql_name(options.table),
                          sql_name(*options.replace_by))) {
    database_.script(R"(
        CREATE TABLE IF NOT EXISTS weirline_documents(
            output TEXT COLLATE NOCASE, document, item BLOB, run INTEGER, PRIMARY KEY(output, document, item)) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS weirline_documents_by_item ON weirline_documents(output, item);
        CREATE INDEX IF NOT EXISTS weirline_documents_by_run ON weirline_documents(output, document, run);
        CREATE TEMP TABLE weirline_seen(item BLOB PRIMARY KEY) WITHOUT ROWID)");
}

void Documents::begin_item(const SettledItem& item, std::int64_t run) {
    item_ = item.id.empty() ? "run " + std::to_string(run) : std::string(item.id);
    run_ = run;
    if (item.is_retry) return;
    database_.run(
        "DELETE FROM weirline_documents INDEXED BY weirline_documents_by_item WHERE output = ? AND item = ?",
        {options_.table, Blob{item_}});
}

void Documents::before_row(const std::vector<Cell>& cells) {
    const auto names_document = [this](const Cell& cell) {
        return is_same_column(cell.column, *options_.replace_by);
    };
    const auto cell = std::ranges::find_if(cells, names_document);
    if (cell == cells.end()) return;
    const detail::SqlValue& document = cell->value;
    if (database_.number("SELECT 1 FROM weirline_documents WHERE output = ? AND document = ? AND item = ?",
                         {options_.table, document, Blob{item_}}))
        return;
    if (!database_.number("SELECT 1 FROM weirline_documents WHERE output = ? AND document = ? AND run = ?",
                          {options_.table, document, run_})) {
        database_.run(remove_, {document});
        database_.run("DELETE FROM weirline_documents WHERE output = ? AND document = ?",
                      {options_.table, document});
    }
    database_.run("INSERT INTO weirline_documents VALUES (?, ?, ?, ?)",
                  {options_.table, document, Blob{item_}, run_});
}

void Documents::forget_all() {
    database_.run("DELETE FROM weirline_documents WHERE output = ?", {options_.table});
}

void Documents::saw_item(std::string_view id) {
    database_.run("INSERT OR IGNORE INTO weirline_seen VALUES (?)", {Blob{id}});
}

std::int64_t Documents::prune() {
    database_.run("DELETE FROM weirline_documents WHERE output = ? AND item NOT IN weirline_seen",
                  {options_.table});
    // The + lets a column of the user's own convert the value, as it did when the row was inserted.
    database_.run(fmt::format("DELETE FROM {0} WHERE {1} IS NOT NULL AND {1} NOT IN (SELECT +document FROM "
                              "weirline_documents WHERE output = ?)",
                              sql_name(options_.table), sql_name(*options_.replace_by)),
                  {options_.table});
    return database_.number("SELECT changes()").value_or(0);
}

}  // namespace weirline::stages
