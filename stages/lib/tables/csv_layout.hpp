#pragma once

#include "lib/tables/csv_options.hpp"
#include "lib/tables/line_reader.hpp"

#include <deque>
#include <optional>

namespace weirline::stages {

struct CsvHints : CsvOptions {
    bool has_no_header() const { return header && header->is_none(); }
    // The lines above it are left out.
    std::size_t first_line() const { return header && !header->is_none() ? header->number : 1; }

    char likely_delimiter = ',';  // By the file's extension. It wins a tie.
    // One that the header must have. Without a header, the name of the only column.
    std::optional<std::string> column{};
    std::optional<std::size_t> columns{};  // Without a header: how many, if that is known.
};

struct CsvLayout {
    char delimiter = ',';
    std::size_t first_line = 1;  // The header's, or else the first row's.
    bool skips_title = false;
    std::size_t columns = 0;
};

// Works out from a file's first lines what `hints` leaves open. Throws StageError where two readings
// are both likely.
CsvLayout find_csv_layout(const std::deque<Line>& sample, CsvHints hints);

}  // namespace weirline::stages
