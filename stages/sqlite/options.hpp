#pragma once

#include <weirline/config.hpp>
#include <weirline/sink.hpp>

namespace weirline::stages {

struct SqliteOptions : Retention {
    std::string path;
    std::string table = "records";
    Named<FieldPath> columns;
    std::vector<std::string> vectors;
    std::vector<std::string> search;
    std::optional<std::string> replace_by;
};

}  // namespace weirline::stages
