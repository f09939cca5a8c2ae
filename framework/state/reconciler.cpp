#include "reconciler.hpp"

#include "change_buffer.hpp"

#include <algorithm>

namespace weirline::state {

void Reconciler::settle(KeptItem& item, bool is_in_turn) {
    const Position position = item.row.position;
    if (std::exchange(item.is_stored, true)) {
        if (is_in_turn) release_all(position);
        return;
    }
    // An item can fail without a line of its own, in a batch whose line goes to another.
    const bool keeps_failures = all_.settings.is_partial && (item.has_failure_rows || position == 0);
    if (!item.complete || (item.failed && !keeps_failures)) {
        // A new item's failures are listed until the next run. A retried record keeps its earlier line.
        if (item.retried_failure && all_.settings.is_partial) all_.failures.remove_held_by(item.holder);
        return;
    }
    if (item.retried_failure) all_.failures.remove(*item.retried_failure);
    if ((item.gave_to != 0 || !item.failed) && !std::exchange(has_output_, true))
        set_holds(all_.database, fact::has_output, true);
    if (position == 0) return all_.failures.attach(item.holder, 0);

    const std::optional<ItemRow> old = item.is_new ? std::nullopt : find_item(all_.database, position);
    if (old ? old->epoch > item.row.epoch : item.retried_failure && !item.is_new)
        return discard_superseded(item);
    record(item, old, is_in_turn);
}

void Reconciler::record(const KeptItem& item, const std::optional<ItemRow>& old, bool is_in_turn) {
    const Position position = item.row.position;
    const bool replaces = !old || old->epoch < item.row.epoch;
    const auto records = static_cast<std::int64_t>(item.records_digest.load());
    const bool had_pending = old && has_pending(position);
    const bool is_same = replaces && old && item.digests_records && old->records == records &&
                         !item.has_failure_rows && !had_pending;

    ItemRow row = updated_row(item, old, replaces);
    for (Output& output : all_.outputs) {
        if (is_same && !output.is_log()) {
            if (output.shares_documents()) documents_.note_unchanged(output, position);
            continue;
        }
        const Delivery delivery = delivery_of(item, output, replaces && !item.retried_failure);
        const bool joins_pending = had_pending && !replaces;
        if (is_in_turn && !joins_pending &&
            !must_wait(output, row, delivery, item.has_failure_rows || !replaces)) {
            deliver(output, row, delivery);
            continue;
        }
        hold(output, position, delivery);
        if (is_in_turn && joins_pending) release(output, row);
    }
    save_item(all_.database, row);
}

ItemRow Reconciler::updated_row(const KeptItem& item, const std::optional<ItemRow>& old, bool replaces) {
    const Position position = item.row.position;
    ItemRow row = replaces ? start_anew(item, old) : *old;
    if (!replaces && !item.retried_failure) {
        all_.database.run("INSERT OR IGNORE INTO members VALUES (?, ?)", {position, item.row.content});
        row.flags |= ItemRow::group;
        row.rank = std::max(row.rank, item.row.rank);
    }
    row.records = item.digests_records && (replaces || row.records)
                      ? std::optional(static_cast<std::int64_t>(
                            item.records_digest + static_cast<std::uint64_t>(row.records.value_or(0))))
                      : std::nullopt;
    if (item.gave_to != 0) row.flags &= ~ItemRow::gone;
    if (item.has_failure_rows) {
        all_.failures.attach(item.holder, position);
        if (item.gave_to != 0) all_.failures.deny_gone(position);
    }
    note_failed_documents(item, position);
    return row;
}

Reconciler::Delivery Reconciler::delivery_of(const KeptItem& item, const Output& output, bool replaces) {
    return {replaces, (item.gave_to & output.bit()) != 0, [&item, &output](const EntryVisitor& visit) {
                item.entries.each([&](std::size_t sink, std::string_view bytes) {
                    if (sink != static_cast<std::size_t>(output.number())) return;
                    const auto [document, entry] = document_and_entry_in(bytes);
                    visit(document, entry);
                });
            }};
}

// A later version has settled first. Only a log takes this one.
void Reconciler::discard_superseded(KeptItem& item) {
    all_.failures.remove_held_by(item.holder);
    for (Output& output : all_.outputs) {
        if (!output.is_log()) continue;
        if (output.durable_sink() != nullptr)
            output.add({Change::Kind::begin, {.item = bytes_of(item.row.id)}});
        delivery_of(item, output, false).each_entry([&](std::string_view, std::string_view entry) {
            output.add({.part = {retired_owner}, .entry = entry});
        });
    }
}

ItemRow Reconciler::start_anew(const KeptItem& item, const std::optional<ItemRow>& old) {
    ItemRow row = item.row;
    if (!old) return row;
    row.holds = old->holds;
    row.flags = old->flags & (ItemRow::unowned | ItemRow::group | (item.failed ? ItemRow::gone : 0U));
    for (const char* sql : {"DELETE FROM failures WHERE item = ?", "DELETE FROM members WHERE item = ?",
                            "DELETE FROM pending WHERE item = ?", "DELETE FROM held WHERE item = ?",
                            "DELETE FROM parts WHERE item = ? AND kind = 2"})
        all_.database.run(sql, {row.position});
    return row;
}

void Reconciler::note_failed_documents(const KeptItem& item, Position position) {
    if (item.failed_documents.bytes() == 0) return;
    item.failed_documents.each([&](std::size_t sink, std::string_view document) {
        const auto output = std::ranges::find(all_.outputs, static_cast<std::int64_t>(sink), &Output::number);
        documents_.note_failure(*output, position, document);
    });
}

bool Reconciler::has_pending(Position position) {
    return all_.database.number("SELECT 1 FROM pending WHERE item = ?", {position}).has_value();
}

void Reconciler::hold(const Output& output, Position position, const Delivery& delivery) {
    all_.database.run("INSERT OR IGNORE INTO pending VALUES (?, ?, ?)",
                      {position, output.number(), std::int64_t{delivery.replaces ? 1 : 0}});
    delivery.each_entry([&](std::string_view document, std::string_view entry) {
        all_.database.run("INSERT INTO held VALUES (NULL, ?, ?, ?, ?)",
                          {position, output.number(), Blob{document}, Blob{entry}});
    });
}

void Reconciler::release(Output& output, ItemRow& row) {
    Database& database = all_.database;
    const Position position = row.position;
    const std::int64_t number = output.number();
    const auto replaces =
        database.number("SELECT replaces FROM pending WHERE item = ? AND output = ?", {position, number});
    if (!replaces) return;
    const Delivery delivery{
        *replaces != 0,
        database.number("SELECT 1 FROM held WHERE item = ? AND output = ?", {position, number}).has_value(),
        [&](const EntryVisitor& visit) {
            for (auto rows = database.query(
                     "SELECT document, entry FROM held WHERE item = ? AND output = ? ORDER BY number",
                     {position, number});
                 rows.next();)
                visit(rows.bytes(0), rows.bytes(1));
        }};
    if (is_outdated(output, row, delivery)) {
        row.run_again();
        all_.failures.remove_of(position);
    } else if (must_wait(output, row, delivery, true)) {
        return;
    } else {
        deliver(output, row, delivery);
    }
    all_.drop_pending(output, position);
}

void Reconciler::release_all(Position position) {
    std::optional<ItemRow> row = has_pending(position) ? find_item(all_.database, position) : std::nullopt;
    if (!row) return;
    for (Output& output : all_.outputs) release(output, *row);
    save_item(all_.database, *row);
}

// An item that left the input while it waited must not go in beside the document's other version.
bool Reconciler::is_outdated(const Output& output, const ItemRow& row, const Delivery& delivery) {
    if (!is_ending_ || !output.has_documents() || output.is_log() || (row.holds & output.bit()) != 0 ||
        !all_.listing.is_complete() || all_.listing.is_present(row.position) ||
        !(delivery.replaces || output.has_unique_keys()))
        return false;
    bool clashes = false;
    delivery.each_entry([&](std::string_view document, std::string_view) {
        clashes = clashes ||
                  all_.database.number("SELECT 1 FROM parts WHERE output = ? AND document = ? AND kind < 2",
                                       {output.number(), Blob{document}});
    });
    return clashes;
}

bool Reconciler::must_wait(const Output& output, const ItemRow& row, const Delivery& delivery,
                           bool may_have_failures) {
    const Settings& settings = all_.settings;
    const auto failures = may_have_failures ? all_.failures.standing(row.position) : FailureTable::Standing();
    const bool has_old = delivery.replaces && (row.holds & output.bit()) != 0;
    if (has_old && failures.any && !delivery.has_entries) return true;
    // Without a state, no later run could give the entries out.
    if (output.is_log() || (is_ending_ && settings.is_temporary())) return false;
    if (has_old && failures.may_pass) return true;
    bool waits = has_old && row.has(ItemRow::group) && settings.lists_input() && !is_ending_;
    if (!output.shares_documents() || settings.acknowledges) return waits;

    // The document is swapped at once, when it is known which of its items have left.
    const bool can_stand_beside = is_ending_ && !output.has_unique_keys() && !failures.may_pass;
    std::optional<std::string> last;
    delivery.each_entry([&](std::string_view document, std::string_view) {
        if (last == document || !documents_.has_absent_part(output, last.emplace(document), row.position))
            return;
        all_.mark_dirty(output, document, row.position);
        if (failures.may_pass) documents_.note_failure(output, row.position, document);
        waits = waits || !can_stand_beside;
    });
    return waits;
}

void Reconciler::deliver(Output& output, ItemRow& row, const Delivery& delivery) {
    if (output.durable_sink() != nullptr) {
        const bool has_id = delivery.replaces || !all_.settings.is_temporary();
        output.add({.kind = Change::Kind::begin,
                    .part = {.item = has_id ? bytes_of(row.id) : ""},
                    .is_retry = !delivery.replaces});
    }
    const bool removes = delivery.replaces && (row.holds & output.bit()) != 0;
    if (removes || delivery.has_entries)
        all_.count(row.position, row.holds != 0 || row.has(ItemRow::unowned) ? &ItemChanges::replaced
                                                                             : &ItemChanges::added);
    if (removes) all_.remove_records(output, row);
    if (!delivery.has_entries) return;

    std::optional<std::string> last;
    std::optional<Owner> owner = row.position;
    delivery.each_entry([&](std::string_view document, std::string_view entry) {
        if (output.has_documents() && last != document)
            owner = documents_.part_for(output, row, last.emplace(document));
        if (!owner) return;
        output.add({.part = {*owner}, .entry = entry});
        row.holds |= output.bit();
    });
}

void Reconciler::finish() {
    is_ending_ = true;
    const auto evict_absent = [this] {
        for (Output& output : all_.outputs) {
            // A store with unique keys cannot take both versions, and without a state none can wait.
            if (output.has_documents() &&
                (all_.listing.is_complete() || (all_.settings.is_temporary() && output.has_unique_keys())))
                documents_.evict_absent(output);
        }
    };
    const auto release_pending = [this] {
        // In the order of the input. The rows are sorted before the first is given, so the tables may change.
        for (auto rows = all_.database.query(
                 "SELECT position FROM items WHERE position IN (SELECT item FROM pending) ORDER BY epoch");
             rows.next();)
            release_all(rows.number(0));
    };
    evict_absent();
    release_pending();
    // Releasing shows which documents are to be swapped, and evicting lets in what a unique key kept waiting.
    evict_absent();
    if (std::ranges::any_of(all_.outputs, &Output::has_unique_keys)) release_pending();
}

}  // namespace weirline::state
