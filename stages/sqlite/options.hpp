#pragma once

#include <weirline/config.hpp>

namespace weirline::stages {

struct SqliteOptions {
    std::string path;
    std::string table = "records";
    Named<FieldPath> columns;
    std::vector<std::string> vectors;
    std::vector<std::string> search;
    std::optional<std::string> replace_by;
    bool prune = false;
};

}  // namespace weirline::stages
