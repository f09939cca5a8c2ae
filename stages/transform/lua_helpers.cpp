#include "transform/lua_helpers.hpp"

#include "lib/common/base64.hpp"
#include "lib/common/timestamp.hpp"
#include "transform/lua_numbers.hpp"
#include "transform/word_count.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>
#include <openssl/sha.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <array>
#include <cmath>

namespace weirline::stages {

int lua_words(lua_State* lua) {
    std::size_t size = 0;
    const char* const text = luaL_checklstring(lua, 1, &size);
    lua_pushinteger(lua, static_cast<lua_Integer>(count_words({text, size})));
    return 1;
}

int lua_sha256(lua_State* lua) {
    std::size_t size = 0;
    const auto* text = reinterpret_cast<const unsigned char*>(
        long_integer_at(lua, 1).empty() ? luaL_checklstring(lua, 1, &size) : luaL_tolstring(lua, 1, &size));
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256(text, size, digest.data());
    lua_pushstring(lua, fmt::format("{:02x}", fmt::join(digest, "")).c_str());
    return 1;
}

int lua_base64(lua_State* lua) {
    std::size_t size = 0;
    const char* text = luaL_checklstring(lua, 1, &size);
    const std::string digits = encode_base64({text, size});
    lua_pushlstring(lua, digits.data(), digits.size());
    return 1;
}

int lua_now(lua_State* lua) {
    lua_pushinteger(lua, static_cast<lua_Integer>(unix_time_now()));
    return 1;
}

int lua_timestamp(lua_State* lua) {
    const char* text = luaL_checkstring(lua, 1);
    const std::optional<double> time = parse_timestamp(text);
    if (!time)
        return luaL_error(lua, "timestamp: \"%s\" is no time such as 2026-01-31T12:00:00Z",
                          std::string(text).substr(0, 60).c_str());
    *time == std::floor(*time) ? lua_pushinteger(lua, static_cast<lua_Integer>(*time))
                               : lua_pushnumber(lua, *time);
    return 1;
}

}  // namespace weirline::stages
