#include "postgres/notes.hpp"

#include <weirline/digest.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr std::int64_t notes_format = 1;

// A name may be too long for an index, and may hold a NUL.
std::string document_key(std::string_view document) { return to_hex(digest_of({document})); }

}  // namespace

void TableNotes::lock() {
    connection_.run("SELECT pg_advisory_xact_lock($1), set_config('weirline.output', $2, true)",
                    {std::to_string(first_bits_of(digest_of({"weirline", table_.name()}))), output_});
}

bool TableNotes::exist() {
    return connection_.run("SELECT to_regclass($1) IS NOT NULL", {named("writers")}).holds();
}

// In a transaction of its own, which makes them once for all the tables of a schema.
void TableNotes::create() {
    connection_.run(fmt::format(R"(
        SELECT pg_advisory_xact_lock({5});
        CREATE TABLE IF NOT EXISTS {0}(output text, writer bigint, format int, "group" text, place text, applied bigint, has_rows boolean, has_refusals boolean, PRIMARY KEY(output, writer));
        CREATE TABLE IF NOT EXISTS {1}(output text, key jsonb, tag uuid, PRIMARY KEY(output, key));
        CREATE INDEX IF NOT EXISTS weirline_rows_by_tag ON {1}(output, tag);
        CREATE TABLE IF NOT EXISTS {2}(output text, tag uuid, item bytea, document bytea, digest uuid, run bigint, mark bigint, rank bigint, PRIMARY KEY(output, tag));
        CREATE INDEX IF NOT EXISTS weirline_parts_by_document ON {2}(output, digest);
        CREATE TABLE IF NOT EXISTS {3}(output text, digest uuid, marks bigint[], PRIMARY KEY(output, digest));
        CREATE TABLE IF NOT EXISTS {4}(output text, tag uuid, entry bytea, kind text, message text, keeps_old boolean, number bigserial, PRIMARY KEY(output, tag, number)))",
                                named("writers"), named("rows"), named("parts"), named("beaten"),
                                named("refused"), first_bits_of(digest_of({"weirline"}))));
}

void TableNotes::forget(std::optional<std::span<const std::int64_t>> writers) {
    for (const char* notes : {"rows", "parts", "refused"})
        connection_.run(fmt::format("DELETE FROM {} WHERE output = $1 AND {}", named(notes),
                                    writers ? RowStore::of_writers(*writers) : "true"),
                        {output_});
    connection_.run(
        fmt::format("DELETE FROM {} WHERE output = $1 AND {}", named("writers"),
                    writers ? fmt::format("writer = ANY('{{{}}}')", fmt::join(*writers, ",")) : "true"),
        {output_});
    connection_.run(fmt::format("DELETE FROM {} b WHERE output = $1 AND NOT EXISTS(SELECT FROM {} WHERE "
                                "output = $1 AND digest = b.digest)",
                                named("beaten"), named("parts")),
                    {output_});
}

std::vector<TableNotes::Writer> TableNotes::writers() {
    const PostgresRows rows =
        connection_.run(R"(SELECT writer, "group", place, applied, has_rows, has_refusals, format FROM )" +
                            named("writers") + " WHERE output = $1",
                        {output_});
    std::vector<Writer> all;
    for (int row = 0; row < rows.size(); ++row) {
        if (rows.number(row, 6) > notes_format)
            throw StageError("database", "the table " + table_.name() + " was written by a newer weirline");
        all.push_back({rows.number(row, 0), rows.text(row, 1), rows.text(row, 2), rows.number(row, 3),
                       rows.at(row, 4) == "t", rows.at(row, 5) == "t"});
    }
    return all;
}

void TableNotes::save(const Writer& writer) {
    connection_.run(
        "INSERT INTO " + named("writers") +
            R"( VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (output, writer) DO UPDATE SET ("group", place, applied, has_rows, has_refusals) = ($4, $5, $6, $7, $8))",
        {output_, std::to_string(writer.id), std::to_string(notes_format), writer.group, writer.place,
         std::to_string(writer.applied), writer.has_rows ? "t" : "f", writer.has_refusals ? "t" : "f"});
}

void TableNotes::add_parts(std::int64_t writer, std::span<const DocumentPart> parts) {
    Json::Array rows;
    for (const DocumentPart& part : parts) {
        rows.emplace_back(Json::Object{{"output", output_},
                                       {"tag", RowTag{writer, part.owner}.text()},
                                       {"item", to_bytea(part.item)},
                                       {"document", to_bytea(part.document)},
                                       {"digest", document_key(part.document)},
                                       {"run", part.run},
                                       {"mark", part.mark},
                                       {"rank", part.rank}});
    }
    connection_.run(
        fmt::format(
            "INSERT INTO {0} SELECT * FROM json_populate_recordset(NULL::{0}, $1) ON CONFLICT DO NOTHING",
            named("parts")),
        {to_json(std::move(rows))});
}

void TableNotes::remove_parts(std::span<const RowTag> tags) {
    connection_.run("DELETE FROM " + named("parts") + " WHERE output = $1 AND " + RowStore::among(tags),
                    {output_});
}

bool TableNotes::has_part(RowTag tag) {
    return connection_
        .run("SELECT true FROM " + named("parts") + " WHERE output = $1 AND tag = $2", {output_, tag.text()})
        .holds();
}

void TableNotes::each_part(std::int64_t writer, const std::function<void(const DocumentPart&)>& visit) {
    connection_.stream("SELECT tag, item, document, run FROM " + named("parts") + " WHERE output = $1 AND " +
                           RowStore::of_writers({&writer, 1}),
                       {output_});
    while (const PostgresRows row = connection_.next_row())
        visit({RowTag::parse(row.at(0, 0)).owner, from_bytea(row.at(0, 1)), from_bytea(row.at(0, 2)),
               row.number(0, 3)});
}

// The rule is the state's own: messages with one mark add up, the later in the stream wins between others,
// and the stragglers of a mark that has lost cannot take the document back.
std::optional<std::vector<RowTag>> TableNotes::contest(const DocumentPart& part) {
    const std::string digest = document_key(part.document);
    const PostgresRows others = connection_.run(
        fmt::format("SELECT tag, item = $3, mark, rank, (SELECT $4 = ANY(marks) FROM {} WHERE output = $1 "
                    "AND digest = $2) FROM {} WHERE output = $1 AND digest = $2 ORDER BY rank DESC",
                    named("beaten"), named("parts")),
        {output_, digest, to_bytea(part.item), std::to_string(part.mark)});
    std::vector<RowTag> replaced;
    if (others.size() == 0) return replaced;
    const std::int64_t standing = others.number(0, 2);
    const bool adds_up = part.mark != 0 && part.mark == standing;
    const bool loses = !adds_up && (others.at(0, 4) == "t" || others.number(0, 3) > part.rank);
    // Stragglers come within moments, so the last few marks are enough.
    if (const std::int64_t beaten = loses ? part.mark : standing;
        !adds_up && beaten != 0 && others.at(0, 4) != "t")
        connection_.run("INSERT INTO " + named("beaten") +
                            " AS b VALUES ($1, $2, ARRAY[$3::bigint]) ON CONFLICT (output, digest) DO UPDATE "
                            "SET marks = excluded.marks || b.marks[:15]",
                        {output_, digest, std::to_string(beaten)});
    if (loses) return std::nullopt;
    for (int row = 0; row < others.size(); ++row) {
        if (!adds_up || others.at(row, 1) == "t") replaced.push_back(RowTag::parse(others.at(row, 0)));
    }
    return replaced;
}

void TableNotes::add_refusal(std::int64_t writer, const Refused& refused) {
    std::string message = refused.error.message;
    std::ranges::replace(message, '\0', ' ');
    connection_.run("INSERT INTO " + named("refused") + " VALUES ($1, $2, $3, $4, $5, $6)",
                    {output_, RowTag{writer, refused.owner}.text(), to_bytea(refused.entry),
                     refused.error.kind, message, refused.keeps_old ? "t" : "f"});
}

void TableNotes::clear_refusals(std::int64_t writer, const std::string& condition) {
    connection_.run(fmt::format("DELETE FROM {} WHERE output = $1 AND {} AND {}", named("refused"),
                                RowStore::of_writers({&writer, 1}), condition),
                    {output_});
}

void TableNotes::each_refusal(std::int64_t writer, const std::function<void(const Refused&)>& visit) {
    connection_.stream("SELECT tag, entry, kind, message, keeps_old FROM " + named("refused") +
                           " WHERE output = $1 AND " + RowStore::of_writers({&writer, 1}) +
                           " ORDER BY number",
                       {output_});
    while (const PostgresRows row = connection_.next_row())
        visit({RowTag::parse(row.at(0, 0)).owner,
               from_bytea(row.at(0, 1)),
               {row.text(0, 2), row.text(0, 3)},
               row.at(0, 4) == "t"});
}

}  // namespace weirline::stages
