#pragma once

#include "postgres/catalog.hpp"

#include <compare>

namespace weirline::stages {

// Whose a row is: a state, and one of its owners. It is stored as a uuid.
struct RowTag {
    auto operator<=>(const RowTag&) const = default;
    std::string text() const;
    static RowTag parse(std::string_view uuid);

    std::int64_t writer = 0;
    Owner owner = no_owner;
};

struct TaggedRow {
    RowTag tag;
    std::string entry;  // From RowEncoder. A cell without a column's name has the document's.
};

std::string document_in(const std::string& entry);

// Puts rows into the user's table and takes them out again, inside a transaction. A row's tag is in the table
// itself if that has the column for it, and else in `weirline_rows`, under the row's primary key.
class RowStore {
public:
    // Rows that have been turned into the binary format.
    struct Load {
        std::vector<PostgresColumn> columns;
        bool has_json = false;  // The columns that have no binary format here share a last field.
        std::string bytes;
        std::vector<std::size_t> starts;  // Of each row, and then the end.
        std::vector<const TaggedRow*> rows;
    };

    RowStore(PostgresConnection& connection, PostgresTable& table, const PostgresOptions& options,
             bool tracks_rows)
        : connection_(connection), table_(table), options_(options), tracks_rows_(tracks_rows) {}

    // Rows go in together only if they leave the same columns to their defaults.
    std::vector<std::span<const TaggedRow>> runs_of(std::span<const TaggedRow> rows) const;
    // Gives the table the columns that it needs. `refuse` gets the rows whose values do not fit.
    Load prepare(std::span<const TaggedRow> rows,
                 const std::function<void(const TaggedRow&, const Error&)>& refuse);
    void insert(const Load& load, std::size_t first, std::size_t end);

    // A condition is SQL over `tag`.
    static std::string among(std::span<const RowTag> tags);
    static std::string of_writers(std::span<const std::int64_t> writers);
    bool has_rows(const std::string& condition);
    void remove(const std::string& condition);
    void retag(const std::string& condition, RowTag to);
    // Into the table NAME.old.
    void copy_aside(const std::string& condition);
    // Removes the rows of these values of `replace_by`, but for those whose tag meets `spared`.
    void remove_documents(std::span<const std::string> documents, const std::string& spared);

private:
    bool tags_in_table() const { return table_.find(PostgresTable::owner_column) != nullptr; }
    bool tags_beside() const { return !tags_in_table() && !table_.key_columns().empty(); }
    void append_row(Load& load, const TaggedRow& row) const;
    void insert_through_staging(const Load& load, std::string_view bytes,
                                std::span<const TaggedRow* const> rows);
    // SQL for what the table's row `t` has as its key and as its tag, and for whether that meets the
    // condition.
    std::string key_of_row() const;
    std::string tag_of_row() const;
    std::string row_meets(const std::string& condition) const;
    std::string notes() const { return table_.beside("weirline_rows"); }

    PostgresConnection& connection_;
    PostgresTable& table_;
    const PostgresOptions& options_;
    const bool tracks_rows_;
    std::string staging_columns_;
};

}  // namespace weirline::stages
