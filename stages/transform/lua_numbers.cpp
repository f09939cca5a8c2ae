#include "transform/lua_numbers.hpp"

#include <cmath>

namespace weirline::stages {
namespace {

constexpr const char* type_name = "long integer";
// Equal ones are one object, so that they also work as a table's keys.
constexpr const char* known_ones = "long integers";

void push_plain_number(lua_State* lua, std::string_view token) {
    if (lua_stringtonumber(lua, std::string(token).c_str()) == 0) lua_pushnumber(lua, NAN);
}

void push_long_integer(lua_State* lua, std::string_view digits) {
    lua_getfield(lua, LUA_REGISTRYINDEX, known_ones);
    const char* key = lua_pushlstring(lua, digits.data(), digits.size());
    if (lua_getfield(lua, -2, key) == LUA_TNIL) {
        lua_pop(lua, 1);
        digits.copy(static_cast<char*>(lua_newuserdatauv(lua, digits.size(), 0)), digits.size());
        luaL_setmetatable(lua, type_name);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, -4, key);
    }
    lua_replace(lua, -3);
    lua_pop(lua, 1);
}

template <bool AsText>
void convert_arguments(lua_State* lua) {
    for (int index = 1; index <= lua_gettop(lua); ++index) {
        const std::string_view digits = long_integer_at(lua, index);
        if (digits.empty()) continue;
        if constexpr (AsText) {
            lua_pushlstring(lua, digits.data(), digits.size());
        } else {
            push_plain_number(lua, digits);
        }
        lua_replace(lua, index);
    }
}

int join(lua_State* lua) {
    convert_arguments<true>(lua);
    lua_concat(lua, lua_gettop(lua));
    return 1;
}

template <int Operator>
int calculate(lua_State* lua) {
    convert_arguments<false>(lua);
    lua_arith(lua, Operator);
    return 1;
}

template <int Operator>
int compare(lua_State* lua) {
    const std::string left(long_integer_at(lua, 1));
    const std::string right(long_integer_at(lua, 2));
    convert_arguments<false>(lua);
    bool holds = lua_compare(lua, 1, 2, Operator) != 0;
    // Neighbours may round to one double.
    if (!left.empty() && !right.empty() && left != right && lua_rawequal(lua, 1, 2) != 0)
        holds = (std::pair(left.size(), left) < std::pair(right.size(), right)) != left.starts_with('-');
    lua_pushboolean(lua, static_cast<int>(holds));
    return 1;
}

int call_with_doubles(lua_State* lua) {
    convert_arguments<false>(lua);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
    return lua_gettop(lua);
}

bool is_integer_token(std::string_view token) {
    if (token.starts_with('-')) token.remove_prefix(1);
    return !token.empty() && token.front() != '0' &&
           token.find_first_not_of("0123456789") == std::string_view::npos;
}

int to_number(lua_State* lua) {
    if (!long_integer_at(lua, 1).empty()) {
        lua_settop(lua, 1);
        return 1;
    }
    const bool is_text = lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
    const std::string token = is_text ? lua_tostring(lua, 1) : "";
    call_with_doubles(lua);
    if (lua_type(lua, -1) == LUA_TNUMBER && lua_isinteger(lua, -1) == 0 && is_integer_token(token))
        push_long_integer(lua, token);
    return 1;
}

void wrap_global(lua_State* lua, const char* name, lua_CFunction wrapper) {
    lua_getglobal(lua, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setglobal(lua, name);
}

}  // namespace

void open_long_integers(lua_State* lua) {
    const std::initializer_list<luaL_Reg> methods{{"__tostring", join},
                                                  {"__concat", join},
                                                  {"__lt", compare<LUA_OPLT>},
                                                  {"__le", compare<LUA_OPLE>},
                                                  {"__add", calculate<LUA_OPADD>},
                                                  {"__sub", calculate<LUA_OPSUB>},
                                                  {"__mul", calculate<LUA_OPMUL>},
                                                  {"__div", calculate<LUA_OPDIV>},
                                                  {"__idiv", calculate<LUA_OPIDIV>},
                                                  {"__mod", calculate<LUA_OPMOD>},
                                                  {"__pow", calculate<LUA_OPPOW>},
                                                  {"__unm", calculate<LUA_OPUNM>},
                                                  {nullptr, nullptr}};
    luaL_newmetatable(lua, type_name);
    luaL_setfuncs(lua, methods.begin(), 0);

    luaL_getsubtable(lua, LUA_REGISTRYINDEX, known_ones);
    lua_newtable(lua);
    lua_pushliteral(lua, "v");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);

    wrap_global(lua, "tonumber", to_number);
    wrap_global(lua, "type", call_with_doubles);
    lua_getglobal(lua, LUA_MATHLIBNAME);
    for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
        if (!lua_isfunction(lua, -1)) continue;
        lua_pushvalue(lua, -2);
        lua_pushvalue(lua, -2);
        lua_pushcclosure(lua, call_with_doubles, 1);
        lua_rawset(lua, -5);
    }
    lua_pop(lua, 3);
}

void push_number(lua_State* lua, const Json& number) {
    constexpr std::size_t shortest_long = 19;
    const std::string_view token = number.text();
    push_plain_number(lua, token);
    if (token.size() < shortest_long || lua_isinteger(lua, -1) != 0 || !is_integer_token(token)) return;
    lua_pop(lua, 1);
    push_long_integer(lua, token);
}

std::string_view long_integer_at(lua_State* lua, int index) {
    const auto* digits = static_cast<const char*>(luaL_testudata(lua, index, type_name));
    return digits == nullptr ? std::string_view() : std::string_view(digits, lua_rawlen(lua, index));
}

}  // namespace weirline::stages
