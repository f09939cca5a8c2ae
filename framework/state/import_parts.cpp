#include "documents.hpp"

namespace weirline::state {

std::int64_t import_parts(const Settings& settings, Database& database, Output& output) {
    database.script("CREATE TEMP TABLE found(owner INTEGER, id BLOB, document BLOB, run INTEGER)");
    output.sink().each_part([&](const DocumentPart& part) {
        database.run("INSERT INTO found VALUES (?, ?, ?, ?)",
                     {part.owner, Blob{part.item}, Blob{part.document}, part.run});
    });
    const std::optional<std::int64_t> last_run = database.number("SELECT max(run) FROM found");
    if (last_run) {
        const std::int64_t number = output.number();
        const auto flag = [](ItemRow::Flag one) { return std::int64_t{one}; };
        database.script("CREATE INDEX found_by_id ON found(id); CREATE INDEX items_by_id ON items(id)");
        // A retry without a state completes the last run, so what is older counts as having left.
        database.run(
            "INSERT INTO items(position, id, version, flags) SELECT ?1 + row_number() OVER (), id, 0, ?2 | "
            "iif(max(run) < ?3, ?4, 0) | iif(min(owner) = 0, ?5, 0) FROM found WHERE id NOT IN (SELECT id "
            "FROM "
            "items) GROUP BY id",
            {get_fact(database, fact::last_position), flag(ItemRow::rerun), *last_run,
             settings.acknowledges ? 0 : flag(ItemRow::left), flag(ItemRow::unowned)});
        set_fact(database, fact::last_position, *database.number("SELECT max(position) FROM items"));
        database.run(
            "INSERT INTO parts(owner, output, document, item, kind, mark) SELECT nullif(owner, 0), ?1, "
            "document, "
            "(SELECT min(position) FROM items WHERE items.id = found.id), owner = 0, iif(run = ?2, ?3, 0) "
            "FROM found",
            {number, *last_run, holds(database, fact::whole) ? 0 : mark_of_format_1(0)});
        database.run(
            "UPDATE items SET holds = holds | ? WHERE position IN (SELECT item FROM parts WHERE output = ?)",
            {static_cast<std::int64_t>(output.bit()), number});
        database.run(
            "UPDATE items SET flags = flags | ?1 WHERE position IN (SELECT item FROM parts WHERE output = ?2 "
            "AND "
            "document IN (SELECT document FROM parts WHERE output = ?2 AND kind = 1 GROUP BY document HAVING "
            "count(*) > 1))",
            {flag(ItemRow::shared), number});
        database.script("DROP INDEX items_by_id");
        // New parts must not get the number of an owner that the output has already.
        database.run(
            "UPDATE sqlite_sequence SET seq = max(seq, (SELECT max(owner) FROM found)) WHERE name = 'parts'");
    }
    database.script("DROP TABLE found");
    return last_run.value_or(0);
}

}  // namespace weirline::state
