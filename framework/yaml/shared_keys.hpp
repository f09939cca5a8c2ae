#pragma once

// The keys of the whole file, and those that every stage has beside its kind.

#include "limit_keys.hpp"
#include "state/settings.hpp"

namespace weirline::yaml {

struct FailureKeys {
    FailurePolicy policy = FailurePolicy::partial;
    std::optional<Config> to;
};

struct FileKeys : RunOptions {
    std::optional<std::string> name;
    Config params;
    Config secrets;
    Config stages;
    FailureKeys failures;
    std::optional<Config> state;
    std::vector<NamedLimit> limits;
    std::map<std::string, Config> of_registry;
};

struct StageKeys : StageOptions {
    std::optional<std::string> name;
    std::optional<std::vector<std::string>> from;
    std::optional<Config> when;
    std::optional<Template> key;
    std::optional<Template> version;
    std::optional<Duration> refresh;
    std::optional<state::Since> since;
    RateKeys pacing;
    std::vector<Config> limit_names;
};

OptionSet<FileKeys> file_keys(const Registry& registry, Shard shard = {});
OptionSet<StageKeys> stage_keys();

}  // namespace weirline::yaml
