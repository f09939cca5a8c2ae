#pragma once

// Sixteen bytes of text, compared at once. Every x86-64 and AArch64 processor has the instructions.

#include <bit>
#include <cstdint>
#include <cstring>

namespace weirline {

using ByteBlock [[gnu::vector_size(16)]] = unsigned char;
// What comparing a block gives: all ones in each byte for which it holds.
using ByteMatches = decltype(ByteBlock() == 0);

inline constexpr std::size_t block_bytes = sizeof(ByteBlock);

inline ByteBlock load_block(const char* bytes) {
    ByteBlock block;
    std::memcpy(&block, bytes, block_bytes);
    return block;
}

// Bit n is set if byte n matched.
inline unsigned match_bits(ByteMatches matches) {
#ifdef __SSE2__
    using Chars [[gnu::vector_size(16)]] = char;
    return static_cast<unsigned>(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(matches)));
#else
    static_assert(std::endian::native == std::endian::little);
    using Halves [[gnu::vector_size(16)]] = std::uint64_t;
    const auto bits = (std::bit_cast<Halves>(matches) & 0x8040201008040201U) * 0x0101010101010101U >> 56U;
    return static_cast<unsigned>(bits[0] | bits[1] << 8U);
#endif
}

// `block_bytes` if there is none.
inline std::size_t first_match(ByteMatches matches) {
    return static_cast<std::size_t>(std::countr_zero(match_bits(matches) | 1U << block_bytes));
}

}  // namespace weirline
