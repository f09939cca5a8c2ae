#include "table.hpp"

#include <weirline/text.hpp>
#include <weirline/units.hpp>

#include <fmt/format.h>

namespace weirline::runner {

std::string format_table(const std::vector<Row>& rows, std::size_t text_columns) {
    std::vector<std::size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], count_code_points(row[column]));
    }
    std::string table;
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            table += column < text_columns ? fmt::format("  {:<{}}", row[column], widths[column])
                                           : fmt::format("  {:>{}}", row[column], widths[column]);
        }
        table.resize(table.find_last_not_of(' ') + 1);
        table += '\n';
    }
    return table;
}

std::string format_count(std::uint64_t count) {
    return count >= no_bound ? "unbounded" : fmt::to_string(fmt::group_digits(count));
}

std::string format_bytes(std::size_t count) {
    return count >= no_bound ? "unbounded" : to_string(Bytes{count});
}

}  // namespace weirline::runner
