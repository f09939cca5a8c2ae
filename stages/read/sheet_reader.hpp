#pragma once

#include "lib/tables/csv_reader.hpp"

namespace weirline::stages {

// The rows of one sheet of a workbook, with its header found as in CSV. Throws StageError.
std::unique_ptr<RecordReader> read_sheet(const std::shared_ptr<const Body>& file,
                                         const std::optional<std::string>& sheet, CsvHints hints,
                                         Bytes max_size, Notes& notes);

}  // namespace weirline::stages
