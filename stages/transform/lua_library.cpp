#include "transform/lua_library.hpp"

#include "transform/lua_pattern.hpp"
#include "transform/lua_sandbox.hpp"

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

using Capture = LuaPattern::Capture;
using Syntax = LuaPattern::Syntax;

std::string_view text_at(lua_State* lua, int index) {
    std::size_t size = 0;
    const char* text = luaL_checklstring(lua, index, &size);
    return {text, size};
}

// Lua counts from 1, or backwards from the end.
std::size_t start_at(lua_State* lua, int index, std::string_view text) {
    const lua_Integer position = luaL_optinteger(lua, index, 1);
    return static_cast<std::size_t>(
        std::max<lua_Integer>(0, position < 0 ? std::ssize(text) + position : position - 1));
}

void push_capture(lua_State* lua, std::string_view text, const Capture& capture) {
    if (capture.is_position) {
        lua_pushinteger(lua, static_cast<lua_Integer>(capture.start) + 1);
    } else {
        lua_pushlstring(lua, text.data() + capture.start, capture.end - capture.start);
    }
}

int push_captures(lua_State* lua, std::string_view text, const LuaPattern& pattern) {
    const auto count = static_cast<int>(pattern.captures().size());
    luaL_checkstack(lua, count, "too many captures");
    for (const Capture& capture : pattern.captures()) push_capture(lua, text, capture);
    return count;
}

int push_captures_or_whole(lua_State* lua, std::string_view text, const LuaPattern& pattern,
                           const Capture& whole) {
    if (!pattern.captures().empty()) return push_captures(lua, text, pattern);
    push_capture(lua, text, whole);
    return 1;
}

int push_nil(lua_State* lua) {
    lua_pushnil(lua);
    return 1;
}

int string_find(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    const std::string_view source = text_at(lua, 2);
    const bool is_plain =
        lua_toboolean(lua, 4) != 0 || source.find_first_of("^$*+?.([%-") == std::string_view::npos;
    LuaPattern pattern(lua, source, is_plain ? Syntax::plain : Syntax::usual);
    const auto whole = pattern.find(text, start_at(lua, 3, text));
    if (!whole) return push_nil(lua);
    lua_pushinteger(lua, static_cast<lua_Integer>(whole->start) + 1);
    lua_pushinteger(lua, static_cast<lua_Integer>(whole->end));
    return 2 + push_captures(lua, text, pattern);
}

int string_match(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    LuaPattern pattern(lua, text_at(lua, 2), Syntax::usual);
    const auto whole = pattern.find(text, start_at(lua, 3, text));
    return whole ? push_captures_or_whole(lua, text, pattern, *whole) : push_nil(lua);
}

// Its upvalues are the text, the pattern, where to go on, and where the last match ended.
int next_match(lua_State* lua) {
    const auto number = [lua](int upvalue) {
        return static_cast<std::size_t>(lua_tointeger(lua, lua_upvalueindex(upvalue)));
    };
    const std::string_view text = text_at(lua, lua_upvalueindex(1));
    LuaPattern pattern(lua, text_at(lua, lua_upvalueindex(2)), Syntax::without_anchor);
    const auto whole = pattern.find(text, number(3), number(4));
    if (!whole) return 0;
    for (const int upvalue : {3, 4}) {
        lua_pushinteger(lua, static_cast<lua_Integer>(whole->end));
        lua_replace(lua, lua_upvalueindex(upvalue));
    }
    return push_captures_or_whole(lua, text, pattern, *whole);
}

int string_gmatch(lua_State* lua) {
    text_at(lua, 2);
    const std::size_t start = start_at(lua, 3, text_at(lua, 1));
    lua_settop(lua, 2);
    lua_pushinteger(lua, static_cast<lua_Integer>(start));
    lua_pushinteger(lua, -1);
    lua_pushcclosure(lua, next_match, 4);
    return 1;
}

constexpr int replacement = 3;

void add_template(luaL_Buffer& result, std::string_view text, const LuaPattern& pattern,
                  const Capture& whole) {
    lua_State* const lua = result.L;
    const std::string_view parts = text_at(lua, replacement);
    // Empty captures fill no memory, so nothing else would end a long template of them.
    if (parts.size() > 64) LuaSandbox::check_time(lua);
    for (std::size_t at = 0; at < parts.size(); ++at) {
        if (parts[at] != '%' || (++at < parts.size() && parts[at] == '%')) {
            luaL_addchar(&result, parts[at]);
            continue;
        }
        const std::vector<Capture>& captures = pattern.captures();
        const auto number = at < parts.size() ? static_cast<std::size_t>(parts[at] - '0') : parts.npos;
        if (number > 9) luaL_error(lua, "invalid use of '%%' in replacement string");
        if (number > std::max<std::size_t>(captures.size(), 1))
            luaL_error(lua, "invalid capture index %%%c in replacement string", parts[at]);
        push_capture(lua, text, number == 0 || captures.empty() ? whole : captures[number - 1]);
        luaL_addvalue(&result);
    }
}

void add_replacement(luaL_Buffer& result, std::string_view text, const LuaPattern& pattern,
                     const Capture& whole) {
    lua_State* const lua = result.L;
    if (lua_isstring(lua, replacement) != 0) return add_template(result, text, pattern, whole);
    if (lua_istable(lua, replacement)) {
        push_capture(lua, text, pattern.captures().empty() ? whole : pattern.captures().front());
        lua_gettable(lua, replacement);
    } else {
        lua_pushvalue(lua, replacement);
        lua_call(lua, push_captures_or_whole(lua, text, pattern, whole), 1);
    }
    if (lua_toboolean(lua, -1) == 0) {
        lua_pop(lua, 1);
        push_capture(lua, text, whole);
    }
    if (lua_isstring(lua, -1) == 0)
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    luaL_addvalue(&result);
}

int string_gsub(lua_State* lua) {
    const std::string_view text = text_at(lua, 1);
    LuaPattern pattern(lua, text_at(lua, 2), Syntax::usual);
    luaL_argexpected(
        lua,
        lua_isstring(lua, replacement) || lua_istable(lua, replacement) || lua_isfunction(lua, replacement),
        replacement, "string/function/table");
    const lua_Integer most =
        std::min(luaL_optinteger(lua, 4, LUA_MAXINTEGER), pattern.is_anchored() ? 1 : LUA_MAXINTEGER);
    luaL_Buffer result;
    luaL_buffinit(lua, &result);
    lua_Integer count = 0;
    std::size_t copied = 0;
    for (; count < most; ++count) {
        const auto whole = pattern.find(text, copied, count == 0 ? std::string_view::npos : copied);
        if (!whole) break;
        luaL_addlstring(&result, text.data() + copied, whole->start - copied);
        add_replacement(result, text, pattern, *whole);
        copied = whole->end;
    }
    luaL_addlstring(&result, text.data() + copied, text.size() - copied);
    luaL_pushresult(&result);
    lua_pushinteger(lua, count);
    return 2;
}

int call_original(lua_State* lua) {
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

// The memory limit ends any other long repetition.
int string_rep(lua_State* lua) {
    if (!text_at(lua, 1).empty() || (!lua_isnoneornil(lua, 3) && !text_at(lua, 3).empty()))
        return call_original(lua);
    lua_settop(lua, 1);
    return 1;
}

int table_move(lua_State* lua) {
    const double count =
        static_cast<double>(luaL_checkinteger(lua, 3)) - static_cast<double>(luaL_checkinteger(lua, 2));
    luaL_argcheck(lua, count < static_cast<double>(LuaSandbox::memory_limit.count), 3,
                  "too many elements to move");
    return call_original(lua);
}

}  // namespace

void open_lua_libraries(lua_State* lua) {
    const std::array<luaL_Reg, 5> libraries{{{LUA_GNAME, luaopen_base},
                                             {LUA_STRLIBNAME, luaopen_string},
                                             {LUA_TABLIBNAME, luaopen_table},
                                             {LUA_MATHLIBNAME, luaopen_math},
                                             {LUA_UTF8LIBNAME, luaopen_utf8}}};
    for (const luaL_Reg& library : libraries) luaL_requiref(lua, library.name, library.func, 1);
    // These load code, print, or run code where it cannot be stopped: in a finaliser or an error handler.
    for (const char* name : {"dofile", "load", "loadfile", "print", "warn", "collectgarbage", "getmetatable",
                             "setmetatable", "xpcall", "_G"}) {
        lua_pushnil(lua);
        lua_setglobal(lua, name);
    }
    const auto replace = [lua](const char* library, const char* name, lua_CFunction function) {
        lua_getglobal(lua, library);
        lua_getfield(lua, -1, name);
        lua_pushcclosure(lua, function, 1);
        lua_setfield(lua, -2, name);
        lua_pop(lua, 1);
    };
    replace(LUA_STRLIBNAME, "find", string_find);
    replace(LUA_STRLIBNAME, "match", string_match);
    replace(LUA_STRLIBNAME, "gmatch", string_gmatch);
    replace(LUA_STRLIBNAME, "gsub", string_gsub);
    replace(LUA_STRLIBNAME, "rep", string_rep);
    replace(LUA_TABLIBNAME, "move", table_move);
}

}  // namespace weirline::stages
