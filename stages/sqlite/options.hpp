#pragma once

#include "lib/sql/table_options.hpp"

namespace weirline::stages {

struct SqliteOptions : TableOptions {
    std::string path;
};

}  // namespace weirline::stages
