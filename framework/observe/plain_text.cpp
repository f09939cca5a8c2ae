#include "plain_text.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace weirline::observe {
namespace {

// 0 unless the text starts with a whole character in its shortest form.
std::size_t character_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) return 1;
    if (length == 1 || length > std::min<std::size_t>(4, text.size())) return 0;
    std::uint32_t code = lead & (0x7FU >> length);
    for (const unsigned char byte : text.substr(1, length - 1)) {
        if (std::countl_one(byte) != 1) return 0;
        code = code << 6U | (byte & 0x3FU);
    }
    constexpr std::array<std::uint32_t, 3> lowest{0x80, 0x800, 0x10000};
    return code >= lowest.at(length - 2) && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

}  // namespace

std::string shown_text(const std::string& text, const ReportFormat& format) {
    std::string shown = format.hide ? format.hide(text) : text;
    for (std::size_t at = 0; at < shown.size();) {
        const std::size_t length = character_length(std::string_view(shown).substr(at));
        if (length == 0) shown[at] = '?';
        at += std::max<std::size_t>(length, 1);
    }
    return shown;
}

std::string number_text(double number) {
    std::array<char, 400> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

}  // namespace weirline::observe
