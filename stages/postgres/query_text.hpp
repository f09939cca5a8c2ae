#pragma once

#include <weirline/config.hpp>

namespace weirline::stages {

// A query from a pipeline file, without its comments. A ${name} inside quotes stays text, whatever it holds.
// Throws ConfigError where it could not.
std::string with_values_quoted(const Config& config);

}  // namespace weirline::stages
