#pragma once

// JSON in Lua and back. Null is nil. A table remembers the JSON that it was made from, so what a script
// leaves alone comes back exactly: key order, nulls, the digits of numbers, and [] against {}.

#include <weirline/json.hpp>

#include <lua.hpp>

namespace weirline::stages {

// `origins` is the stack index of the table in which a call's tables are remembered.

// `value` must outlive the call.
void push_json(lua_State* lua, const Json& value, int origins);
// Raises a Lua error for what JSON cannot hold. `before` is what stood in that place earlier, if anything.
Json pull_json(lua_State* lua, int index, int origins, const Json* before = nullptr);
// The length of the list at `index`, nulls included.
lua_Integer list_length(lua_State* lua, int index, int origins);

}  // namespace weirline::stages
