#include "lint.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace weirline::yaml {
namespace {

bool is_in_curly_quotes(std::string_view text) {
    const auto is_at = [&](std::string_view one, std::string_view other) {
        return text.starts_with(one) && text.ends_with(other);
    };
    return is_at("“", "”") || is_at("”", "”") || is_at("„", "“") || is_at("‘", "’");
}

}  // namespace

void refuse_curly_quotes(Config& config, ConfigProblems& problems) {
    for (Config& child : config.children) refuse_curly_quotes(child, problems);
    if (config.quoted || !is_in_curly_quotes(config.text)) return;
    problems.add(
        config.position,
        R"(these quotes are curly; write straight ones (") in their place, or round them to keep them)");
    config.faulty = true;
}

std::string bare_variable_at(std::string_view text, std::size_t offset) {
    if (!text.substr(offset).starts_with('$')) return {};
    text.remove_prefix(offset + 1);
    const std::string name(text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")));
    return name.size() > 1 && std::getenv(name.c_str()) != nullptr ? name : "";
}

std::string single_braced_field_in(std::string_view text) {
    for (std::size_t at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
        const std::string_view name = text.substr(at + 1, text.find_first_of("{}", at + 1) - at - 1);
        const auto is_of_name = [](unsigned char letter) {
            return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
        };
        if ((at == 0 || text[at - 1] != '{') && text.substr(at + 1 + name.size()).starts_with('}') &&
            !name.empty() && std::ranges::all_of(name, is_of_name))
            return std::string(name);
    }
    return {};
}

std::set<std::string> bare_variables_in(const Config& config) {
    std::set<std::string> names;
    for (const Config& child : config.children) names.merge(bare_variables_in(child));
    for (std::size_t at = config.text.find('$'); at != std::string::npos;
         at = config.text.find('$', at + 1)) {
        const auto covers = [at](const Config::Substitution& value) {
            return at >= value.offset && at < value.offset + value.length;
        };
        std::string name = bare_variable_at(config.text, at);
        if (!name.empty() && std::ranges::none_of(config.substitutions, covers))
            names.insert(std::move(name));
    }
    return names;
}

}  // namespace weirline::yaml
