#pragma once

#include "sqlite/options.hpp"

#include <weirline/sink.hpp>

namespace weirline::stages {

std::unique_ptr<Sink> table_sink(SqliteOptions options);

}  // namespace weirline::stages
