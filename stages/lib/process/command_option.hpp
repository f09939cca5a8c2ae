#pragma once

// The options `command` and `env` of a stage.

#include "lib/process/subprocess.hpp"

#include <weirline/stage_kind.hpp>

namespace weirline::stages {

// These two throw ConfigError.
std::vector<Config> words_of(const Config& command);
Template read_word(const Config& word);

// The program that the first word names, as yet without further arguments. It reports what is wrong.
Command program_of(const Config& option, Named<std::string> environment, StageDraft& draft);

}  // namespace weirline::stages
