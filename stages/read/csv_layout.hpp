#pragma once

#include "read/line_reader.hpp"

#include <deque>
#include <optional>

namespace weirline::stages {

struct CsvHints {
    std::optional<char> delimiter;
    std::optional<std::size_t> header_line;
    char likely_delimiter = ',';          // By the file's extension. It wins a tie.
    std::optional<std::string> column{};  // One that the header must have.
};

struct CsvLayout {
    char delimiter = ',';
    std::size_t header_line = 1;
    bool skips_title = false;
};

// Works out from a file's first lines what `hints` leaves open. Throws StageError where two readings
// are equally good.
CsvLayout find_csv_layout(const std::deque<Line>& sample, CsvHints hints);

}  // namespace weirline::stages
