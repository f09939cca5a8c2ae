#include "sqlite/row.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

// A whole number beyond 64 bits stays text, because a REAL would round it.
SqlValue value_of(EncodedCell::Type type, std::string_view bytes) {
    switch (type) {
        case EncodedCell::Type::integer:
        case EncodedCell::Type::boolean: return number_in<std::int64_t>(bytes).value();
        case EncodedCell::Type::real: return number_in<double>(bytes).value();
        case EncodedCell::Type::vector: return Blob{bytes};
        default: return bytes;
    }
}

}  // namespace

std::vector<Cell> decode_row(std::string_view row) {
    std::vector<Cell> cells;
    for (const EncodedCell& cell : cells_of(row))
        cells.push_back({cell.column, value_of(cell.type, cell.bytes)});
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

SqlValue document_value(std::string_view name) {
    return value_of(static_cast<EncodedCell::Type>(name.at(0)), name.substr(1));
}

}  // namespace weirline::stages
