#pragma once

#include "sqlite/options.hpp"

#include <weirline/durable_sink.hpp>

namespace weirline::stages {

std::unique_ptr<DurableSink> table_sink(SqliteOptions options);

}  // namespace weirline::stages
