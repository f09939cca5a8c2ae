#pragma once

#include <weirline/template.hpp>
#include <weirline/units.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace weirline {

struct Position {
    std::size_t line = 1;
    std::size_t column = 1;
    auto operator<=>(const Position&) const = default;
};

// A part of a pipeline file, with anchors and merges resolved. Scalars are kept as they were typed.
struct Config {
    enum class Kind { null, scalar, list, map };
    // Where a ${name} was replaced in `text`.
    struct Substitution {
        std::string name;
        std::size_t offset = 0;
        std::size_t length = 0;
        bool is_from_environment = false;
        bool has_default = false;  // One that is not empty.
    };

    const Config* find(std::string_view child_key) const;
    // Whether a secret stands in it or below it, even an empty one.
    bool holds_secret() const;

    Kind kind = Kind::null;
    Position position;
    std::string key;  // In the map that holds it.
    Position key_position;
    std::string text;
    bool quoted = false;
    bool faulty = false;  // Its fault has been reported, so reading it reports nothing more.

    std::vector<Substitution> substitutions;
    // The parts of `text` that are secrets, each under its own name or that of its place.
    std::vector<Substitution> secrets;
    std::vector<Config> children;
};

struct ConfigProblem {
    Position position;
    std::string message;
};

class ConfigError : public std::runtime_error {
public:
    explicit ConfigError(std::vector<ConfigProblem> all)
        : std::runtime_error(all.empty() ? "a wrong setting" : all.front().message),
          problems(std::move(all)) {}
    ConfigError(const Config& at, std::string message);

    std::vector<ConfigProblem> problems;
};

// Collects the problems of several settings, so that the user sees them all in one go.
class ConfigProblems {
public:
    void add(Position position, std::string message) {
        problems_.push_back({position, std::move(message)});
        failed_ = true;
    }

    // Says whether `read` went through without a ConfigError.
    template <class Read>
    bool attempt(Read read) {
        try {
            read();
            return true;
        } catch (const ConfigError& error) {
            problems_.insert(problems_.end(), error.problems.begin(), error.problems.end());
            failed_ = true;
            return false;
        }
    }

    void throw_if_any() const {
        if (failed_) throw ConfigError(problems_);
    }

private:
    std::vector<ConfigProblem> problems_;
    bool failed_ = false;
};

// Throws a ConfigError which says that `config` should have been `expected`, such as "a whole number".
[[noreturn]] void reject(const Config& config, std::string_view expected);

// A map whose keys the user chooses, in the order given.
template <class T>
using Named = std::vector<std::pair<std::string, T>>;

// Each reads one type of setting, or throws ConfigError. Overload it for a type of your own.
void read_config(const Config& config, std::string& value);
void read_config(const Config& config, bool& value);
void read_config(const Config& config, std::size_t& value);
void read_config(const Config& config, Bytes& value);
void read_config(const Config& config, Duration& value);
void read_config(const Config& config, FieldPath& value);
void read_config(const Config& config, Template& value);
// A scalar without quotes that reads as a JSON number or boolean is one.
void read_config(const Config& config, Json& value);
inline void read_config(const Config& config, Config& value) { value = config; }

template <class T>
void read_config(const Config& config, std::optional<T>& value) {
    T given{};
    read_config(config, given);
    value = std::move(given);
}

// One value may stand for a list of one.
template <class T>
void read_config(const Config& config, std::vector<T>& values) {
    values.clear();
    if (config.kind != Config::Kind::list) return read_config(config, values.emplace_back());
    ConfigProblems problems;
    for (const Config& child : config.children)
        problems.attempt([&] { read_config(child, values.emplace_back()); });
    problems.throw_if_any();
}

template <class T>
void read_config(const Config& config, Named<T>& values) {
    if (config.kind != Config::Kind::map) reject(config, "a map of names and values");
    ConfigProblems problems;
    for (const Config& child : config.children) {
        problems.attempt([&] { read_config(child, values.emplace_back(child.key, T()).second); });
    }
    problems.throw_if_any();
}

}  // namespace weirline
