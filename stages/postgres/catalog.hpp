#pragma once

#include "lib/sql/row_encoder.hpp"
#include "postgres/options.hpp"

#include <span>

namespace weirline::stages {

struct PostgresColumn {
    // How its values are sent. For `other` the server reads them from JSON.
    enum class Wire {
        text,
        smallint,
        integer,
        bigint,
        real,
        double_precision,
        numeric,
        boolean,
        json,
        jsonb,
        vector,
        real_array,
        other
    };

    std::string name;
    std::string type;  // As SQL spells it.
    Wire wire = Wire::other;
    bool is_key = false;        // It is part of the primary key.
    bool is_undecided = false;  // We made it, and it gets its type from its first value.
    bool may_widen = false;     // We made it for whole numbers, and it becomes numeric if a fraction comes.
    bool has_default = false;
};

// A table as the server's catalog describes it. It makes what the table lacks.
class PostgresTable {
public:
    // In a table that has this column, it says whose each row is.
    static constexpr const char* owner_column = "weirline_owner";
    static constexpr std::size_t longest_name = 63;

    PostgresTable(PostgresConnection& connection, const PostgresOptions& options);

    // Others may change the table, so each transaction looks again.
    void look();

    bool exists() const { return kind_ != 0; }
    bool is_view() const { return exists() && kind_ != 'r' && kind_ != 'p'; }
    bool takes_copy() const { return !is_view() && !has_row_security_; }
    bool has_unique_keys() const { return has_unique_keys_; }
    const std::vector<PostgresColumn>& columns() const { return columns_; }
    std::vector<const PostgresColumn*> key_columns() const;
    // In its own letter case, or else in any. Null if there is none.
    const PostgresColumn* find(std::string_view column) const;

    // Without its schema, and not for SQL.
    const std::string& plain_name() const { return name_; }
    // These are for SQL.
    std::string name() const { return beside(name_); }
    std::string beside(std::string_view name) const { return sql_name(schema_) + "." + sql_name(name); }
    // What the search index is on. Empty if the table lacks one of them.
    std::string search_expression() const;
    std::string search_index() const;

    // Makes the table, the columns that the options name, and the indexes.
    void prepare(bool tracks_rows);
    // Makes sure that the cell's column exists, and that a column of ours takes its value.
    void make_room(const EncodedCell& cell);

private:
    void locate();
    std::string type_for(const EncodedCell& cell) const;
    void add_column(std::string_view column, const std::string& type, const char* remark);
    void note(std::string_view column, const char* text);
    void index(const std::string& column);
    void index_for_search();

    PostgresConnection& connection_;
    const PostgresOptions& options_;
    std::string schema_;
    std::string name_;
    std::string vector_type_;  // Empty without pgvector.
    char kind_ = 0;
    bool has_row_security_ = false;
    bool has_unique_keys_ = false;
    std::vector<PostgresColumn> columns_;
};

}  // namespace weirline::stages
