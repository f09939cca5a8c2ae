#pragma once

#include <weirline/shard.hpp>

#include <weirline/option_set.hpp>

#include <map>
#include <set>
#include <string>

namespace weirline::yaml {

// Replaces ${name} in values. It works on the parsed tree, so a value can never change the structure.
class Params {
public:
    // `declared` is the file's `params`, if any. A default may use the environment and earlier params.
    Params(const Config* declared, const std::map<std::string, std::string>& overrides,
           ConfigProblems& problems, Shard shard);

    void substitute(Config& config);
    // Throws std::invalid_argument for an override that the file neither declares nor has used.
    void check_overrides() const;

    // Every name that the file declares or has used so far.
    std::vector<std::string> names() const;
    // Whether `params` gives the name a default that is not empty.
    bool has_default(const std::string& name) const { return with_default_.contains(name); }
    const std::map<std::string, std::string>& overrides() const { return overrides_; }

private:
    void note_default(const Config& param);
    void substitute_scalar(Config& scalar);
    void append_reference(Config& scalar, std::string_view reference);

    const std::map<std::string, std::string>& overrides_;
    ConfigProblems& problems_;
    std::map<std::string, Config> values_;
    std::set<std::string> known_;
    std::set<std::string> with_default_;
    std::set<std::string> in_defaults_;  // Also in those that --set has replaced.
};

}  // namespace weirline::yaml
