#include "lib/sql/row_encoder.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace weirline::stages {
namespace {

// A cell is its column, a letter for its type and its bytes, the first and last each as "LENGTH:BYTES".
void add_part(std::string_view bytes, std::string& row) {
    row.append(std::to_string(bytes.size())).append(":").append(bytes);
}

std::string_view take_part(std::string_view& row) {
    const std::size_t colon = row.find(':');
    const std::string_view part = row.substr(colon + 1, number_in<std::size_t>(row.substr(0, colon)).value());
    row.remove_prefix(colon + 1 + part.size());
    return part;
}

char type_of_number(std::string_view digits) {
    if (number_in<std::int64_t>(digits)) return 'i';
    return digits.find_first_of(".eE") != std::string_view::npos && number_in<double>(digits) ? 'r' : 'n';
}

// An empty cell of a CSV file is no number.
bool is_absent(const Json* value, std::optional<ColumnType> type) {
    return value == nullptr || value->is(Json::Type::null) ||
           (type && type != ColumnType::text && value->is(Json::Type::string) && trim(value->text()).empty());
}

void add_typed(const std::string& column, ColumnType type, const Json& value, std::string& row) {
    if (type == ColumnType::text) return add_part(to_text(value), row += 't');
    const std::optional<std::string> digits =
        value.is(Json::Type::boolean) ? (value.is_true() ? "1" : "0") : digits_for(value.text(), type);
    if (digits) return add_part(*digits, row += type == ColumnType::integer ? 'i' : 'r');
    throw StageError(
        "wrong_type",
        fmt::format(R"(the column {} takes {}, not {}; mend the value, or change "types")", in_quotes(column),
                    type == ColumnType::integer ? "a whole number of 64 bits" : "a number such as 1234.5",
                    in_quotes(to_text(value))));
}

}  // namespace

void RowEncoder::encode(const Record& record, std::string& row) {
    std::vector<std::string> names;
    bool names_document = !options_.replace_by;
    const auto take = [&](const std::string& column, std::string_view field, const Json* value) {
        if (is_absent(value, options_.type_of(column))) return;
        add(column, field, *value, row);
        names.push_back(ascii_lower(column));
        names_document = names_document || is_same_column(column, *options_.replace_by);
    };
    for (const auto& [column, field] : options_.columns)
        take(column, field.parts().back(), record.find(field));
    for (std::size_t index = 0; options_.columns.empty() && index < record.fields().size(); ++index) {
        const Record::Field& field = record.fields()[index];
        take(field.name, field.name, &field.value);
    }
    if (!names_document) {
        throw StageError("missing_field", "the record has no value for " + in_quotes(*options_.replace_by) +
                                              ", which names its document");
    }
    if (names.empty())
        throw StageError("missing_field", "the record has a value for no column" + record.hint_for(""));
    std::ranges::sort(names);
    if (const auto twin = std::ranges::adjacent_find(names); twin != names.end())
        throw StageError("column",
                         "two fields would go into the column " + in_quotes(*twin) + "; give \"columns\"");
    note_columns(names);
}

std::optional<std::string> RowEncoder::document_cell(const Record& record) const try {
    std::string row;
    const auto take = [&](const std::string& column, const Json* value) {
        if (!is_absent(value, options_.type_of(column)) && is_same_column(column, *options_.replace_by))
            add(column, "", *value, row);
    };
    for (const auto& [column, field] : options_.columns) take(column, record.find(field));
    for (const Record::Field& field : record.fields())
        take(field.name, options_.columns.empty() ? &field.value : nullptr);
    return row.empty() ? std::nullopt : std::optional(row);
} catch (const StageError&) {
    return std::nullopt;
}

void RowEncoder::add(const std::string& column, std::string_view field, const Json& value,
                     std::string& row) const {
    if (column.find('\0') != std::string::npos || is_same_column(column, "rowid"))
        throw StageError("column", in_quotes(column) + " cannot be the name of a column; give \"columns\"");
    add_part(column, row);
    if (const auto type = options_.type_of(column)) return add_typed(column, *type, value, row);
    const bool is_listed = options_.lists_vector(column);
    const auto vector = is_listed || field == "embedding" ? value.floats() : std::nullopt;
    if (is_listed && !vector)
        throw StageError("wrong_type", "the column " + in_quotes(column) + " takes a list of numbers");
    if (vector) {
        add_part({reinterpret_cast<const char*>(vector->data()), vector->size() * sizeof(float)}, row += 'b');
    } else if (value.is(Json::Type::string)) {
        add_part(value.text(), row += 't');
    } else if (value.is(Json::Type::boolean)) {
        add_part(value.is_true() ? "1" : "0", row += 'o');
    } else {
        add_part(to_json(value), row += value.is(Json::Type::number) ? type_of_number(value.text()) : 'j');
    }
}

void RowEncoder::note_columns(const std::vector<std::string>& names) {
    const std::lock_guard lock(mutex_);
    const auto is_new = [this](const std::string& name) { return !seen_.contains(name); };
    if (seen_.size() + std::ranges::count_if(names, is_new) > TableOptions::most_columns)
        throw StageError("column", "a table has at most " + std::to_string(TableOptions::most_columns) +
                                       " columns; give \"columns\"");
    seen_.insert(names.begin(), names.end());
}

void RowEncoder::warn_of_empty_columns(const Recovery& recovery) {
    if (recovery.mark && !recovery.is_fresh) return;
    const std::lock_guard lock(mutex_);
    std::vector<std::string> empty;
    for (const auto& [column, field] : options_.columns) {
        if (!seen_.empty() && !seen_.contains(ascii_lower(column))) empty.push_back(column);
    }
    for (const auto& [column, type] : options_.types) {
        if (options_.columns.empty() && !seen_.empty() && !seen_.contains(ascii_lower(column)))
            empty.push_back(column);
    }
    for (const std::string& column : empty)
        recovery.notes.warn("no record had a value for the column " + in_quotes(column));
}

std::vector<EncodedCell> cells_of(std::string_view row) {
    std::vector<EncodedCell> cells;
    while (!row.empty()) {
        EncodedCell& cell = cells.emplace_back(EncodedCell{take_part(row)});
        cell.type = static_cast<EncodedCell::Type>(row.at(0));
        row.remove_prefix(1);
        cell.bytes = take_part(row);
    }
    return cells;
}

void append_text_cell(std::string& row, std::string_view column, std::string_view text) {
    add_part(column, row);
    add_part(text, row += 't');
}

std::optional<std::string> digits_for(std::string_view text, ColumnType type) {
    text = trim(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    if (type == ColumnType::real) {
        const auto real = number_in<double>(text);
        return real && std::isfinite(*real) ? std::optional(std::string(text)) : std::nullopt;
    }
    // Spreadsheets and data frames write 3 as 3.0.
    if (const std::size_t last = text.find_last_not_of('0');
        last != std::string_view::npos && text[last] == '.')
        text = text.substr(0, last);
    const auto whole = number_in<std::int64_t>(text);
    return whole ? std::optional(std::to_string(*whole)) : std::nullopt;
}

}  // namespace weirline::stages
