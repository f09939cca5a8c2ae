#include "transform/lua_helpers.hpp"

#include "lib/common/base64.hpp"
#include "lib/common/timestamp.hpp"
#include "transform/lua_numbers.hpp"

#include <weirline/byte_block.hpp>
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
    const auto* text = reinterpret_cast<const std::uint8_t*>(luaL_checklstring(lua, 1, &size));
    lua_Integer words = 0;
    bool in_word = false;
    for (std::size_t at = 0; at < size;) {
        if (size - at >= block_bytes) {
            const ByteBlock block = load_block(reinterpret_cast<const char*>(text + at));
            const std::size_t ascii = first_match(block >= 0x80);
            const unsigned letters =
                ~match_bits((block == ' ') | ((block >= '\t') & (block <= '\r'))) & ((1U << ascii) - 1);
            words += std::popcount(letters & ~(letters << 1U | (in_word ? 1U : 0U)));
            if (ascii > 0) in_word = (letters >> (ascii - 1)) != 0;
            at += ascii;
            if (ascii == block_bytes) continue;
        }
        UChar32 letter = 0;
        U8_NEXT(text, at, size, letter);
        const bool space = letter < 0x80 ? letter >= 0 && is_ascii_space(static_cast<char>(letter))
                                         : u_isUWhiteSpace(letter) != 0;
        words += !space && !in_word ? 1 : 0;
        in_word = !space;
    }
    lua_pushinteger(lua, words);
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
