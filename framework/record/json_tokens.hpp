#pragma once

#include <string_view>

namespace weirline::detail {

constexpr bool is_json_space(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

// Takes the next bracket, comma, colon, quoted string or bare word off `text`, and checks nothing.
// Empty at the end.
std::string_view take_json_token(std::string_view& text);

}  // namespace weirline::detail
