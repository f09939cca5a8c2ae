#pragma once

// Unsigned LEB128: seven bits to a byte, the lowest first.

#include <cstdint>
#include <string>
#include <string_view>

namespace weirline {

inline constexpr std::size_t longest_varint = 10;

inline void append_varint(std::string& bytes, std::uint64_t number) {
    for (; number >= 0x80U; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
    bytes += static_cast<char>(number);
}

inline std::uint64_t take_varint(std::string_view& bytes) {
    std::uint64_t number = 0;
    for (unsigned shift = 0; !bytes.empty() && shift < 64; shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        number |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80U) break;
    }
    return number;
}

}  // namespace weirline
