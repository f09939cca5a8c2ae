#include "json_access.hpp"

#include <weirline/byte_finder.hpp>
#include <weirline/json.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline {
namespace {

constexpr ByteClass escaped_bytes{0, 0x1F, {'"', '\\'}};

void append_escape(std::string& out, char byte) {
    out += '\\';
    switch (byte) {
        case '\n': out += 'n'; break;
        case '\r': out += 'r'; break;
        case '\t': out += 't'; break;
        case '"':
        case '\\': out += byte; break;
        default: out += fmt::format("u{:04x}", static_cast<int>(byte));
    }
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
    constexpr std::size_t short_text = 24;
    const auto is_escaped = [](char byte) { return escaped_bytes.has(byte); };
    std::size_t start = 0;
    out += '"';
    if (text.size() > short_text || std::ranges::any_of(text, is_escaped)) {
        ByteFinder escapes(text, escaped_bytes);
        for (std::size_t at = 0; (at = escapes.next()) < text.size(); start = at + 1) {
            out.append(text.data() + start, at - start);
            append_escape(out, text[at]);
        }
    }
    out.append(text.data() + start, text.size() - start) += '"';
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
