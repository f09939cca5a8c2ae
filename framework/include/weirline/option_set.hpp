#pragma once

#include <weirline/config.hpp>

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace weirline {

// Which parts of an option are places made for a secret. A secret by its name is one in any option.
enum class Secrecy {
    none,
    all,
    url_query_and_password,  // The password, and query parameters such as `key`.
    headers,                 // In a map of HTTP headers, those such as Authorization.
    environment,             // None, but messages hide what a program's variables take from our own.
};

struct OptionRules {
    bool required = false;
    std::size_t minimum = 0;  // For a count, a size in bytes, or a time in nanoseconds.
    Secrecy secrecy = Secrecy::none;
    // It is a limit, or says where the input is, so a run may resume after it has changed.
    bool may_change = false;
};

inline constexpr OptionRules required{.required = true};
inline constexpr OptionRules changeable{.may_change = true};
inline constexpr OptionRules a_limit{.minimum = 1, .may_change = true};
constexpr OptionRules at_least(std::size_t minimum) { return {.minimum = minimum}; }

struct OptionInfo {
    std::string name;
    std::string help;
    OptionRules rules;
    std::vector<std::string> choices{};
    std::string default_text{};    // Empty if it has no plain default.
    std::string_view json_type{};  // "boolean" or "integer". Empty if other text may do too.
    // Reads a value and keeps nothing.
    std::function<void(const Config&)> try_reading{};
};

// The keys of the map that an option takes. Empty if it takes none, or keys of the user's choice.
std::vector<OptionInfo> keys_below(const OptionInfo& option);
// The place of the value among `choices`, in any letter case. Throws ConfigError if it is none of them.
std::size_t read_choice(const Config& config, const std::vector<std::string>& choices);

namespace detail {

// Calls `read` with each key's place in `options`, and throws one ConfigError for all that is wrong.
void read_options(const Config& config, const std::vector<OptionInfo>& options, const std::string& where,
                  const std::function<void(std::size_t, const Config&)>& read);

template <class T>
std::string text_of_default(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        return value ? "true" : "false";
    } else if constexpr (std::is_same_v<T, std::size_t>) {
        return value >= no_bound ? "" : std::to_string(value);
    } else if constexpr (std::is_same_v<T, Bytes> || std::is_same_v<T, Duration>) {
        return weirline::to_string(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        return value;
    } else if constexpr (std::is_same_v<T, FieldPath>) {
        return value.text();
    } else {
        return {};
    }
}

template <class T>
inline constexpr std::string_view json_type_of = std::is_same_v<T, bool>          ? "boolean"
                                                 : std::is_same_v<T, std::size_t> ? "integer"
                                                                                  : "";

template <class T>
void check_minimum(const Config& config, const T& value, std::size_t minimum) {
    if constexpr (std::is_same_v<T, std::size_t>) {
        if (value < minimum) reject(config, "at least " + std::to_string(minimum));
    } else if constexpr (std::is_same_v<T, Bytes>) {
        if (value.count < minimum) reject(config, "at least " + to_string(Bytes{minimum}));
    } else if constexpr (std::is_same_v<T, Duration>) {
        if (value < Duration(minimum)) reject(config, "longer than that");
    } else if constexpr (requires { value.has_value(); }) {
        check_minimum(config, *value, minimum);
    }
}

}  // namespace detail

// The keys of one map in a pipeline file, each declared once with the member of `Options` that it sets.
// A member's initial value is the key's default.
template <class Options>
class OptionSet {
public:
    template <class T, class Owner>
    OptionSet& option(std::string name, T Owner::*member, std::string help, OptionRules rules = {}) {
        return add({std::move(name),
                    std::move(help),
                    rules,
                    {},
                    detail::text_of_default(defaults().*member),
                    detail::json_type_of<T>},
                   [=](const Config& config, Options& options) {
                       read_config(config, options.*member);
                       detail::check_minimum(config, options.*member, rules.minimum);
                   });
    }

    template <class T, class Owner>
    OptionSet& choice(std::string name, T Owner::*member, std::string help,
                      Named<std::type_identity_t<T>> choices, OptionRules rules = {}) {
        std::vector<std::string> names;
        std::string preset;
        for (const auto& [choice, value] : choices) {
            names.push_back(choice);
            if (preset.empty() && defaults().*member == value) preset = choice;
        }
        return add({std::move(name), std::move(help), rules, names, preset},
                   [=](const Config& config, Options& options) {
                       options.*member = choices[read_choice(config, names)].second;
                   });
    }

    OptionSet& add(OptionInfo info, std::function<void(const Config&, Options&)> reader) {
        info.try_reading = [reader](const Config& config) {
            Options unused;
            reader(config, unused);
        };
        info_.push_back(std::move(info));
        readers_.push_back(std::move(reader));
        return *this;
    }

    // Sets what it can, and then throws ConfigError for the rest. `where` is like `stage "fetch"`.
    void read(const Config& config, Options& options, const std::string& where) const {
        detail::read_options(config, info_, where, [&](std::size_t index, const Config& value) {
            readers_[index](value, options);
        });
    }

    const std::vector<OptionInfo>& info() const { return info_; }

private:
    static const Options& defaults() {
        static const Options options{};
        return options;
    }

    std::vector<OptionInfo> info_;
    std::vector<std::function<void(const Config&, Options&)>> readers_;
};

}  // namespace weirline
