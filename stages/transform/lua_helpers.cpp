#include "transform/lua_helpers.hpp"

#include "transform/lua_numbers.hpp"

#include <weirline/byte_block.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>
#include <openssl/sha.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <array>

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

}  // namespace weirline::stages
