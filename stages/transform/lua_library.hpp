#pragma once

#include <lua.hpp>

namespace weirline::stages {

// Opens the standard libraries, without what leaves the sandbox. Functions that could run for long without
// being stopped are replaced by ones that behave alike and can be.
void open_lua_libraries(lua_State* lua);

}  // namespace weirline::stages
