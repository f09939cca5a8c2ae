// The input's lines are a template, and the values of the fields a, b and o.c.

#include "targets.hpp"

#include <weirline/error.hpp>
#include <weirline/template.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <filesystem>

namespace weirline::fuzz {
namespace {

std::string_view take_line(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    return line;
}

Record record_with(std::string_view a, std::string_view b, std::string_view c) {
    Record record{{"a", std::string(a)},
                  {"b", std::string(b)},
                  {"n", Json()},
                  {"o", Json::Object{{"l", Json::Array{1, true}}, {"c", std::string(c)}}}};
    record.key = std::make_shared<const std::string>("key");
    return record;
}

void check_escaping(std::string_view text) {
    std::string escaped;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool is_pair = text.substr(at).starts_with("{{");
        escaped += is_pair ? "{{{{" : text.substr(at, 1);
        at += is_pair ? 1 : 0;
    }
    const Template literal(escaped);
    require(literal.is_literal() && literal.render({}) == text, "any text can be written as a template");
}

// Its separators, with a mark for each part of the path that a server takes for a step.
std::string outline_of_url(std::string_view url) {
    std::string outline;
    for (std::size_t at = url.find_first_of("/?#&="); at < url.size();
         at = url.find_first_of("/?#&=", at + 1)) {
        outline += url[at];
        const std::string_view part = url.substr(at + 1, url.find_first_of("/?#", at + 1) - at - 1);
        if (at < url.find_first_of("?#") && url[at] == '/' && (part == "." || part == "..")) outline += '.';
    }
    return outline;
}

void check_url(const Template& url, const Record& record) try {
    require(
        outline_of_url(url.render_url(record)) == outline_of_url(url.render_url(record_with("x", "x", "x"))),
        "values do not change the shape of a URL", url.render_url(record));
} catch (const StageError& error) {
    require(error.error().kind == "url", "a URL is refused as one", error.what());
}

void check_path(const Template& name, const Record& record) try {
    const std::filesystem::path path = name.render_path(record);
    require(path.is_relative() && path.has_filename() && std::count(path.begin(), path.end(), "..") == 0 &&
                path.native().find('\0') == std::string::npos,
            "a path names a file inside its folder", path.native());
} catch (const StageError& error) {
    require(error.error().kind == "path", "a path is refused as one", error.what());
}

}  // namespace

bool templates(std::string_view input) {
    const std::string text = repair_utf8(std::string(input));
    std::string_view rest = text;
    const std::string_view source = take_line(rest);
    const std::string_view first = take_line(rest);
    const std::string_view second = take_line(rest);
    const Record record = record_with(first, second, rest);
    check_escaping(source);

    Template parsed;
    try {
        parsed = Template(source);
        require(is_utf8(parsed.render(record)), "a rendered template is UTF-8");
    } catch (const std::invalid_argument&) {
        return false;
    } catch (const StageError& error) {
        require(error.error().kind == "missing_field" && is_utf8(error.what()), "only a field can be amiss",
                error.what());
        return false;
    }
    check_path(parsed, record);
    if (!parsed.prefix().empty() && source.find('|') == std::string_view::npos) check_url(parsed, record);
    return true;
}

}  // namespace weirline::fuzz
