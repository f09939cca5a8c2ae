#include "json_tokens.hpp"

namespace weirline::detail {
namespace {

constexpr bool is_punctuation(char letter) {
    return letter == ',' || letter == ':' || letter == '[' || letter == ']' || letter == '{' || letter == '}';
}

std::size_t size_of_quoted(std::string_view text) {
    for (std::size_t quote = 0; (quote = text.find('"', quote + 1)) != std::string_view::npos;) {
        const std::size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
        if (backslashes % 2 == 0) return quote + 1;
    }
    return text.size();
}

}  // namespace

std::string_view take_json_token(std::string_view& text) {
    while (!text.empty() && is_json_space(text.front())) text.remove_prefix(1);
    if (text.empty()) return text;
    std::size_t size = 1;
    if (text.front() == '"') {
        size = size_of_quoted(text);
    } else if (!is_punctuation(text.front())) {
        while (size < text.size() && !is_punctuation(text[size]) && !is_json_space(text[size]) &&
               text[size] != '"')
            ++size;
    }
    const std::string_view token = text.substr(0, size);
    text.remove_prefix(size);
    return token;
}

}  // namespace weirline::detail
