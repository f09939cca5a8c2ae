#pragma once

#include <weirline/config.hpp>

#include <string>

namespace weirline::yaml {

// Throws ConfigError for text that is not YAML. Lesser faults, such as a repeated key, go to `problems`.
Config parse_yaml(const std::string& text, ConfigProblems& problems);

}  // namespace weirline::yaml
