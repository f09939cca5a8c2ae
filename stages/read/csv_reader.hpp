#pragma once

#include "read/csv_layout.hpp"
#include "read/record_reader.hpp"

namespace weirline::stages {

std::unique_ptr<RecordReader> read_csv(LineReader lines, CsvHints hints);

}  // namespace weirline::stages
