#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace weirline {

// The first half of a SHA-256. What is stored holds these, so their making must never change.
using Digest = std::array<char, 16>;

// Each part's length counts too, so no two lists share a digest.
Digest digest_of(std::initializer_list<std::string_view> parts);
inline std::string_view bytes_of(const Digest& digest) { return {digest.data(), digest.size()}; }
std::int64_t first_bits_of(const Digest& digest);
std::string to_hex(const Digest& digest);

}  // namespace weirline
