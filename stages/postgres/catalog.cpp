#include "postgres/catalog.hpp"

#include <weirline/digest.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// These comments on a column tell our choice of its type from the user's.
constexpr const char* undecided_note = "weirline: its first value decides its type";
constexpr const char* widening_note = "weirline: bigint while all values are whole";
constexpr std::size_t most_pgvector_dimensions = 16'000;

PostgresColumn::Wire wire_of(std::string_view type) {
    using Wire = PostgresColumn::Wire;
    static const std::map<std::string_view, Wire> wires{
        {"text", Wire::text},       {"varchar", Wire::text},
        {"bpchar", Wire::text},     {"int2", Wire::smallint},
        {"int4", Wire::integer},    {"int8", Wire::bigint},
        {"float4", Wire::real},     {"float8", Wire::double_precision},
        {"numeric", Wire::numeric}, {"bool", Wire::boolean},
        {"json", Wire::json},       {"jsonb", Wire::jsonb},
        {"vector", Wire::vector},   {"_float4", Wire::real_array}};
    const auto found = wires.find(type);
    return found == wires.end() ? Wire::other : found->second;
}

const char* sql_type(ColumnType type) {
    return type == ColumnType::text ? "text" : type == ColumnType::integer ? "bigint" : "double precision";
}

std::string short_digest(std::string_view text) { return to_hex(digest_of({text})).substr(0, 12); }

}  // namespace

PostgresTable::PostgresTable(PostgresConnection& connection, const PostgresOptions& options)
    : connection_(connection), options_(options) {
    locate();
    look();
}

// A name is taken as it is written. Failing that, a table that SQL would find by it is meant.
void PostgresTable::locate() {
    const std::string& given = options_.table;
    const std::size_t dot = given.find('.');
    const bool has_schema =
        dot != std::string::npos && dot > 0 &&
        ascii_lower(given).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == dot;
    name_ = has_schema ? given.substr(dot + 1) : given;
    const std::string spelt = (has_schema ? sql_name(given.substr(0, dot)) + "." : "") + sql_name(name_);
    const PostgresRows found = connection_.run(
        "SELECT coalesce(nspname, current_schema()), relname, (SELECT format('%s.vector', "
        "extnamespace::regnamespace) FROM pg_extension WHERE extname = 'vector') "
        "FROM (SELECT) one LEFT JOIN (pg_class c JOIN pg_namespace n ON n.oid = relnamespace) ON c.oid = "
        "coalesce(to_regclass($1), to_regclass(lower($1)))",
        {spelt});
    const bool is_found = !found.at(0, 1).empty();
    schema_ = has_schema && !is_found ? given.substr(0, dot) : found.text(0, 0);
    if (is_found) name_ = found.at(0, 1);
    vector_type_ = found.at(0, 2);
    if (schema_.empty())
        throw StageError("database",
                         "the search_path has no schema to make the table " + in_quotes(given) + " in");
}

void PostgresTable::look() {
    const PostgresRows rows = connection_.run(R"(
        SELECT relkind, relrowsecurity, EXISTS(SELECT FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)),
               attname, format_type(atttypid, atttypmod), (SELECT typname FROM pg_type WHERE oid = atttypid AND typtype = 'b'),
               EXISTS(SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND attnum = ANY(conkey)), col_description(c.oid, attnum),
               atthasdef OR attidentity != ''
        FROM pg_class c LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped WHERE c.oid = to_regclass($1) ORDER BY attnum)",
                                              {name()});
    columns_.clear();
    kind_ = rows.size() == 0 ? '\0' : rows.at(0, 0).front();
    has_row_security_ = exists() && rows.at(0, 1) == "t";
    has_unique_keys_ = exists() && rows.at(0, 2) == "t";
    for (int row = 0; row < rows.size() && !rows.at(row, 3).empty(); ++row) {
        columns_.push_back(
            {rows.text(row, 3), rows.text(row, 4), wire_of(rows.at(row, 5)), rows.at(row, 6) == "t",
             rows.at(row, 7) == undecided_note && rows.at(row, 5) == "text",
             rows.at(row, 7) == widening_note && rows.at(row, 5) == "int8", rows.at(row, 8) == "t"});
    }
}

std::vector<const PostgresColumn*> PostgresTable::key_columns() const {
    std::vector<const PostgresColumn*> keys;
    for (const PostgresColumn& column : columns_) {
        if (column.is_key) keys.push_back(&column);
    }
    return keys;
}

const PostgresColumn* PostgresTable::find(std::string_view column) const {
    auto found = std::ranges::find(columns_, column, &PostgresColumn::name);
    if (found == columns_.end())
        found = std::ranges::find_if(
            columns_, [&](const PostgresColumn& one) { return is_same_column(one.name, column); });
    return found == columns_.end() ? nullptr : &*found;
}

void PostgresTable::prepare(bool tracks_rows) {
    if (!exists()) {
        connection_.run("CREATE TABLE " + name() + "()");
        look();
    }
    if (is_view()) return;
    const auto need = [this](const std::string& column) {
        if (find(column) != nullptr) return;
        const std::optional<ColumnType> type = options_.type_of(column);
        add_column(column, sql_type(type.value_or(ColumnType::text)), type ? nullptr : undecided_note);
    };
    for (const auto& [column, field] : options_.columns) need(column);
    if (options_.replace_by) need(*options_.replace_by);
    std::ranges::for_each(options_.search, need);
    if (tracks_rows && key_columns().empty() && find(owner_column) == nullptr)
        add_column(owner_column, "uuid", nullptr);
    if (find(owner_column) != nullptr) index(owner_column);
    if (options_.replace_by) index(find(*options_.replace_by)->name);
    if (!options_.search.empty()) index_for_search();
}

std::string PostgresTable::type_for(const EncodedCell& cell) const {
    if (const std::optional<ColumnType> type = options_.type_of(cell.column)) return sql_type(*type);
    const std::size_t dimensions = cell.bytes.size() / sizeof(float);
    switch (cell.type) {
        case EncodedCell::Type::text: return "text";
        case EncodedCell::Type::integer: return "bigint";
        case EncodedCell::Type::boolean: return "boolean";
        case EncodedCell::Type::json: return "jsonb";
        case EncodedCell::Type::vector:
            return vector_type_.empty() || dimensions == 0 || dimensions > most_pgvector_dimensions
                       ? "real[]"
                       : fmt::format("{}({})", vector_type_, dimensions);
        default: return "numeric";
    }
}

void PostgresTable::make_room(const EncodedCell& cell) {
    const PostgresColumn* const column = find(cell.column);
    const bool widens = column != nullptr && column->may_widen &&
                        (cell.type == EncodedCell::Type::real || cell.type == EncodedCell::Type::long_number);
    if (column != nullptr && !column->is_undecided && !widens) return;
    const std::string type = type_for(cell);
    const char* const remark = type == "bigint" && !options_.type_of(cell.column) ? widening_note : nullptr;
    if (column == nullptr) return add_column(cell.column, type, remark);
    const std::string own = column->name;
    // Somebody else may have filled it meanwhile.
    const bool changes =
        widens || (type != "text" && !connection_
                                          .run(fmt::format("SELECT true FROM {} WHERE {} IS NOT NULL LIMIT 1",
                                                           name(), sql_name(own)))
                                          .holds());
    if (changes)
        connection_.run(
            fmt::format("ALTER TABLE {0} ALTER {1} TYPE {2} USING {1}::{2}", name(), sql_name(own), type));
    note(own, changes ? remark : nullptr);
}

void PostgresTable::add_column(std::string_view column, const std::string& type, const char* remark) {
    connection_.run(fmt::format("ALTER TABLE {} ADD {} {}", name(), sql_name(column), type));
    note(column, remark);
}

void PostgresTable::note(std::string_view column, const char* text) {
    connection_.run(fmt::format("COMMENT ON COLUMN {}.{} IS '{}'", name(), sql_name(column),
                                text == nullptr ? "" : text));
    look();
}

// Only a table's owner may, and others do without.
void PostgresTable::index(const std::string& column) {
    if (connection_
            .run("SELECT pg_has_role(relowner, 'USAGE') AND NOT EXISTS(SELECT FROM pg_index JOIN "
                 "pg_attribute ON attrelid = indrelid AND attnum = indkey[0] "
                 "WHERE indrelid = c.oid AND attname = $2) FROM pg_class c WHERE oid = $1::regclass",
                 {name(), column})
            .holds())
        connection_.run(fmt::format("CREATE INDEX ON {}({})", name(), sql_name(column)));
}

std::string PostgresTable::search_expression() const {
    std::vector<std::string> texts;
    for (const std::string& wanted : options_.search) {
        const PostgresColumn* const column = find(wanted);
        if (column == nullptr) return "";
        texts.push_back("coalesce(" + sql_name(column->name) + "::text, '')");
    }
    return fmt::format("{}({})", beside("weirline_words"), fmt::join(texts, " || ' ' || "));
}

std::string PostgresTable::search_index() const {
    return "weirline_search_" + short_digest(name_) + "_" +
           short_digest(fmt::format("{}", fmt::join(options_.search, "\n")));
}

void PostgresTable::index_for_search() {
    const std::string wanted = search_index();
    const PostgresRows facts = connection_.run(
        "SELECT to_regclass($1) IS NULL AND pg_has_role(relowner, 'USAGE'), to_regproc($2) IS NULL, "
        "getdatabaseencoding() = 'UTF8' FROM pg_class WHERE oid = $3::regclass",
        {beside(wanted), beside("weirline_words"), name()});
    if (!facts.holds()) return;
    if (facts.at(0, 1) == "t") {
        // A tsvector holds at most a megabyte. Without its punctuation, "a/b" is two words and not a path.
        const char* const plain =
            facts.at(0, 2) == "t"
                ? R"(regexp_replace(normalize(left($1, 200000), NFD), '[\u0300-\u036f]', '', 'g'))"
                : "left($1, 200000)";
        connection_.run(fmt::format(
            "CREATE FUNCTION {}(text) RETURNS tsvector IMMUTABLE PARALLEL SAFE LANGUAGE sql AS $$SELECT "
            "to_tsvector('pg_catalog.simple', regexp_replace({}, '[[:punct:]]', ' ', 'g'))$$",
            beside("weirline_words"), plain));
    }
    const PostgresRows old = connection_.run(
        "SELECT indexrelid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = "
        "$1::regclass AND starts_with(relname, 'weirline_search_')",
        {name()});
    for (int row = 0; row < old.size(); ++row) connection_.run("DROP INDEX " + old.text(row, 0));
    connection_.run(
        fmt::format("CREATE INDEX {} ON {} USING gin({})", sql_name(wanted), name(), search_expression()));
}

}  // namespace weirline::stages
