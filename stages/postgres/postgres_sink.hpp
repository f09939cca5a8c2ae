#pragma once

#include "postgres/options.hpp"

namespace weirline::stages {

std::unique_ptr<Sink> postgres_sink(PostgresOptions options, std::string state_folder);
std::unique_ptr<SearchTable> open_for_search(const PostgresOptions& options);

}  // namespace weirline::stages
