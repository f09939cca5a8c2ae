#pragma once

// What the kinds that write a database's table have in common.

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

enum class ColumnType { text, integer, real };

void read_config(const Config& config, ColumnType& type);

struct TableOptions : Retention {
    static constexpr std::size_t most_columns = 1000;

    // What `types` says of it.
    std::optional<ColumnType> type_of(std::string_view column) const;
    bool lists_vector(std::string_view column) const;
    // The column that takes a field's vectors, if one does.
    std::optional<std::string> column_of_vectors(const std::string& field) const;
    // Reports what does not fit together.
    void check(StageDraft& draft) const;

    std::string table = "records";
    Named<FieldPath> columns;
    Named<ColumnType> types;
    std::vector<std::string> vectors;
    std::vector<std::string> search;
    std::optional<std::string> replace_by;
};

// `Options` derives from TableOptions.
template <class Options>
OptionSet<Options> with_table_options(OptionSet<Options> options) {
    return with_retention(
        options.option("table", &TableOptions::table, "It is made, or given more columns, if need be.")
            .option("columns", &TableOptions::columns,
                    "Columns, each with its field. By default, one for each top-level field.")
            .option("types", &TableOptions::types,
                    "Columns, each with `text`, `integer` or `real`. Their values are converted.")
            .option("vectors", &TableOptions::vectors,
                    "Columns to store as float32 vectors, beside any from a field `embedding`.")
            .option("search", &TableOptions::search, "Columns to index for full text.", changeable)
            .option("replace_by", &TableOptions::replace_by,
                    "The column that names a document, whose rows are swapped together."));
}

// Letter case does not tell columns apart.
bool is_same_column(std::string_view left, std::string_view right);
// A name as SQL takes it, whatever it holds.
std::string sql_name(std::string_view name);

}  // namespace weirline::stages
