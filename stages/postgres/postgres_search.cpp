#include "lib/search/ranking.hpp"
#include "postgres/binary_copy.hpp"
#include "postgres/postgres_sink.hpp"

#include <weirline/suggest.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// PostgreSQL's own ranking ignores how rare a word is. So the index only finds this many candidates, by the
// rarest words.
constexpr std::int64_t most_candidates = 20'000;
// It names a row for as long as the transaction's snapshot lasts.
constexpr const char* row_name = "concat(tableoid, ' ', ctid)";

class PostgresSearch final : public SearchTable {
public:
    explicit PostgresSearch(const PostgresOptions& options)
        : options_(options), connection_(options.url, {}), table_(connection_, options_) {
        if (!table_.exists())
            throw StageError(
                "database", "there is no table " + in_quotes(options.table) + " yet; run the pipeline first");
        connection_.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off");
    }

    std::vector<RankedRow> by_words(std::string_view question, std::size_t top) override {
        const std::vector<SearchTerm> terms = terms_of(question);
        if (terms.empty()) return {};
        const std::string query = narrowing_query(terms);
        return rank_by_scan(
            terms, [&](const RowVisitor& visit) { scan(query, visit); }, top);
    }

    std::vector<RankedRow> by_meaning(const std::string& name, std::span<const float> vector,
                                      std::size_t top) override {
        const PostgresColumn* const column = table_.find(name);
        TopRows best(top);
        if (column == nullptr || column->is_undecided) return {};
        const std::string rows =
            fmt::format("FROM {} WHERE {} IS NOT NULL", table_.name(), sql_name(column->name));
        if (column->wire == PostgresColumn::Wire::vector) {
            const std::string schema =
                connection_
                    .run("SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'")
                    .text(0, 0);
            connection_.stream(fmt::format("SELECT {}, {} OPERATOR({}.<=>) $1 {} ORDER BY 2 LIMIT {}",
                                           row_name, sql_name(column->name), schema, rows, top),
                               {to_json(Json::from_floats(vector))});
            while (const PostgresRows row = connection_.next_row())
                best.offer(row.at(0, 0),
                           row.at(0, 1) == "NaN" ? 0 : 1 - number_in<double>(row.at(0, 1)).value_or(1));
            return best.take();
        }
        connection_.stream(fmt::format("SELECT {}, {}::real[] {}", row_name, sql_name(column->name), rows),
                           {}, true);
        for (std::vector<float> stored; const PostgresRows row = connection_.next_row();) {
            read_real_array(row.at(0, 1), stored);
            if (!stored.empty()) best.offer(row.at(0, 0), cosine_similarity(vector, stored));
        }
        return best.take();
    }

    Json::Object columns_of(const std::string& row) override {
        std::vector<std::string> shown;
        for (const PostgresColumn& column : table_.columns()) {
            if (column.name != PostgresTable::owner_column && column.wire != PostgresColumn::Wire::vector &&
                column.wire != PostgresColumn::Wire::real_array)
                shown.push_back(sql_name(column.name));
        }
        const std::size_t space = row.find(' ');
        const PostgresRows found =
            connection_.run(fmt::format("SELECT to_json(weirline_row) FROM (SELECT {} FROM {} WHERE tableoid "
                                        "= $1 AND ctid = $2) weirline_row",
                                        fmt::join(shown, ", "), table_.name()),
                            {row.substr(0, space), row.substr(space + 1)});
        return JsonParser().parse(found.at(0, 0)).object();
    }

private:
    std::string matching() const { return table_.search_expression() + " @@ $1::tsquery"; }

    // Empty if every row has to be read.
    std::string narrowing_query(const std::vector<SearchTerm>& terms) {
        if (!connection_
                 .run(fmt::format("SELECT to_regclass($1) IS NOT NULL FROM {} OFFSET {} LIMIT 1",
                                  table_.name(), most_candidates),
                      {table_.beside(table_.search_index())})
                 .holds())
            return "";
        connection_.run("SET LOCAL enable_seqscan = off");
        std::vector<std::pair<std::int64_t, std::string>> by_rarity;
        const auto is_in_index = [&](const SearchTerm& term) {
            const std::string query =
                connection_
                    .run(fmt::format("SELECT array_to_string(tsvector_to_array({}($1)), ' | ')",
                                     table_.beside("weirline_words")),
                         {term.word})
                    .text(0, 0);
            const std::int64_t rows =
                query.empty()
                    ? 0
                    : connection_
                          .run(fmt::format("SELECT count(*) FROM (SELECT FROM {} WHERE {} LIMIT {}) found",
                                           table_.name(), matching(), most_candidates),
                               {query})
                          .number(0, 0);
            if (rows > 0) by_rarity.emplace_back(rows, query);
            return rows > 0;
        };
        if (needs_scan(terms, is_in_index, [this](const RowVisitor& visit) { scan("", visit); })) return "";
        std::ranges::sort(by_rarity);
        std::string query;
        for (std::int64_t rows = 0; const auto& [count, word] : by_rarity) {
            rows += count;
            if (rows <= most_candidates) query += (query.empty() ? "" : " | ") + word;
        }
        return query;
    }

    void scan(const std::string& query, const RowVisitor& visit) {
        std::string sql = fmt::format("SELECT {}", row_name);
        std::vector<std::string_view> texts;
        for (const std::string& name : options_.search) {
            if (const PostgresColumn* column = table_.find(name)) sql += ", " + sql_name(column->name);
        }
        sql += " FROM " + table_.name();
        query.empty() ? connection_.stream(sql) : connection_.stream(sql + " WHERE " + matching(), {query});
        while (const PostgresRows row = connection_.next_row()) {
            texts.clear();
            for (int index = 1; index < PQnfields(row.get()); ++index) texts.push_back(row.at(0, index));
            visit(row.at(0, 0), texts);
        }
    }

    const PostgresOptions options_;
    PostgresConnection connection_;
    PostgresTable table_;
};

}  // namespace

std::unique_ptr<SearchTable> open_for_search(const PostgresOptions& options) {
    return std::make_unique<PostgresSearch>(options);
}

}  // namespace weirline::stages
