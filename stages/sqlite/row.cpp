#include "sqlite/row.hpp"

#include <weirline/error.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

namespace weirline::stages {
namespace {

// A cell is its column, a letter for its type and its bytes, the first and last each as "LENGTH:BYTES".
void add_part(std::string_view bytes, std::string& row) {
    row.append(std::to_string(bytes.size())).append(":").append(bytes);
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
    Number number{};
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    return problem == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string_view take_part(std::string_view& row) {
    const std::size_t colon = row.find(':');
    const std::string_view part = row.substr(colon + 1, number_in<std::size_t>(row.substr(0, colon)).value());
    row.remove_prefix(colon + 1 + part.size());
    return part;
}

std::optional<std::string> as_vector(const Json& value) {
    if (!value.is(Json::Type::array)) return std::nullopt;
    std::string bytes;
    for (const Json& element : value.array()) {
        const auto number = element.is(Json::Type::number) ? number_in<double>(element.text()) : std::nullopt;
        if (!number || std::abs(*number) > std::numeric_limits<float>::max()) return std::nullopt;
        const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(*number));
        for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(bits >> shift);
    }
    return bytes;
}

// A whole number beyond 64 bits stays text, because a REAL would round it.
char type_of_number(std::string_view digits) {
    if (number_in<std::int64_t>(digits)) return 'i';
    return digits.find_first_of(".eE") != std::string_view::npos && number_in<double>(digits) ? 'r' : 't';
}

// An empty cell of a CSV file is no number.
bool is_absent(const Json* value, std::optional<ColumnType> type) {
    return value == nullptr || value->is(Json::Type::null) ||
           (type && type != ColumnType::text && value->is(Json::Type::string) && trim(value->text()).empty());
}

// The digits to store, or nothing if the value is no such number.
std::optional<std::string> as_number(const Json& value, ColumnType type) {
    if (value.is(Json::Type::boolean)) return value.is_true() ? "1" : "0";
    std::string_view text = trim(value.text());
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

void add_typed(const std::string& column, ColumnType type, const Json& value, std::string& row) {
    if (type == ColumnType::text) return add_part(to_text(value), row += 't');
    const std::optional<std::string> digits = as_number(value, type);
    if (digits) return add_part(*digits, row += type == ColumnType::integer ? 'i' : 'r');
    throw StageError(
        "wrong_type",
        fmt::format(R"(the column {} takes {}, not {}; mend the value, or change "types")", in_quotes(column),
                    type == ColumnType::integer ? "a whole number of 64 bits" : "a number such as 1234.5",
                    in_quotes(to_text(value))));
}

SqlValue value_of(char type, std::string_view bytes) {
    if (type == 'i') return number_in<std::int64_t>(bytes).value();
    if (type == 'r') return number_in<double>(bytes).value();
    return type == 't' ? SqlValue(bytes) : Blob{bytes};
}

}  // namespace

bool is_same_column(std::string_view left, std::string_view right) {
    return left.size() == right.size() && ascii_lower(left) == ascii_lower(right);
}

std::optional<ColumnType> type_of_column(const SqliteOptions& options, std::string_view column) {
    for (const auto& [name, type] : options.types) {
        if (is_same_column(name, column)) return type;
    }
    return std::nullopt;
}

void RowEncoder::encode(const Record& record, std::string& row) {
    std::vector<std::string> names;
    bool names_document = !options_.replace_by;
    const auto take = [&](const std::string& column, std::string_view field, const Json* value) {
        if (is_absent(value, type_of_column(options_, column))) return;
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

std::optional<std::string> RowEncoder::document_of(const Record& record) const try {
    std::string row;
    const auto take = [&](const std::string& column, const Json* value) {
        if (!is_absent(value, type_of_column(options_, column)) &&
            is_same_column(column, *options_.replace_by))
            add(column, "", *value, row);
    };
    for (const auto& [column, field] : options_.columns) take(column, record.find(field));
    for (const Record::Field& field : record.fields())
        take(field.name, options_.columns.empty() ? &field.value : nullptr);
    return row.empty() ? std::nullopt : std::optional(document_name(decode_row(row).front().value));
} catch (const StageError&) {
    return std::nullopt;
}

void RowEncoder::add(const std::string& column, std::string_view field, const Json& value,
                     std::string& row) const {
    if (column.find('\0') != std::string::npos || is_same_column(column, "rowid"))
        throw StageError("column", in_quotes(column) + " cannot be the name of a column; give \"columns\"");
    add_part(column, row);
    if (const auto type = type_of_column(options_, column)) return add_typed(column, *type, value, row);
    const bool is_listed = std::ranges::any_of(
        options_.vectors, [&](const std::string& name) { return is_same_column(name, column); });
    const auto vector = is_listed || field == "embedding" ? as_vector(value) : std::nullopt;
    if (is_listed && !vector)
        throw StageError("wrong_type", "the column " + in_quotes(column) + " takes a list of numbers");
    if (vector) {
        add_part(*vector, row += 'b');
    } else if (value.is(Json::Type::boolean)) {
        add_part(value.is_true() ? "1" : "0", row += 'i');
    } else {
        add_part(to_text(value), row += value.is(Json::Type::number) ? type_of_number(value.text()) : 't');
    }
}

void RowEncoder::note_columns(const std::vector<std::string>& names) {
    const std::lock_guard lock(mutex_);
    const auto is_new = [this](const std::string& name) { return !seen_.contains(name); };
    if (seen_.size() + std::ranges::count_if(names, is_new) > most_columns)
        throw StageError(
            "column", "a table has at most " + std::to_string(most_columns) + " columns; give \"columns\"");
    seen_.insert(names.begin(), names.end());
}

std::vector<std::string> RowEncoder::empty_columns() {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> empty;
    for (const auto& [column, field] : options_.columns) {
        if (!seen_.empty() && !seen_.contains(ascii_lower(column))) empty.push_back(column);
    }
    for (const auto& [column, type] : options_.types) {
        if (options_.columns.empty() && !seen_.empty() && !seen_.contains(ascii_lower(column)))
            empty.push_back(column);
    }
    return empty;
}

std::vector<Cell> decode_row(std::string_view row) {
    std::vector<Cell> cells;
    while (!row.empty()) {
        Cell& cell = cells.emplace_back(Cell{take_part(row), {}});
        const char type = row.at(0);
        row.remove_prefix(1);
        cell.value = value_of(type, take_part(row));
    }
    return cells;
}

const Cell* document_cell(const std::vector<Cell>& cells, const SqliteOptions& options) {
    const auto cell = std::ranges::find_if(cells, [&](const Cell& one) {
        return options.replace_by && is_same_column(one.column, *options.replace_by);
    });
    return cell == cells.end() ? nullptr : &*cell;
}

std::string document_name(const SqlValue& value) {
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return 'i' + std::to_string(*whole);
    if (const auto* real = std::get_if<double>(&value)) return fmt::format("r{}", *real);
    if (const auto* blob = std::get_if<Blob>(&value)) return 'b' + std::string(blob->bytes);
    return 't' + std::string(std::get<std::string_view>(value));
}

SqlValue document_value(std::string_view name) { return value_of(name.at(0), name.substr(1)); }

}  // namespace weirline::stages
