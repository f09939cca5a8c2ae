#include "json_tokens.hpp"

#include <weirline/error.hpp>
#include <weirline/json.hpp>
#include <weirline/json_memory.hpp>

#include <algorithm>

namespace weirline {
namespace {

constexpr Bytes least_json_limit = mebibytes(256);
// The head of a list or an object.
constexpr std::size_t shared_block = 64;

// A short text is stored in place, and an allocator rounds the others up.
std::size_t allocated_for(std::size_t letters) {
    constexpr std::size_t in_place = 15;
    constexpr std::size_t head = 48;
    return letters <= in_place ? 0 : letters + letters / 16 + head;
}

}  // namespace

Bytes most_json_memory(Bytes budget) { return {std::max(budget.count, least_json_limit.count)}; }

std::size_t json_memory(std::string_view text, Bytes most) {
    std::size_t bytes = 0;
    bool follows_string = false;
    for (std::string_view token; bytes <= most.count && !(token = detail::take_json_token(text)).empty();) {
        switch (token.front()) {
            case ',':
            case ']':
            case '}': break;
            // That string was a member's name.
            case ':': bytes += follows_string ? sizeof(std::string) - sizeof(Json) : 0; break;
            case '[':
            case '{': bytes += sizeof(Json) + shared_block; break;
            case '"':
                bytes += sizeof(Json) + allocated_for(std::max<std::size_t>(token.size(), 2) - 2);
                break;
            default: bytes += sizeof(Json) + allocated_for(token.size());
        }
        follows_string = token.front() == '"';
    }
    return bytes;
}

std::size_t checked_json_memory(std::string_view text, Bytes most) {
    const std::size_t bytes = json_memory(text, most);
    // The text is in memory beside its values, and again when they are written.
    if (bytes <= most.count && text.size() <= most.count / 2) return bytes;
    throw StageError("too_large", "this JSON would take more than " + to_string(most) +
                                      R"( of memory; raise "memory", or if it is a file that holds one )"
                                      R"(list, stream it with read's "format: json")");
}

}  // namespace weirline
