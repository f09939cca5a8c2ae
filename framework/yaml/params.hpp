#pragma once

#include <weirline/shard.hpp>

#include <weirline/option_set.hpp>
#include <weirline/secrets.hpp>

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

private:
    void substitute_scalar(Config& scalar);
    void append_reference(Config& scalar, std::string_view reference);

    const std::map<std::string, std::string>& overrides_;
    ConfigProblems& problems_;
    std::map<std::string, Config> values_;
    std::set<std::string> known_;
};

// Adds those of an option's substitutions that `secrecy` covers.
void collect_secrets(const Config& option, Secrecy secrecy, Secrets& secrets);
// A scalar's text, with nothing in place of those.
std::string without_secrets(const Config& scalar, Secrecy secrecy);

}  // namespace weirline::yaml
