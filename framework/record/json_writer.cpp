#include "json_access.hpp"

#include <weirline/byte_block.hpp>
#include <weirline/json.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weirline {
namespace {

bool needs_escape(char byte) {
    return static_cast<unsigned char>(byte) < 0x20 || byte == '"' || byte == '\\';
}

constexpr std::size_t longest_escape = 6;

char* write_escape(char* to, char byte) {
    *to++ = '\\';
    switch (byte) {
        case '\n': *to++ = 'n'; break;
        case '\r': *to++ = 'r'; break;
        case '\t': *to++ = 't'; break;
        case '"':
        case '\\': *to++ = byte; break;
        default: to = fmt::format_to(to, "u{:04x}", static_cast<int>(byte));
    }
    return to;
}

// `to` has room for the longest escape of every byte.
char* write_escaped(char* to, std::string_view text) {
    const char* from = text.data();
    const char* const end = from + text.size();
    while (static_cast<std::size_t>(end - from) >= block_bytes) {
        const ByteBlock block = load_block(from);
        std::memcpy(to, &block, sizeof block);
        const unsigned escapes = match_bits((block < 0x20) | (block == '"') | (block == '\\'));
        if (escapes == 0) {
            from += sizeof block;
            to += sizeof block;
            continue;
        }
        const int plain = std::countr_zero(escapes);
        to = write_escape(to + plain, from[plain]);
        from += plain + 1;
    }
    for (; from != end; ++from) {
        if (needs_escape(*from)) {
            to = write_escape(to, *from);
        } else {
            *to++ = *from;
        }
    }
    return to;
}

}  // namespace

std::string_view describe(Json::Type type) {
    switch (type) {
        case Json::Type::null: return "null";
        case Json::Type::boolean: return "a boolean";
        case Json::Type::number: return "a number";
        case Json::Type::string: return "text";
        case Json::Type::array: return "a list";
        case Json::Type::object: break;
    }
    return "an object";
}

void append_json_string(std::string& out, std::string_view text) {
    constexpr std::size_t piece = 1024;
    std::array<char, piece * longest_escape + 2> escaped;
    char* to = escaped.data();
    *to++ = '"';
    for (; text.size() > piece; text.remove_prefix(piece), to = escaped.data())
        out.append(escaped.data(), write_escaped(to, text.substr(0, piece)) - escaped.data());
    to = write_escaped(to, text);
    *to++ = '"';
    out.append(escaped.data(), to - escaped.data());
}

void append_json(std::string& out, const Json& value) {
    if (value.type() >= Json::Type::array && detail::JsonAccess::append_unopened(out, value)) return;
    switch (value.type()) {
        case Json::Type::null: out += "null"; break;
        case Json::Type::boolean:
        case Json::Type::number: out += value.text(); break;
        case Json::Type::string: append_json_string(out, value.text()); break;
        case Json::Type::array:
            out += '[';
            for (const Json& element : value.array()) {
                if (&element != value.array().data()) out += ',';
                append_json(out, element);
            }
            out += ']';
            break;
        case Json::Type::object:
            out += '{';
            for (const Json::Member& member : value.object()) {
                if (&member != value.object().data()) out += ',';
                append_json_string(out, member.name);
                out += ':';
                append_json(out, member.value);
            }
            out += '}';
    }
}

std::string to_json(const Json& value) {
    std::string out;
    append_json(out, value);
    return out;
}

std::string to_text(const Json& value) {
    return value.is(Json::Type::string) ? std::string(value.text()) : to_json(value);
}

}  // namespace weirline
