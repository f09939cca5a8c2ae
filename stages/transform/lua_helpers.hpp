#pragma once

#include <lua.hpp>

namespace weirline::stages {

// words(text): the number of runs of characters between white space.
int lua_words(lua_State* lua);
// sha256(text): the digest in hexadecimal.
int lua_sha256(lua_State* lua);

}  // namespace weirline::stages
