#include "sqlite/search_table.hpp"

#include "lib/search/ranking.hpp"
#include "sqlite/table.hpp"

#include <weirline/suggest.hpp>

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <filesystem>

namespace weirline::stages {
namespace {

class SqliteSearch final : public SearchTable {
public:
    explicit SqliteSearch(const SqliteOptions& options)
        : options_(options), database_(options.path), table_(sql_name(options.table)) {
        database_.script("PRAGMA query_only = ON; BEGIN");
    }

    bool has_table() { return has_object(database_, options_.table); }

    std::vector<RankedRow> by_words(std::string_view question, std::size_t top) override {
        const std::vector<SearchTerm> terms = terms_of(question);
        if (terms.empty()) return {};
        const RowScan scan = [this](const RowVisitor& visit) { scan_texts(visit); };
        const std::string index = sql_name(options_.table + "_search");
        const auto phrase = [](const SearchTerm& term) {
            return '"' + term.word + (term.is_stem ? "\"*" : "\"");
        };
        const auto is_in_index = [&](const SearchTerm& term) {
            return database_.number(fmt::format("SELECT 1 FROM {}(?)", index), {phrase(term)}).has_value();
        };
        if (!has_index() || needs_scan(terms, is_in_index, scan)) return rank_by_scan(terms, scan, top);

        std::string query;
        for (const SearchTerm& term : terms) query += (query.empty() ? "" : " OR ") + phrase(term);
        std::vector<RankedRow> best;
        for (auto rows =
                 database_.query(fmt::format("SELECT rowid, -rank FROM {}(?) ORDER BY rank LIMIT ?", index),
                                 {query, static_cast<std::int64_t>(top)});
             rows.next();)
            best.push_back({std::string(rows.bytes(0)), std::get<double>(rows.value(1))});
        return best;
    }

    std::vector<RankedRow> by_meaning(const std::string& column, std::span<const float> vector,
                                      std::size_t top) override {
        TopRows best(top);
        std::vector<float> stored;
        for (auto rows = database_.query(fmt::format(
                 "SELECT _rowid_, {0} FROM {1} WHERE typeof({0}) = 'blob'", sql_name(column), table_));
             rows.next();) {
            const std::string_view bytes = rows.bytes(1);
            stored.resize(bytes.size() / sizeof(float));
            if (stored.empty()) continue;
            std::memcpy(stored.data(), bytes.data(), stored.size() * sizeof(float));
            best.offer(rows.bytes(0), cosine_similarity(vector, stored));
        }
        return best.take();
    }

    Json::Object columns_of(const std::string& row) override {
        Json::Object columns;
        auto cells = database_.query("SELECT * FROM " + table_ + " WHERE _rowid_ = ?", {row});
        const int count = cells.next() ? cells.column_count() : 0;
        for (int index = 0; index < count; ++index) {
            const SqlValue value = cells.value(index);
            if (std::holds_alternative<Blob>(value) || cells.name(index) == "rowid") continue;
            Json& json = columns.emplace_back(Json::Member{std::string(cells.name(index)), {}}).value;
            if (const auto* whole = std::get_if<std::int64_t>(&value)) json = *whole;
            if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real))
                json = Json::from_double(*real);
            if (const auto* text = std::get_if<std::string_view>(&value)) json = std::string(*text);
        }
        return columns;
    }

private:
    bool has_index() {
        return database_
            .number("SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE AND sql LIKE '%fts5%'",
                    {options_.table + "_search"})
            .has_value();
    }

    void scan_texts(const RowVisitor& visit) {
        std::string sql = "SELECT _rowid_";
        for (const std::string& column : options_.search) sql += ", " + table_ + "." + sql_name(column);
        std::vector<std::string_view> texts(options_.search.size());
        for (auto rows = database_.query(sql + " FROM " + table_); rows.next();) {
            for (std::size_t index = 0; index < texts.size(); ++index)
                texts[index] = rows.bytes(static_cast<int>(index + 1));
            visit(rows.bytes(0), texts);
        }
    }

    const SqliteOptions options_;
    Database database_;
    const std::string table_;
};

}  // namespace

std::unique_ptr<SearchTable> open_for_search(const SqliteOptions& options) {
    auto table = std::filesystem::exists(options.path) ? std::make_unique<SqliteSearch>(options) : nullptr;
    if (table && table->has_table()) return table;
    throw StageError("database", fmt::format("there is no table {} in {} yet; run the pipeline first",
                                             in_quotes(options.table), options.path));
}

}  // namespace weirline::stages
