#pragma once

// CSV that parses, and yet probably does not mean what it parses as. A doubt becomes an error that names the
// option which settles it, because a guess would lose rows in silence.

#include "lib/tables/csv_rows.hpp"

#include <span>

namespace weirline::stages {

inline constexpr std::size_t most_title_rows = 10;

// Whether `rows.front()`, which would be the header, is more like the rows below it than like names.
bool looks_like_data(std::span<const CsvRow> rows);

// A later row that is more like the header than `rows.front()` is, or null. That happens below a row that
// groups the columns, and below the title of a single column.
const CsvRow* find_rival_header(std::span<const CsvRow> rows);

// Whether `title` may be the header of a single column, whose values in `rows` happen to hold the delimiter.
bool may_head_one_column(const CsvRow& title, std::span<const CsvRow> rows, char delimiter);

// Whether a cell of several lines is rather several rows, between two quotes that have nothing to do with
// each other. `is_spaced`: in this file a space follows each delimiter.
bool swallows_rows(const CsvRow& row, char delimiter, bool is_spaced);

}  // namespace weirline::stages
