#pragma once

// JSON's numbers in Lua, which has only 64-bit integers and doubles. A longer integer, such as an id, is a
// userdata that keeps its digits. It compares exactly and joins text as those digits. Arithmetic makes it a
// double.

#include <weirline/json.hpp>

#include <lua.hpp>

namespace weirline::stages {

// Needs the standard libraries.
void open_long_integers(lua_State* lua);
void push_number(lua_State* lua, const Json& number);
// Empty for any other value.
std::string_view long_integer_at(lua_State* lua, int index);

}  // namespace weirline::stages
