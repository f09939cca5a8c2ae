#pragma once

#include "lib/tables/record_reader.hpp"

namespace weirline::stages {

// For a file that holds one JSON list. It streams the elements, each as a line of JSON Lines would be read.
std::unique_ptr<RecordReader> read_json_list(LineReader lines, JsonFields fields);

}  // namespace weirline::stages
