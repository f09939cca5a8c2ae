#include "postgres/row_store.hpp"

#include "postgres/binary_copy.hpp"

#include <weirline/text.hpp>

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

bool is_in_json(const PostgresColumn& column) { return column.wire == PostgresColumn::Wire::other; }

// An empty cell of a CSV file is no number and no date.
bool is_blank(const EncodedCell& cell, const PostgresColumn& column) {
    return column.wire != PostgresColumn::Wire::text && cell.type == EncodedCell::Type::text &&
           trim(cell.bytes).empty();
}

std::string declared(const PostgresColumn& column) { return sql_name(column.name) + " " + column.type; }

}  // namespace

std::string RowTag::text() const {
    return fmt::format("{:016x}{:016x}", static_cast<std::uint64_t>(writer),
                       static_cast<std::uint64_t>(owner));
}

RowTag RowTag::parse(std::string_view uuid) {
    std::string digits(uuid);
    std::erase(digits, '-');
    return {static_cast<std::int64_t>(std::stoull(digits.substr(0, 16), nullptr, 16)),
            static_cast<Owner>(std::stoull(digits.substr(16), nullptr, 16))};
}

std::string document_in(const std::string& entry) {
    const EncodedCell last = cells_of(entry).back();
    return last.column.empty() ? std::string(last.bytes) : "";
}

std::vector<std::span<const TaggedRow>> RowStore::runs_of(std::span<const TaggedRow> rows) const {
    if (rows.empty() || !options_.columns.empty() ||
        std::ranges::none_of(table_.columns(), &PostgresColumn::has_default))
        return {rows};
    std::vector<std::span<const TaggedRow>> runs;
    std::set<const PostgresColumn*> last;
    for (const TaggedRow& row : rows) {
        std::set<const PostgresColumn*> filled;
        for (const EncodedCell& cell : cells_of(row.entry)) {
            const PostgresColumn* const column = table_.find(cell.column);
            if (column != nullptr && column->has_default) filled.insert(column);
        }
        if (runs.empty() || filled != last) runs.emplace_back(&row, 0);
        runs.back() = {runs.back().data(), runs.back().size() + 1};
        last = std::move(filled);
    }
    return runs;
}

RowStore::Load RowStore::prepare(std::span<const TaggedRow> rows,
                                 const std::function<void(const TaggedRow&, const Error&)>& refuse) {
    std::set<std::string, std::less<>> filled;
    for (const TaggedRow& row : rows) {
        for (const EncodedCell& cell : cells_of(row.entry)) {
            if (cell.column.empty()) continue;
            table_.make_room(cell);
            if (const std::string& name = table_.find(cell.column)->name; !filled.contains(name))
                filled.insert(name);
        }
    }
    // Whether a row gets a column's default must not depend on the rows that come with it.
    for (const auto& [column, field] : options_.columns) {
        if (const PostgresColumn* found = table_.find(column)) filled.insert(found->name);
    }
    Load load;
    std::ranges::copy_if(table_.columns(), std::back_inserter(load.columns),
                         [&](const PostgresColumn& column) { return filled.contains(column.name); });
    load.has_json = std::ranges::any_of(load.columns, is_in_json);
    for (const TaggedRow& row : rows) {
        const std::size_t start = load.bytes.size();
        try {
            append_row(load, row);
            load.starts.push_back(start);
            load.rows.push_back(&row);
        } catch (const StageError& trouble) {
            load.bytes.resize(start);
            refuse(row, trouble.error());
        }
    }
    load.starts.push_back(load.bytes.size());
    return load;
}

void RowStore::append_row(Load& load, const TaggedRow& row) const {
    const std::vector<EncodedCell> cells = cells_of(row.entry);
    const bool has_tag = tags_in_table();
    begin_copy_row(load.bytes, load.columns.size() - std::ranges::count_if(load.columns, is_in_json) +
                                   (has_tag ? 1 : 0) + (load.has_json ? 1 : 0));
    Json::Object others;
    for (const PostgresColumn& column : load.columns) {
        const auto cell = std::ranges::find_if(
            cells, [&](const EncodedCell& one) { return is_same_column(one.column, column.name); });
        const bool has_value = cell != cells.end() && !is_blank(*cell, column);
        if (!is_in_json(column)) {
            has_value ? append_copy_cell(load.bytes, *cell, column) : append_copy_null(load.bytes);
        } else if (has_value) {
            others.push_back({column.name, json_of_cell(*cell)});
        }
    }
    const std::array<std::uint64_t, 2> tag{htobe64(static_cast<std::uint64_t>(row.tag.writer)),
                                           htobe64(static_cast<std::uint64_t>(row.tag.owner))};
    if (has_tag) append_copy_bytes(load.bytes, {reinterpret_cast<const char*>(tag.data()), sizeof tag});
    if (load.has_json) append_copy_bytes(load.bytes, to_json(std::move(others)));
}

void RowStore::insert(const Load& load, std::size_t first, std::size_t end) {
    const std::string_view bytes =
        std::string_view(load.bytes).substr(load.starts[first], load.starts[end] - load.starts[first]);
    if (load.has_json || !table_.takes_copy() || (tracks_rows_ && tags_beside()))
        return insert_through_staging(load, bytes, std::span(load.rows).subspan(first, end - first));
    std::vector<std::string> names;
    names.reserve(load.columns.size() + 1);
    for (const PostgresColumn& column : load.columns) names.push_back(sql_name(column.name));
    if (tags_in_table()) names.emplace_back(PostgresTable::owner_column);
    connection_.copy(
        fmt::format("COPY {}({}) FROM STDIN (FORMAT binary)", table_.name(), fmt::join(names, ", ")),
        {copy_header, bytes, copy_trailer});
}

// COPY can neither convert a value nor say which keys it has given out.
void RowStore::insert_through_staging(const Load& load, std::string_view bytes,
                                      std::span<const TaggedRow* const> rows) {
    std::vector<std::string> names;
    std::vector<std::string> staged;
    std::vector<std::string> others;
    for (const PostgresColumn& column : load.columns) {
        names.push_back(sql_name(column.name));
        (is_in_json(column) ? others : staged).push_back(declared(column));
    }
    if (tags_in_table()) staged.push_back(names.emplace_back(PostgresTable::owner_column) + " uuid");
    if (load.has_json) staged.emplace_back("weirline_others json");
    const std::string columns = fmt::format("{}", fmt::join(staged, ", "));
    // It counts as made only once its attempt has succeeded, since one that is undone takes the table with
    // it.
    if (columns != staging_columns_) {
        staging_columns_.clear();
        connection_.run("DROP TABLE IF EXISTS pg_temp.weirline_staging; CREATE TEMP TABLE weirline_staging(" +
                        columns + ") ON COMMIT DROP");
    }
    connection_.copy("COPY pg_temp.weirline_staging FROM STDIN (FORMAT binary)",
                     {copy_header, bytes, copy_trailer});
    const std::string insert = fmt::format(
        "INSERT INTO {0} AS t({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM pg_temp.weirline_staging{2}",
        table_.name(), fmt::join(names, ", "),
        load.has_json ? fmt::format(", json_to_record(weirline_others) AS r({})", fmt::join(others, ", "))
                      : "");
    if (!tracks_rows_ || !tags_beside()) {
        connection_.run(insert);
    } else {
        std::vector<std::string> tags;
        for (const TaggedRow* row : rows) tags.push_back(row->tag.text());
        const PostgresRows noted = connection_.run(
            fmt::format("WITH added AS ({} RETURNING {} AS key), noted AS (INSERT INTO {} SELECT $1, key, "
                        "tag FROM (SELECT key, row_number() OVER () AS place FROM added) keys "
                        "JOIN unnest($2::uuid[]) WITH ORDINALITY tags(tag, place) USING (place) ON CONFLICT "
                        "(output, key) DO UPDATE SET tag = excluded.tag) SELECT count(*) FROM added",
                        insert, key_of_row(), notes()),
            {table_.plain_name(), fmt::format("{{{}}}", fmt::join(tags, ","))});
        // A trigger has passed over some rows, so the keys no longer line up with the tags.
        if (rows.size() > 1 && noted.number(0, 0) != std::ssize(rows))
            throw PostgresError({"database", "a trigger has passed over a row"}, "P0000");
    }
    connection_.run("TRUNCATE pg_temp.weirline_staging");
    staging_columns_ = columns;
}

std::string RowStore::among(std::span<const RowTag> tags) {
    std::string list;
    for (const RowTag& tag : tags) list += (list.empty() ? "" : ",") + tag.text();
    return "tag = ANY('{" + list + "}'::uuid[])";
}

std::string RowStore::of_writers(std::span<const std::int64_t> writers) {
    std::string condition = "false";
    for (const std::int64_t writer : writers)
        condition +=
            fmt::format(" OR tag BETWEEN '{}' AND '{}'", RowTag{writer, 0}.text(), RowTag{writer, -1}.text());
    return "(" + condition + ")";
}

std::string RowStore::key_of_row() const {
    std::vector<std::string> keys;
    for (const PostgresColumn* column : table_.key_columns()) keys.push_back("t." + sql_name(column->name));
    return fmt::format("(SELECT to_jsonb(weirline_key) FROM (SELECT {}) weirline_key)",
                       fmt::join(keys, ", "));
}

std::string RowStore::tag_of_row() const {
    if (tags_in_table()) return "t.weirline_owner";
    return fmt::format("(SELECT tag FROM {} WHERE output = current_setting('weirline.output') AND key = {})",
                       notes(), key_of_row());
}

std::string RowStore::row_meets(const std::string& condition) const {
    if (tags_in_table()) {
        std::string own = condition;
        for (std::size_t at = 0; (at = own.find("tag ", at)) != std::string::npos; at += 4)
            own.replace(at, 3, "t.weirline_owner");
        return own;
    }
    if (!tags_beside()) return "false";
    std::vector<std::string> keys;
    std::vector<std::string> types;
    for (const PostgresColumn* column : table_.key_columns()) {
        keys.push_back("t." + sql_name(column->name));
        types.push_back(declared(*column));
    }
    return fmt::format(
        "({}) IN (SELECT k.* FROM (SELECT key AS weirline_key FROM {} WHERE output = "
        "current_setting('weirline.output') AND {}) noted, jsonb_to_record(weirline_key) AS k({}))",
        fmt::join(keys, ", "), notes(), condition, fmt::join(types, ", "));
}

bool RowStore::has_rows(const std::string& condition) {
    return table_.exists() && connection_
                                  .run(fmt::format("SELECT true FROM {} t WHERE {} LIMIT 1", table_.name(),
                                                   row_meets(condition)))
                                  .holds();
}

void RowStore::remove(const std::string& condition) {
    if (!tags_in_table() && !tags_beside()) return;
    connection_.run(fmt::format("DELETE FROM {} t WHERE {}", table_.name(), row_meets(condition)));
    if (tags_beside())
        connection_.run(fmt::format("DELETE FROM {} WHERE output = $1 AND {}", notes(), condition),
                        {table_.plain_name()});
}

void RowStore::retag(const std::string& condition, RowTag to) {
    if (tags_in_table())
        connection_.run(
            fmt::format("UPDATE {} t SET weirline_owner = $1 WHERE {}", table_.name(), row_meets(condition)),
            {to.text()});
    if (tags_beside())
        connection_.run(fmt::format("UPDATE {} SET tag = $1 WHERE output = $2 AND {}", notes(), condition),
                        {to.text(), table_.plain_name()});
}

void RowStore::copy_aside(const std::string& condition) {
    std::size_t kept = std::min(table_.plain_name().size(), PostgresTable::longest_name - 4);
    while (is_continuation_byte(table_.plain_name()[kept])) --kept;
    connection_.run(fmt::format("DROP TABLE IF EXISTS {0}; CREATE TABLE {0} AS SELECT * FROM {1} t WHERE {2}",
                                table_.beside(table_.plain_name().substr(0, kept) + ".old"), table_.name(),
                                row_meets(condition)));
}

void RowStore::remove_documents(std::span<const std::string> documents, const std::string& spared) {
    const PostgresColumn& column = *table_.find(*options_.replace_by);
    Json::Array values;
    for (const std::string& document : documents) values.emplace_back(Json::Object{{"value", document}});
    const std::string remove = fmt::format(
        "DELETE FROM {} t WHERE t.{} = ANY(ARRAY(SELECT value FROM json_to_recordset($1) AS r(value {}))) "
        "AND NOT EXISTS(SELECT FROM (SELECT {} AS tag) own WHERE {})",
        table_.name(), sql_name(column.name), column.type,
        tags_in_table() || tags_beside() ? tag_of_row() : "NULL::uuid", spared);
    connection_.run(!tags_beside()
                        ? remove
                        : fmt::format("WITH gone AS ({} RETURNING {} AS key) DELETE FROM {} WHERE output = "
                                      "current_setting('weirline.output') AND key IN (SELECT key FROM gone)",
                                      remove, key_of_row(), notes()),
                    {to_json(std::move(values))});
}

}  // namespace weirline::stages
