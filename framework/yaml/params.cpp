#include "params.hpp"

#include <weirline/suggest.hpp>

#include <algorithm>
#include <cstdlib>

namespace weirline::yaml {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::size_t longest_value = std::size_t{16} << 20U;

bool is_in_query_or_password(std::string_view url, std::size_t offset) {
    if (url.substr(0, offset).find('?') != nowhere) return true;
    const std::size_t scheme_end = url.find("://");
    const std::size_t authority = scheme_end == nowhere ? 0 : scheme_end + 3;
    const std::size_t at_sign = url.substr(0, url.find('?', offset)).rfind('@');
    return at_sign != nowhere && offset >= authority && offset < at_sign &&
           url.find('/', authority) > offset && url.find(':', authority) < at_sign &&
           url.find(':', authority) < offset;
}

bool is_secret(const Config& scalar, std::size_t offset, Secrecy secrecy) {
    if (scalar.faulty || secrecy == Secrecy::none) return false;
    return secrecy == Secrecy::all || is_in_query_or_password(scalar.text, offset);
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
    for (std::size_t open = rest.find("${"); open != nowhere; open = rest.find("${")) {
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
    if (const auto param = values_.find(name); param != values_.end()) {
        value = param->second.text;
        scalar.faulty = scalar.faulty || param->second.faulty;
        for (const Config::Substitution& inner : param->second.substitutions) {
            scalar.substitutions.push_back({inner.name, scalar.text.size() + inner.offset, inner.length});
        }
    } else if (const char* variable = std::getenv(name.c_str())) {
        value = variable;
    }
    if (default_at != nowhere && value.value_or("").empty()) value = reference.substr(default_at + 2);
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
    if (!value->empty()) scalar.substitutions.push_back({name, scalar.text.size(), value->size()});
    scalar.text += *value;
}

void Params::check_overrides() const {
    for (const auto& entry : overrides_) {
        if (known_.contains(entry.first)) continue;
        throw std::invalid_argument("the pipeline has no param " + in_quotes(entry.first) +
                                    did_you_mean(entry.first, {known_.begin(), known_.end()}));
    }
}

void collect_secrets(const Config& option, Secrecy secrecy, Secrets& secrets) {
    for (const auto& [name, offset, length] : option.substitutions) {
        if (is_secret(option, offset, secrecy)) secrets.add(name, option.text.substr(offset, length));
    }
    for (const Config& child : option.children) collect_secrets(child, secrecy, secrets);
}

std::string without_secrets(const Config& scalar, Secrecy secrecy) {
    std::string text;
    std::size_t copied = 0;
    for (const auto& [name, offset, length] : scalar.substitutions) {
        if (!is_secret(scalar, offset, secrecy)) continue;
        if (offset > copied) text.append(scalar.text, copied, offset - copied);
        copied = std::max(copied, offset + length);
    }
    return text.append(scalar.text, copied);
}

}  // namespace weirline::yaml
