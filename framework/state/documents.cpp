#include "documents.hpp"

namespace weirline::state {
namespace {

constexpr std::size_t large_document = 16;
constexpr std::size_t most_large_documents = 4096;
const std::string of_document = "output = ?1 AND document = ?2";

}  // namespace

std::optional<Owner> Documents::part_for(Output& output, const ItemRow& row, std::string_view document) {
    const Blob name{document};
    if (const auto own = database_.number("SELECT coalesce(owner, number) FROM parts WHERE output = ? AND "
                                          "document = ? AND kind = 0 AND item = ?",
                                          {output.number(), name, row.position}))
        return own;
    const auto first_kind = [&] {
        return database_.number(
            "SELECT kind FROM parts WHERE output = ? AND document = ? ORDER BY kind LIMIT 1",
            {output.number(), name});
    };
    std::optional<std::int64_t> kind = first_kind();
    if (kind && !output.shares_documents()) {
        all_.each_part(of_document + " AND kind != 2", output, name, [&](const Part& part) {
            all_.evict(output, part);
            if (all_.listing.is_present(part.item)) note_failure(output, part.item, document);
        });
    } else if (output.shares_documents() && all_.settings.acknowledges) {
        if (!wins_document(output, row, document)) return std::nullopt;
        kind = first_kind();
    } else if (kind) {
        all_.mark_dirty(output, document, row.position);
    }
    // Whatever else the output has under this name is an older version.
    if (output.shares_documents() && (!kind || static_cast<Part::Kind>(*kind) == Part::Kind::failed))
        output.remove(no_owner, document);
    database_.run("INSERT INTO parts VALUES (NULL, ?, ?, ?, 0, ?, ?, NULL)",
                  {output.number(), name, row.position, row.mark, row.rank});
    const Owner owner = database_.last_row_number();
    output.add({Change::Kind::begin, {owner, bytes_of(row.id), document, run_, row.mark, row.rank}});
    return owner;
}

// Messages with one mark add up. Once a mark has lost, its stragglers cannot take the document back.
bool Documents::wins_document(Output& output, const ItemRow& row, std::string_view document) {
    const Blob name{document};
    const std::int64_t number = output.number();
    const auto note_beaten = [&](std::int64_t mark) {
        if (mark != 0) database_.run("INSERT OR IGNORE INTO beaten VALUES (?, ?, ?)", {number, name, mark});
    };
    const auto mark = database_.number(
        "SELECT mark FROM parts WHERE output = ? AND document = ? AND kind < 2 LIMIT 1", {number, name});
    if (row.mark != 0 && mark == row.mark) return true;
    if (database_.number("SELECT 1 FROM beaten WHERE output = ? AND document = ? AND mark = ?",
                         {number, name, row.mark}) ||
        database_.number("SELECT max(rank) FROM parts WHERE output = ? AND document = ? AND kind < 2",
                         {number, name}) > row.rank) {
        note_beaten(row.mark);
        return false;
    }
    note_beaten(mark.value_or(0));
    all_.each_part(of_document, output, name, [&](const Part& part) {
        const ItemRow other = find_item(database_, part.item).value_or(ItemRow());
        const bool is_older = other.rank <= row.rank && (other.mark == 0 || other.mark != row.mark);
        if (part.item != row.position && (part.kind != Part::Kind::failed || is_older))
            all_.evict(output, part);
    });
    return true;
}

void Documents::note_failure(const Output& output, Position item, std::string_view document) {
    database_.run(
        "INSERT INTO parts(output, document, item, kind) SELECT ?1, ?2, ?3, 2 WHERE NOT EXISTS(SELECT 1 FROM "
        "parts "
        "WHERE output = ?1 AND document = ?2 AND kind = 2 AND item = ?3)",
        {output.number(), Blob{document}, item});
}

void Documents::note_unchanged(const Output& output, Position item) {
    all_.each_part("output = ?1 AND item = ?2", output, item, [&](const Part& part) {
        if (has_absent_part(output, part.document, item)) all_.mark_dirty(output, part.document, item);
    });
}

bool Documents::has_absent_part(const Output& output, std::string_view document, Position item) {
    std::pair key(output.number(), std::string(document));
    if (const auto known = large_documents_.find(key); known != large_documents_.end()) return known->second;
    std::size_t parts = 0;
    bool has_absent = false;
    for (auto rows = database_.query("SELECT item FROM parts WHERE output = ? AND document = ? AND kind < 2",
                                     {output.number(), Blob{document}});
         !has_absent && rows.next(); ++parts)
        has_absent = rows.number(0) != item && !all_.listing.is_present(rows.number(0));
    if (parts >= large_document) {
        if (large_documents_.size() >= most_large_documents) large_documents_.clear();
        large_documents_.emplace(std::move(key), has_absent);
    }
    return has_absent;
}

bool Documents::awaits_mending(const Output& output, std::string_view document, Position asker) {
    bool has_failure = false;
    // The failed parts come first.
    for (auto rows = database_.query(
             "SELECT item, kind FROM parts WHERE output = ? AND document = ? ORDER BY kind DESC",
             {output.number(), Blob{document}});
         rows.next();) {
        const bool is_present = all_.listing.is_present(rows.number(0));
        if (static_cast<Part::Kind>(rows.number(1)) != Part::Kind::failed) {
            if (!has_failure || is_present) return false;
        } else if (is_present) {
            const FailureTable::Standing standing = all_.failures.standing(rows.number(0));
            if (standing.may_pass && !all_.settings.is_temporary()) return true;
            has_failure = has_failure || (standing.any && rows.number(0) != asker);
        }
    }
    return has_failure && !(output.has_unique_keys() && has_records_waiting(output, document));
}

// Under a unique key they cannot become parts until the old ones have gone.
bool Documents::has_records_waiting(const Output& output, std::string_view document) {
    const auto item = database_.number(
        "SELECT item FROM dirty JOIN held USING (item, output, document) WHERE " + of_document,
        {output.number(), Blob{document}});
    return item && all_.listing.is_present(*item) && !all_.failures.standing(*item).may_pass;
}

std::int64_t Documents::rerun_for_freed_names(const Output& output) {
    database_.run(
        "UPDATE items SET flags = flags | ?2, records = NULL WHERE NOT flags & ?3 AND position NOT IN "
        "(SELECT item FROM "
        "failures WHERE item > 0) AND position IN (SELECT item FROM parts AS loser WHERE output = ?1 AND "
        "kind = 2 AND mark "
        "AND NOT EXISTS(SELECT 1 FROM parts WHERE output = ?1 AND document = loser.document AND kind < 2))",
        {output.number(), std::int64_t{ItemRow::rerun}, std::int64_t{ItemRow::left}});
    return database_.changes();
}

bool Documents::is_rebuilt(Position item) {
    bool is_rebuilt = false;
    for (const Output& output : all_.outputs) {
        all_.each_part("output = ?1 AND item = ?2 AND kind = 1", output, item, [&](const Part& part) {
            is_rebuilt = is_rebuilt ||
                         database_.number("SELECT 1 FROM dirty WHERE output = ? AND document = ?",
                                          {output.number(), Blob{part.document}}) ||
                         (output.prune().is_on && all_.listing.is_complete() &&
                          has_absent_part(output, part.document, item));
        });
    }
    return is_rebuilt;
}

Documents::Claim Documents::claim(const Output& output, const ItemRow& claimant, bool is_retry,
                                  std::string_view document) {
    const Listing& listing = all_.listing;
    const auto holder =
        database_.number("SELECT item FROM parts WHERE output = ? AND document = ? AND kind < 2",
                         {output.number(), Blob{document}});
    if (!holder) return Claim::granted;
    const auto is_being_replaced = [&] {
        return database_
            .number("SELECT 1 FROM pending WHERE item = ? AND output = ? AND replaces",
                    {*holder, output.number()})
            .has_value();
    };
    if (holder == claimant.position && (!is_retry || is_being_replaced())) return Claim::granted;
    if (!listing.is_present(claimant.position)) {
        database_.run("UPDATE items SET flags = flags | ?, records = NULL WHERE position = ?",
                      {std::int64_t{ItemRow::rerun}, claimant.position});
        return Claim::outlived;
    }
    // The sink itself knows which names this run has used.
    if (*holder > listing.last_known() && !is_retry) return Claim::granted;
    if (!listing.has_ended()) return Claim::undecided;
    if (is_being_replaced()) return Claim::granted;
    if (listing.is_present(*holder)) return Claim::taken;
    return listing.is_complete() ? Claim::granted : Claim::unknown;
}

void Documents::evict_absent(Output& output) {
    // A failure goes with its document, also when the item that has taken its place was done long ago.
    all_.each_part("output = ?1 AND kind = ?2 AND item IN (SELECT item FROM failures)", output,
                   static_cast<std::int64_t>(Part::Kind::failed), [&](const Part& part) {
                       if (!all_.listing.is_present(part.item))
                           all_.mark_dirty(output, part.document, part.item);
                   });
    for (std::optional<std::string> document;;) {
        Position dirtied_by = 0;
        {
            auto row = database_.query(
                "SELECT document, item FROM dirty WHERE output = ? AND document > ? ORDER BY document LIMIT "
                "1",
                {output.number(), document ? SqlValue(Blob{*document}) : SqlValue(std::int64_t{0})});
            if (!row.next()) break;
            dirtied_by = row.number(1);
            document = row.bytes(0);
        }
        evict_absent(output, *document, dirtied_by);
    }
    large_documents_.clear();
}

void Documents::evict_absent(Output& output, const std::string& document, Position dirtied_by) {
    const Listing& listing = all_.listing;
    bool is_live = listing.is_present(dirtied_by);
    bool has_parts = false;
    bool has_unowned = false;
    all_.each_part(of_document, output, Blob{document}, [&](const Part& part) {
        const bool is_present = listing.is_present(part.item);
        has_parts = true;
        is_live = is_live || (is_present && part.kind != Part::Kind::failed);
        has_unowned = has_unowned || (is_present && part.kind == Part::Kind::unowned);
    });
    if (has_parts && (!is_live || awaits_mending(output, document))) return;
    all_.each_part(of_document, output, Blob{document}, [&](const Part& part) {
        if (!listing.is_present(part.item)) all_.evict(output, part);
    });
    if (!has_unowned)
        database_.run("DELETE FROM dirty WHERE output = ? AND document = ?",
                      {output.number(), Blob{document}});
}

}  // namespace weirline::state
