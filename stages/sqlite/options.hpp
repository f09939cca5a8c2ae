#pragma once

#include <weirline/config.hpp>
#include <weirline/sink.hpp>

namespace weirline::stages {

enum class ColumnType { text, integer, real };

void read_config(const Config& config, ColumnType& type);

struct SqliteOptions : Retention {
    std::string path;
    std::string table = "records";
    Named<FieldPath> columns;
    Named<ColumnType> types;
    std::vector<std::string> vectors;
    std::vector<std::string> search;
    std::optional<std::string> replace_by;
};

// What `types` says of it.
std::optional<ColumnType> type_of_column(const SqliteOptions& options, std::string_view column);

}  // namespace weirline::stages
