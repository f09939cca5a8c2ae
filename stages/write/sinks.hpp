#pragma once

#include "write/formatter.hpp"

#include <weirline/template.hpp>
#include <weirline/work.hpp>

namespace weirline::stages {

// Writes every record into one file.
std::unique_ptr<StageWork> stream_sink(std::string path, std::unique_ptr<Formatter> formatter);

enum class IfExists { fail, skip, replace };

struct FilesSettings {
    Template path;
    std::optional<FieldPath> field;
    IfExists exists = IfExists::fail;
    std::string staging;  // A folder beside the files, where they wait until they are published.
};

// Writes a file for each record.
std::unique_ptr<StageWork> files_sink(FilesSettings settings);

}  // namespace weirline::stages
