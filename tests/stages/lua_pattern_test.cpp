#include "transform/lua_sandbox.hpp"

#include <catch2/catch.hpp>

#include <random>

using weirline::stages::LuaSandbox;

namespace {

// Gives the results of every kind of match as one text, or nothing for an error.
constexpr const char* all_uses = R"(
    local text, pattern, start, replacement = ...
    local results = {}
    local function add(...)
        for _, value in ipairs({...}) do results[#results + 1] = type(value) .. ":" .. value end
        results[#results + 1] = ";"
    end
    add(text:find(pattern, start))
    add(text:find(pattern, start, true))
    add(text:match(pattern, start))
    add(text:gsub(pattern, replacement))
    add(text:gsub(pattern, {a = "A", [1] = false}, start))
    add(text:gsub(pattern, function(first, second) return second end))
    for first, second in text:gmatch(pattern, start) do add(first, second) end
    return table.concat(results, " "))";

struct Trial {
    std::string text;
    std::string pattern;
    int start;
    std::string replacement;
};

std::optional<std::string> results_of(lua_State* lua, const Trial& trial) {
    lua_settop(lua, 0);
    REQUIRE(luaL_loadstring(lua, all_uses) == LUA_OK);
    lua_pushstring(lua, trial.text.c_str());
    lua_pushstring(lua, trial.pattern.c_str());
    lua_pushinteger(lua, trial.start);
    lua_pushstring(lua, trial.replacement.c_str());
    return lua_pcall(lua, 4, 1, 0) == LUA_OK ? std::optional(lua_tostring(lua, -1)) : std::nullopt;
}

std::string joined(std::mt19937& random, const std::vector<std::string>& pieces, std::size_t most) {
    std::string text;
    for (std::size_t count = random() % (most + 1); count > 0; --count)
        text += pieces[random() % pieces.size()];
    return text;
}

}  // namespace

TEST_CASE("patterns match as Lua's own do") {
    const weirline::stages::Handle<lua_State, lua_close> reference(luaL_newstate());
    luaL_openlibs(reference.get());
    LuaSandbox sandbox;
    std::mt19937 random(Catch::rngSeed());
    std::size_t compared = 0;
    for (int round = 0; round < 6000; ++round) {
        const Trial trial{joined(random, {"a", "a", "b", "B", "1", " ", "(", ")", "-", "]", "^", "é"}, 8),
                          joined(random, {"^", "", ""}, 1) +
                              joined(random, {"a",      "b",   ".",     ".",    "%a",   "%S",       "%d",
                                              "%p",     "%-",  "*",     "*",    "+",    "-",        "?",
                                              "$",      "()",  "(.)%1", "(a*)", "(.-)", "((%w)b?)", "[a-b]",
                                              "[^%s1]", "[]]", "[a-]",  "%b()", "%baa", "%f[%w]",   "%f[%W]"},
                                     4),
                          static_cast<int>(random() % 14) - 4, joined(random, {"x", "%0", "%1", "%%"}, 3)};
        const auto expected = results_of(reference.get(), trial);
        CAPTURE(trial.text, trial.pattern, trial.start, trial.replacement);
        sandbox.protect([&](lua_State* lua) { REQUIRE(results_of(lua, trial) == expected); });
        compared += expected ? 1 : 0;
    }
    CHECK(compared > 5000);
}
