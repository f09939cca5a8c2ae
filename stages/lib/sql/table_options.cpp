#include "lib/sql/table_options.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline::stages {

void read_config(const Config& config, ColumnType& type) {
    Config lower = config;
    lower.text = ascii_lower(config.text);
    type = static_cast<ColumnType>(read_choice(lower, {"text", "integer", "real"}));
}

std::optional<ColumnType> TableOptions::type_of(std::string_view column) const {
    for (const auto& [name, type] : types) {
        if (is_same_column(name, column)) return type;
    }
    return std::nullopt;
}

bool TableOptions::lists_vector(std::string_view column) const {
    return std::ranges::any_of(vectors,
                               [&](const std::string& name) { return is_same_column(name, column); });
}

std::optional<std::string> TableOptions::column_of_vectors(const std::string& field) const {
    const auto filled =
        std::ranges::find_if(columns, [&](const auto& column) { return column.second.text() == field; });
    if (filled == columns.end() && !columns.empty()) return std::nullopt;
    const std::string& column = columns.empty() ? field : filled->first;
    return lists_vector(column) || field == "embedding" ? std::optional(column) : std::nullopt;
}

void TableOptions::check(StageDraft& draft) const {
    std::vector<std::string> names;
    const auto is_known = [&](const std::string& name) {
        return std::ranges::any_of(names,
                                   [&](const std::string& known) { return is_same_column(known, name); });
    };
    if (columns.size() > most_columns)
        return draft.problem("columns", "a table has at most " + std::to_string(most_columns) + " columns");
    for (const auto& [column, field] : columns) {
        if (is_known(column) || is_same_column(column, "rowid"))
            draft.problem("columns",
                          "the name " + in_quotes(column) + " is taken, in this or another letter case");
        names.push_back(column);
    }
    const auto check_known = [&](const char* option, const std::string& name) {
        if (!names.empty() && !is_known(name))
            draft.problem(option,
                          in_quotes(name) + R"( is not one of "columns")" + did_you_mean(name, names));
    };
    for (const std::string& name : search) check_known("search", name);
    for (const std::string& name : vectors) check_known("vectors", name);
    for (const auto& [name, type] : types) check_known("types", name);
    for (const std::string& name : vectors) {
        if (type_of(name)) draft.problem("types", in_quotes(name) + R"( is in "vectors" too)");
    }
    if (replace_by) check_known("replace_by", *replace_by);
    const std::string lower = ascii_lower(table);
    if (lower.empty() || lower.starts_with("weirline_") || lower.find('\0') != std::string::npos)
        draft.problem("table", in_quotes(table) + " cannot be the name of a table");
}

bool is_same_column(std::string_view left, std::string_view right) {
    return left.size() == right.size() && (left == right || ascii_lower(left) == ascii_lower(right));
}

std::string sql_name(std::string_view name) {
    std::string text = "\"";
    for (const char letter : name) text.append(letter == '"' ? 2 : 1, letter);
    return text + '"';
}

}  // namespace weirline::stages
