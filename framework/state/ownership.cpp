#include "ownership.hpp"

#include <algorithm>

namespace weirline::state {

Ownership::Ownership(const Settings& run_settings, Database& state, FailureTable& failure_table,
                     const Listing& run_listing, std::deque<Output>& all_outputs)
    : settings(run_settings),
      database(state),
      failures(failure_table),
      listing(run_listing),
      outputs(all_outputs) {}

// The numbers are read first, because `visit` may come here again. They take 8 bytes for each part of one
// document or item.
void Ownership::each_part(const std::string& where, const Output& output, SqlValue value,
                          const std::function<void(const Part&)>& visit) const {
    std::vector<std::int64_t> numbers;
    for (auto rows = database.query("SELECT number FROM parts WHERE " + where, {output.number(), value});
         rows.next();)
        numbers.push_back(rows.number(0));
    for (const std::int64_t number : numbers) {
        Part part;
        {
            auto row = database.query(
                "SELECT document, item, kind, coalesce(owner, number) FROM parts WHERE number = ?", {number});
            if (!row.next()) continue;
            part = {number, std::string(row.bytes(0)), row.number(1), static_cast<Part::Kind>(row.number(2)),
                    row.number(3)};
        }
        visit(part);
    }
}

void Ownership::mark_dirty(const Output& output, std::string_view document, Position item) const {
    if (settings.acknowledges) return;
    database.run(listing.is_present(item) ? "REPLACE INTO dirty VALUES (?, ?, ?)"
                                          : "INSERT OR IGNORE INTO dirty VALUES (?, ?, ?)",
                 {output.number(), Blob{document}, item});
}

void Ownership::remove_part(Output& output, const Part& part) const {
    database.run("DELETE FROM parts WHERE number = ?", {part.number});
    if (part.kind == Part::Kind::owned) output.remove(part.owner, part.document);
    if (part.kind == Part::Kind::owned && !output.shares_documents())
        database.run("UPDATE parts SET mark = 1 WHERE output = ? AND document = ? AND kind = 2",
                     {output.number(), Blob{part.document}});
    if (part.kind != Part::Kind::unowned) return;
    if (database.number("SELECT 1 FROM parts WHERE output = ? AND document = ? AND kind = 1",
                        {output.number(), Blob{part.document}}))
        return mark_dirty(output, part.document, part.item);
    output.remove(no_owner, part.document);
}

void Ownership::remove_records(Output& output, ItemRow& row) const {
    if ((row.holds & output.bit()) == 0) return;
    row.holds &= ~output.bit();
    if (!output.has_documents()) return output.remove(row.position);
    each_part("output = ?1 AND item = ?2 AND kind != 2", output, row.position, [&](const Part& part) {
        remove_part(output, part);
        if (output.shares_documents() && listing.is_present(row.position) &&
            database.number("SELECT 1 FROM parts WHERE output = ? AND document = ?",
                            {output.number(), Blob{part.document}}))
            mark_dirty(output, part.document, row.position);
    });
}

void Ownership::drop_pending(const Output& output, Position item) const {
    database.run("DELETE FROM pending WHERE item = ? AND output = ?", {item, output.number()});
    if (database.changes() > 0)
        database.run("DELETE FROM held WHERE item = ? AND output = ?", {item, output.number()});
}

void Ownership::evict(Output& output, const Part& part) {
    remove_part(output, part);
    std::optional<ItemRow> row = find_item(database, part.item);
    if (!row) return;
    if (!database.number("SELECT 1 FROM parts WHERE item = ? AND output = ? AND kind != 2",
                         {part.item, output.number()}))
        row->holds &= ~output.bit();
    row->records.reset();
    const bool is_present = listing.is_present(part.item);
    // A message never leaves the input, but one that a later one has beaten is done with.
    if (is_present && !(settings.acknowledges && output.shares_documents())) return save_item(database, *row);
    if (part.kind != Part::Kind::failed) count(part.item, &ItemChanges::removed);
    drop_pending(output, part.item);
    if (!is_present) return retire(*row);
    failures.remove_of(part.item);
    save_item(database, *row);
}

void Ownership::retire(ItemRow row) const {
    failures.remove_of(row.position);
    database.run("DELETE FROM parts WHERE item = ? AND kind = 2", {row.position});
    const auto has_it = [&](const Output& output) {
        return !output.is_log() && (row.holds & output.bit()) != 0;
    };
    if (std::ranges::none_of(outputs, has_it)) return forget(row);
    // Without its failures, an item that waits for them to be mended would replace its records with none.
    for (const Output& output : outputs) drop_pending(output, row.position);
    row.run_again();
    save_item(database, row);
}

void Ownership::forget(ItemRow& row) const {
    for (Output& output : outputs) remove_records(output, row);
    for (const char* sql : {"DELETE FROM items WHERE position = ?", "DELETE FROM parts WHERE item = ?",
                            "DELETE FROM pending WHERE item = ?", "DELETE FROM held WHERE item = ?",
                            "DELETE FROM members WHERE item = ?", "DELETE FROM outranked WHERE item = ?"})
        database.run(sql, {row.position});
}

void Ownership::count(Position item, std::uint64_t ItemChanges::*what) {
    if (counted_.insert(item)) ++(changes_.*what);
}

}  // namespace weirline::state
