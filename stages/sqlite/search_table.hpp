#pragma once

#include "sqlite/options.hpp"

#include <weirline/search.hpp>

namespace weirline::stages {

std::unique_ptr<SearchTable> open_for_search(const SqliteOptions& options);

}  // namespace weirline::stages
