#include "params.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <cstdlib>

namespace weirline::yaml {
namespace {

constexpr std::size_t longest_value = std::size_t{16} << 20U;
constexpr std::size_t most_empty_names = 256;

// Whether a param's default, as it was typed, gives text even if no name in it is set.
bool has_own_text(std::string_view typed) {
    if (!typed.starts_with("${")) return !typed.empty();
    const std::size_t close = typed.find('}');
    if (close == std::string_view::npos) return true;
    return typed.substr(0, close).find(":-") < close - 2 || has_own_text(typed.substr(close + 1));
}

}  // namespace

Params::Params(const Config* declared, const std::map<std::string, std::string>& overrides,
               ConfigProblems& problems, Shard shard)
    : overrides_(overrides), problems_(problems) {
    for (const auto& [name, value] : overrides) values_[name].text = value;
    // So that one file serves with --shard and without.
    if (shard.count > 1 || !overrides.contains("shard")) values_["shard"].text = std::to_string(shard.index);
    if (declared == nullptr || declared->kind == Config::Kind::null) return;
    if (declared->kind != Config::Kind::map) {
        problems_.attempt([&] { reject(*declared, "a map of names and defaults"); });
        return;
    }
    for (Config param : declared->children) {
        known_.insert(param.key);
        if (param.kind == Config::Kind::scalar) note_default(param);
        // A param without a default has to come from the command line or the environment.
        if (overrides.contains(param.key) || (param.key == "shard" && shard.count > 1) ||
            param.kind == Config::Kind::null)
            continue;
        if (param.kind == Config::Kind::scalar) {
            substitute_scalar(param);
        } else {
            param.faulty = !problems_.attempt([&] { reject(param, "a single value"); });
        }
        values_[param.key] = param;
    }
}

void Params::substitute(Config& config) {
    if (config.kind == Config::Kind::scalar) substitute_scalar(config);
    for (Config& child : config.children) substitute(child);
}

void Params::substitute_scalar(Config& scalar) {
    const std::string typed = std::exchange(scalar.text, {});
    std::string_view rest = typed;
    for (std::size_t open = rest.find("${"); open != std::string_view::npos; open = rest.find("${")) {
        scalar.text += rest.substr(0, open);
        if (open > 0 && rest[open - 1] == '$') {
            scalar.text += '{';
            rest.remove_prefix(open + 2);
            continue;
        }
        // A default may hold a {{placeholder}}, so braces are matched.
        std::size_t close = open + 2;
        for (int depth = 1;
             close < rest.size() && (depth += (rest[close] == '{') - (rest[close] == '}')) > 0;)
            ++close;
        if (close == rest.size() || scalar.text.size() > longest_value) {
            problems_.add(scalar.position, close == rest.size()
                                               ? "\"${\" has no \"}\"; write \"$${\" for a literal one"
                                               : "this value is over " + to_string(Bytes{longest_value}));
            scalar.faulty = true;
            scalar.text.clear();
            return;
        }
        append_reference(scalar, rest.substr(open + 2, close - open - 2));
        rest.remove_prefix(close + 1);
    }
    scalar.text += rest;
}

void Params::append_reference(Config& scalar, std::string_view reference) {
    const std::size_t default_at = reference.find(":-");
    const std::string name(reference.substr(0, default_at));
    std::optional<std::string> value;
    bool is_from_environment = false;
    if (const auto param = values_.find(name); param != values_.end()) {
        value = param->second.text;
        scalar.faulty = scalar.faulty || param->second.faulty;
        for (const Config::Substitution& inner : param->second.substitutions) {
            // Nested params would otherwise double their empty names at each level.
            if (inner.length == 0 && scalar.substitutions.size() >= most_empty_names) continue;
            scalar.substitutions.emplace_back(inner).offset += scalar.text.size();
        }
    } else if (const char* variable = std::getenv(name.c_str())) {
        value = variable;
        is_from_environment = !value->empty();
    }
    if (default_at != std::string_view::npos && value.value_or("").empty())
        value = reference.substr(default_at + 2);
    if (!value) {
        std::vector<std::string> params;
        params.reserve(values_.size());
        for (const auto& entry : values_) params.push_back(entry.first);
        const std::string hint = did_you_mean(name, params);
        problems_.add(
            scalar.position,
            "${" + name + "} is not set" +
                (hint.empty() ? "; give it with --set " + name + "=… or in the environment" : hint));
        scalar.faulty = true;
        return;
    }
    known_.insert(name);
    const bool has_inline_default = default_at != std::string_view::npos && default_at + 2 < reference.size();
    scalar.substitutions.push_back({name, scalar.text.size(), value->size(), is_from_environment,
                                    has_inline_default || has_default(name)});
    scalar.text += *value;
}

void Params::check_overrides() const {
    for (const auto& entry : overrides_) {
        if (known_.contains(entry.first)) continue;
        throw std::invalid_argument("the pipeline has no param " + in_quotes(entry.first) +
                                    did_you_mean(entry.first, {known_.begin(), known_.end()}));
    }
}

std::vector<std::string> Params::names() const {
    std::set<std::string> all = known_;
    all.insert(in_defaults_.begin(), in_defaults_.end());
    return {all.begin(), all.end()};
}

void Params::note_default(const Config& param) {
    const std::string& typed = param.text;
    if (has_own_text(typed)) with_default_.insert(param.key);
    for (std::size_t open = typed.find("${"); open != std::string_view::npos;
         open = typed.find("${", open + 2))
        in_defaults_.insert(typed.substr(open + 2, typed.find_first_of(":}", open) - open - 2));
}

}  // namespace weirline::yaml
