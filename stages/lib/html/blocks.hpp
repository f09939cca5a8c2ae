#pragma once

#include <weirline/byte_block.hpp>

#include <algorithm>

// Searches text sixteen bytes at a time, without reading beyond its end.
namespace weirline::stages {

[[gnu::noinline]] inline ByteBlock partial_block(const char* at, std::size_t size) {
    ByteBlock block{};
    std::memcpy(&block, at, size % block_bytes);
    return block;
}

// Zeros stand for the bytes from `end` on.
inline ByteBlock block_at(const char* at, const char* end) {
    const auto size = static_cast<std::size_t>(end - at);
    return size >= block_bytes ? load_block(at) : partial_block(at, size);
}

// The first byte for which `matches` holds, or `end`.
template <class Matches>
[[gnu::always_inline]] inline const char* find_byte(const char* at, const char* end, Matches matches) {
    for (; static_cast<std::size_t>(end - at) >= block_bytes; at += block_bytes) {
        if (const unsigned bits = match_bits(matches(load_block(at))); bits != 0)
            return at + std::countr_zero(bits);
    }
    return at + std::min<std::size_t>(first_match(matches(block_at(at, end))), end - at);
}

// The same, where bytes up to `readable_end` may be read, which saves a copy of the last few.
template <class Matches>
[[gnu::always_inline]] inline const char* find_byte_within(const char* at, const char* end,
                                                           const char* readable_end, Matches matches) {
    const std::size_t padded =
        (static_cast<std::size_t>(end - at) + block_bytes - 1) / block_bytes * block_bytes;
    return std::min(end, find_byte(at, at + std::min<std::size_t>(padded, readable_end - at), matches));
}

inline const char* find_char(const char* at, const char* end, unsigned char wanted) {
    return find_byte(at, end, [=](ByteBlock block) { return block == wanted; });
}

}  // namespace weirline::stages
