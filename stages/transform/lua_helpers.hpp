#pragma once

#include <lua.hpp>

namespace weirline::stages {

// words(text): the number of runs of characters between white space.
int lua_words(lua_State* lua);
// sha256(text): the digest in hexadecimal.
int lua_sha256(lua_State* lua);
// base64(text)
int lua_base64(lua_State* lua);
// now() and timestamp(text): Unix times in seconds, which are whole numbers unless the text has a fraction.
int lua_now(lua_State* lua);
int lua_timestamp(lua_State* lua);

}  // namespace weirline::stages
