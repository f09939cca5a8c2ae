#pragma once

#include "write/file_reader.hpp"
#include "write/formatter.hpp"
#include "write/staged_files.hpp"

#include <weirline/sink.hpp>

namespace weirline::stages {

void warn_of_body(const Record& record, Notes& notes);

// For standard output, a pipe or a device. Unless it `gathers`, a record is out when its call ends.
std::unique_ptr<StageWork> stream_sink(std::string path, std::unique_ptr<Formatter> formatter, bool gathers);
std::unique_ptr<Sink> file_sink(std::string path, std::unique_ptr<Formatter> formatter, bool is_log);
// A file for each record.
std::unique_ptr<Sink> folder_sink(FilesSettings settings);

}  // namespace weirline::stages
