#pragma once

#include "write/formatter.hpp"
#include "write/staged_files.hpp"

#include <weirline/durable_sink.hpp>

namespace weirline::stages {

inline constexpr Bytes file_block = kibibytes(256);

void warn_of_body(const Record& record, Notes& notes);

// These write every record into one file. Unless it `gathers`, a record is out when its call ends.
std::unique_ptr<StageWork> stream_sink(std::string path, std::unique_ptr<Formatter> formatter, bool gathers);
std::unique_ptr<DurableSink> durable_stream(std::string path, std::unique_ptr<Formatter> formatter);

// These write a file for each record.
std::unique_ptr<StageWork> files_sink(FilesSettings settings);
std::unique_ptr<DurableSink> durable_files(FilesSettings settings);

}  // namespace weirline::stages
