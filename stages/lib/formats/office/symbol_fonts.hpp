#pragma once

#include <string>
#include <string_view>

namespace weirline::stages {

// What a font does to the meaning of text. From `symbol` on, it draws signs in the place of letters.
enum class Font {
    ordinary,
    monospaced,
    symbol,
    wingdings,
    wingdings_2,
    wingdings_3,
    webdings,
    zapf_dingbats,
    other_symbols
};

Font font_named(std::string_view name);
constexpr bool is_symbolic(Font font) { return font >= Font::symbol; }

// What valid UTF-8 looks like in the font: "m" in Symbol is "μ". A sign that is not known becomes U+FFFD,
// and adds to `unmapped`.
std::string shown_in_font(std::string_view text, Font font, std::size_t& unmapped);

// U+FFFD for a number that is no character.
std::string utf8_of(char32_t character);

}  // namespace weirline::stages
