#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace weirline::stages {

// Backticks that enclose this code in Markdown: more than any run in it.
inline std::string fence_for(std::string_view code) {
    std::size_t fence = 3;
    std::size_t backticks = 0;
    for (const char byte : code) {
        backticks = byte == '`' ? backticks + 1 : 0;
        fence = std::max(fence, backticks + 1);
    }
    std::string text(fence, '`');
    return text;
}

}  // namespace weirline::stages
