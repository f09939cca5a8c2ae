#include "transform/lua_code.hpp"

#include "transform/lua_sandbox.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <cctype>

namespace weirline::stages {
namespace {

bool is_name_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_field_path(std::string_view code) {
    return !code.empty() && std::isalpha(static_cast<unsigned char>(code.front())) != 0 &&
           std::ranges::all_of(code, [](char letter) { return is_name_letter(letter) || letter == '.'; }) &&
           code != "true" && code != "false" && code != "nil" && code.find("..") == std::string_view::npos;
}

std::set<std::string, std::less<>> find_called(std::string_view code) {
    std::set<std::string, std::less<>> called;
    for (std::size_t start = 0; start < code.size(); ++start) {
        std::size_t end = start;
        while (end < code.size() && is_name_letter(code[end])) ++end;
        const std::string_view name = code.substr(start, end - start);
        std::string_view rest = code.substr(end);
        // A library is called through one of its members, or is `math` with its constants.
        const bool library = rest.starts_with('.') &&
                             (name == "string" || name == "table" || name == "math" || name == "utf8");
        while (library && !rest.empty() && (rest.front() == '.' || is_name_letter(rest.front())))
            rest.remove_prefix(1);
        const std::size_t next = name.empty() ? std::string_view::npos : rest.find_first_not_of(" \t");
        const bool member = start > 0 && (code[start - 1] == ':' ||
                                          (code[start - 1] == '.' && (start < 2 || code[start - 2] != '.')));
        const bool calls = next != std::string_view::npos && rest[next] == '(';
        if (!member && (calls || (library && name != "table"))) called.emplace(name);
        start = end;
    }
    return called;
}

// An expression that also has the number in quotes allows for text, and is left out.
std::vector<std::pair<std::string, std::string>> find_equated(std::string_view code) {
    const auto is_word_letter = [](char letter) {
        return is_name_letter(letter) || letter == '.' || letter == '#';
    };
    std::vector<std::pair<std::string, std::string>> equated;
    for (std::size_t at = 1; at + 1 < code.size(); ++at) {
        if (code.substr(at, 2) != "==" && code.substr(at, 2) != "~=") continue;
        const std::string_view before = trim(code.substr(0, at));
        const std::string_view after = trim(code.substr(at + 2));
        std::string name(std::find_if_not(before.rbegin(), before.rend(), is_word_letter).base(),
                         before.end());
        std::string number(after.begin(), std::ranges::find_if_not(after, is_word_letter));
        const std::string_view leading = trim(before.substr(0, before.size() - name.size()));
        if (!leading.empty() && !is_name_letter(leading.back()) && leading.back() != '(') continue;
        if (!is_field_path(name)) name.swap(number);
        if (is_field_path(name) && Json::from_number_token(number) &&
            code.find('"' + number + '"') == std::string_view::npos &&
            code.find('\'' + number + '\'') == std::string_view::npos)
            equated.emplace_back(std::move(name), std::move(number));
    }
    return equated;
}

// To Lua, {{field}} is a list in a list, which equals nothing. Empty if there is none outside quotes.
std::string_view find_placeholder(std::string_view code) {
    char quote = '\0';
    for (std::size_t at = 0; at < code.size(); ++at) {
        if (quote != '\0') {
            if (code[at] == quote) quote = '\0';
            if (code[at] == '\\') ++at;
        } else if (code[at] == '"' || code[at] == '\'') {
            quote = code[at];
        } else if (code.substr(at).starts_with("{{")) {
            const std::string_view rest = code.substr(at + 2);
            const std::size_t end = std::min(rest.find_first_of("{}"), rest.size());
            const std::string_view inner = trim(rest.substr(0, end));
            if (rest.substr(end).starts_with("}}") && is_field_path(inner)) return inner;
        }
    }
    return {};
}

// In `timestamp(timestamp)` the first is the helper and the second a field, but Lua looks both up alike.
std::string with_fields_as_arguments(std::string code) {
    for (const std::string name : {"timestamp", "words", "len", "base64", "json", "sha256"}) {
        const std::string call = name + "(" + name + ")";
        for (std::size_t at = code.find(call); at != std::string::npos; at = code.find(call, at + 1)) {
            const std::string_view before(code.data(), at);
            const bool is_quoted =
                (std::ranges::count(before, '"') | std::ranges::count(before, '\'')) % 2 == 1;
            if (!is_quoted &&
                (at == 0 || (!is_name_letter(before.back()) && before.back() != '.' && before.back() != ':')))
                code.insert(at + name.size() + 1, "record.");
        }
    }
    return code;
}

std::string advice_for(std::string_view code) {
    if (code.find("!=") != std::string_view::npos) return "; Lua writes != as ~=";
    if (code.find("&&") != std::string_view::npos || code.find("||") != std::string_view::npos)
        return "; Lua writes && and || as \"and\" and \"or\"";
    if (code.find("{{") != std::string_view::npos) return "; in an expression, a field needs no braces";
    if (code.find('=') != std::string_view::npos) return "; to compare, write ==";
    return "; text needs quotes of its own, as in \"'free'\"";
}

}  // namespace

LuaCode LuaCode::check(const Config& config, Form form) {
    const std::string_view text = trim(config.text);
    if (config.kind != Config::Kind::scalar || config.faulty || text.empty()) {
        reject(config, form == Form::script ? "a Lua script" : "a Lua expression");
    }
    LuaCode code{config.key, "local _ENV = ...; ", find_called(text), std::nullopt};
    code.source +=
        with_fields_as_arguments(form == Form::script ? config.text : "return (" + config.text + "\n)");
    try {
        LuaSandbox().protect([&](lua_State* lua) {
            if (luaL_loadbufferx(lua, code.source.data(), code.source.size(), ("=" + code.name).c_str(),
                                 "t") != LUA_OK)
                lua_error(lua);
        });
    } catch (const StageError& error) {
        throw ConfigError(config, std::string("not valid Lua: ") + error.what() +
                                      (form == Form::script ? "" : advice_for(text)));
    }
    if (const std::string field(find_placeholder(text)); form == Form::expression && !field.empty())
        throw ConfigError(config, "in an expression, a field needs no braces; write " + field);
    if (is_field_path(text) && code.called.empty()) code.sole_field.emplace(std::string(text));
    return code;
}

void read_config(const Config& config, Expression& expression) {
    expression = {LuaCode::check(config, LuaCode::Form::expression)};
    expression.quick = QuickExpression::compile(config.text);
    expression.equated = find_equated(config.text);
}
void read_config(const Config& config, Script& script) {
    script = {LuaCode::check(config, LuaCode::Form::script)};
}

}  // namespace weirline::stages
