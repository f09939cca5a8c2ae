#include <weirline/config.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>

namespace weirline {
namespace {

const std::string& scalar(const Config& config, std::string_view expected) {
    if (config.kind != Config::Kind::scalar || config.faulty) reject(config, expected);
    return config.text;
}

template <class T>
T parsed(const Config& config, std::string_view expected, std::optional<T> (*parse)(std::string_view)) {
    const std::optional<T> value = parse(trim(scalar(config, expected)));
    if (!value) reject(config, expected);
    return *value;
}

std::optional<bool> parse_bool(std::string_view text) {
    const std::string word = ascii_lower(text);
    if (word == "true" || word == "yes" || word == "on") return true;
    if (word == "false" || word == "no" || word == "off") return false;
    return std::nullopt;
}

std::optional<std::size_t> parse_count(std::string_view text) {
    std::string digits(text);
    std::erase(digits, '_');
    std::size_t count = 0;
    const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
    if (problem != std::errc() || end != digits.data() + digits.size() || count >= no_bound)
        return std::nullopt;
    return count;
}

template <class T>
T constructed(const Config& config, std::string_view expected) {
    try {
        return T(scalar(config, expected));
    } catch (const std::invalid_argument& problem) {
        throw ConfigError(config, problem.what());
    }
}

}  // namespace

const Config* Config::find(std::string_view child_key) const {
    const auto found = std::ranges::find(children, child_key, &Config::key);
    return kind != Kind::map || found == children.end() ? nullptr : &*found;
}

bool Config::holds_secret() const {
    return !secrets.empty() || std::ranges::any_of(children, &Config::holds_secret);
}

ConfigError::ConfigError(const Config& at, std::string message) : std::runtime_error(message) {
    if (!at.faulty) problems.push_back({at.position, std::move(message)});
}

void reject(const Config& config, std::string_view expected) {
    std::string found = in_quotes(config.text);
    if (config.kind == Config::Kind::null) found = "empty";
    if (config.kind == Config::Kind::list) found = "a list";
    if (config.kind == Config::Kind::map) found = "a map";
    const std::string subject = config.key.empty() ? "this" : in_quotes(config.key);
    throw ConfigError(config, subject + " must be " + std::string(expected) + ", not " + found);
}

void read_config(const Config& config, std::string& value) { value = scalar(config, "text"); }
void read_config(const Config& config, bool& value) { value = parsed(config, "true or false", parse_bool); }
void read_config(const Config& config, std::size_t& value) {
    value = parsed(config, "a whole number", parse_count);
}
void read_config(const Config& config, Bytes& value) {
    value = parsed(config, "a size such as 512KiB or 10MB", parse_bytes);
}
void read_config(const Config& config, Duration& value) {
    value = parsed(config, "a time such as 250ms, 10s or 5m", parse_duration);
}
void read_config(const Config& config, FieldPath& value) {
    value = constructed<FieldPath>(config, "a field's name");
}
void read_config(const Config& config, Template& value) { value = constructed<Template>(config, "text"); }

void read_config(const Config& config, Json& value) {
    if (config.kind == Config::Kind::null) {
        value = {};
    } else if (config.kind == Config::Kind::list) {
        Json::Array elements;
        read_config(config, elements);
        value = std::move(elements);
    } else if (config.kind == Config::Kind::map) {
        Json::Object members;
        for (const Config& child : config.children)
            read_config(child, members.emplace_back(Json::Member{child.key, {}}).value);
        value = std::move(members);
    } else if (const std::string word = ascii_lower(config.text);
               !config.quoted && (word == "true" || word == "false")) {
        value = word == "true";
    } else {
        value = (config.quoted ? std::nullopt : Json::from_number_token(config.text)).value_or(config.text);
    }
}

}  // namespace weirline
