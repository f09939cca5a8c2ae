#pragma once

// The keys of the whole file, and those that every stage has beside its kind.

#include <weirline/option_set.hpp>
#include <weirline/options.hpp>

namespace weirline::yaml {

struct FailureKeys {
    FailurePolicy policy = FailurePolicy::partial;
    std::optional<Config> to;
};

struct FileKeys : RunOptions {
    std::optional<std::string> name;
    Config params;
    Config stages;
    FailureKeys failures;
};

struct StageKeys : StageOptions {
    std::optional<std::string> name;
    std::optional<std::vector<std::string>> from;
    std::optional<Config> when;
};

OptionSet<FileKeys> file_keys();
OptionSet<StageKeys> stage_keys();

}  // namespace weirline::yaml
