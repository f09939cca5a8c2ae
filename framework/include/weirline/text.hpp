#pragma once

#include <string>
#include <string_view>

namespace weirline {

bool is_utf8(std::string_view bytes);
// Each invalid sequence becomes U+FFFD.
std::string repair_utf8(std::string bytes);
std::size_t count_code_points(std::string_view utf8);

constexpr bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }
constexpr bool is_ascii_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
constexpr char lower_letter(char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
}

// Removes white space, and the no-break and zero-width spaces that come along with pasted text.
std::string_view trim(std::string_view utf8);
std::string ascii_lower(std::string_view text);
// Encodes everything but letters, digits and "-._~".
std::string percent_encode(std::string_view text);
// In lower case and without the dot: "csv" for "Data/A.CSV".
std::string extension_of(std::string_view path);

}  // namespace weirline
