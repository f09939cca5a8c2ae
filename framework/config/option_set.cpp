#include <weirline/option_set.hpp>
#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>

namespace weirline {
namespace {

constexpr Duration network_timeout = std::chrono::seconds(30);

struct KeysFound {
    std::vector<OptionInfo> keys;
};

std::string listed(const std::vector<std::string>& names, std::string_view last_joint) {
    std::string list;
    for (const std::string& name : names) {
        if (&name != names.data()) list += &name == &names.back() ? last_joint : ", ";
        list += name;
    }
    return list;
}

// Known by its address, as it is no part of a file.
const Config& request_for_keys() {
    static const Config request = [] {
        Config empty_map;
        empty_map.kind = Config::Kind::map;
        return empty_map;
    }();
    return request;
}

}  // namespace

void detail::read_options(const Config& config, const std::vector<OptionInfo>& options,
                          const std::string& where,
                          const std::function<void(std::size_t, const Config&)>& read) {
    if (&config == &request_for_keys()) throw KeysFound{options};
    if (config.faulty || (config.kind != Config::Kind::map && config.kind != Config::Kind::null)) {
        reject(config, options.empty() ? "empty" : "a map such as {" + options.front().name + ": …}");
    }
    std::vector<std::string> names;
    names.reserve(options.size());
    for (const OptionInfo& option : options) names.push_back(option.name);

    ConfigProblems problems;
    std::string hints;
    for (const Config& child : config.children) {
        const auto name = std::ranges::find(names, child.key);
        if (name != names.end()) {
            problems.attempt([&] { read(static_cast<std::size_t>(name - names.begin()), child); });
            continue;
        }
        std::string hint = did_you_mean(child.key, names);
        hints += hint;
        if (child.key.find(':') != std::string::npos) hint = "; put a space after the colon";
        if (hint.empty()) hint = "; the keys here are " + listed(names, " and ");
        problems.add(child.key_position, "unknown key " + in_quotes(child.key) + " in " + where + hint);
    }
    for (const OptionInfo& option : options) {
        const bool misspelt = hints.find(in_quotes(option.name)) != std::string::npos;
        if (option.rules.required && config.find(option.name) == nullptr && !misspelt) {
            problems.add(config.position, in_quotes(option.name) + " is missing from " + where);
        }
    }
    problems.throw_if_any();
}

// A nested map's keys are declared where it is read, so the reader is asked.
std::vector<OptionInfo> keys_below(const OptionInfo& option) {
    try {
        if (option.try_reading) option.try_reading(request_for_keys());
    } catch (KeysFound& found) {
        return std::move(found.keys);
    } catch (const ConfigError&) {
        // It takes no map.
    }
    return {};
}

std::size_t read_choice(const Config& config, const std::vector<std::string>& choices) {
    const auto found = std::ranges::find(choices, ascii_lower(config.text), ascii_lower);
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
    try {
        reject(config, listed(choices, " or "));
    } catch (ConfigError& error) {
        for (ConfigProblem& problem : error.problems) problem.message += did_you_mean(config.text, choices);
        throw;
    }
}

bool names_shard(const Config* setting) {
    return setting != nullptr &&
           std::ranges::count(setting->substitutions, "shard", &Config::Substitution::name) > 0;
}

Position StageDraft::position_of(std::string_view option) const {
    const Config* given = options.find(option);
    return given == nullptr ? options.key_position : given->position;
}

void StageDraft::default_to_network_calls() {
    plan.execution = Execution::asynchronous;
    plan.options.timeout = plan.options.timeout.value_or(network_timeout);
    if (shared_keys.find("retry") == nullptr) plan.options.retry.attempts = usual_attempts;
}

void StageDraft::default_footprint(Footprint footprint) {
    if (shared_keys.find("footprint") == nullptr) plan.options.footprint = footprint;
}

void StageDraft::problem(std::string_view option, const std::string& message) {
    problems.add(position_of(option), "in stage " + in_quotes(plan.name) + ", " + message);
}

}  // namespace weirline
