#pragma once

#include "lib/tables/csv_layout.hpp"
#include "lib/tables/record_reader.hpp"

namespace weirline::stages {

std::unique_ptr<RecordReader> read_csv(LineReader lines, CsvHints hints);

}  // namespace weirline::stages
