#include <weirline/text.hpp>

#include <simdjson.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace weirline {

bool is_utf8(std::string_view bytes) {
    // The library takes longer to start than a short field takes to read.
    constexpr std::size_t short_field = 64;
    if (bytes.size() > short_field) return simdjson::validate_utf8(bytes);
    unsigned char all_bits = 0;
    for (const char byte : bytes) all_bits |= static_cast<unsigned char>(byte);
    return all_bits < 0x80 || simdjson::validate_utf8(bytes);
}

std::string repair_utf8(std::string bytes) {
    if (is_utf8(bytes)) return bytes;
    std::string repaired;
    icu::UnicodeString::fromUTF8(bytes).toUTF8String(repaired);
    return repaired;
}

std::size_t count_code_points(std::string_view utf8) {
    // A sum that fits in a byte lets the compiler add a whole vector register at a time.
    constexpr std::size_t block = 240;
    std::size_t count = utf8.size();
    for (std::size_t start = 0; start < utf8.size(); start += block) {
        std::uint8_t continuations = 0;
        for (const char byte : utf8.substr(start, block))
            continuations = static_cast<std::uint8_t>(continuations + (is_continuation_byte(byte) ? 1 : 0));
        count -= continuations;
    }
    return count;
}

std::string_view trim(std::string_view utf8) {
    static constexpr std::array<std::string_view, 4> wide_spaces{"\u00A0", "\u200B", "\u3000", "\uFEFF"};
    for (std::size_t before = 0; before != utf8.size();) {
        while (!utf8.empty() && is_ascii_space(utf8.front())) utf8.remove_prefix(1);
        while (!utf8.empty() && is_ascii_space(utf8.back())) utf8.remove_suffix(1);
        if (!utf8.empty() && static_cast<unsigned char>(utf8.front() | utf8.back()) < 0x80) break;
        before = utf8.size();
        for (const std::string_view space : wide_spaces) {
            if (utf8.starts_with(space)) utf8.remove_prefix(space.size());
            if (utf8.ends_with(space)) utf8.remove_suffix(space.size());
        }
    }
    return utf8;
}

std::string ascii_lower(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) letter = lower_letter(letter);
    return lower;
}

std::string percent_encode(std::string_view text) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    std::string encoded;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if ((byte < 0x80 && std::isalnum(byte) != 0) ||
            std::string_view("-._~").find(letter) != std::string_view::npos) {
            encoded += letter;
        } else {
            encoded += {'%', digits[byte >> 4U], digits[byte & 0xFU]};
        }
    }
    return encoded;
}

std::string extension_of(std::string_view path) {
    const std::size_t dot = path.find_last_of("./");
    return dot == std::string_view::npos || path[dot] == '/' ? "" : ascii_lower(path.substr(dot + 1));
}

}  // namespace weirline
