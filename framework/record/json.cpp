#include <weirline/byte_block.hpp>
#include <weirline/error.hpp>
#include <weirline/json.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace weirline {
namespace {

// Below this, copying a string costs less than sharing it.
constexpr std::size_t shortest_shared = 128;
// The block that holds a list's or an object's vector, with its reference counts.
constexpr std::size_t container_bytes = 48;

bool is_number_token(std::string_view token) {
    const auto skip = [&](char letter) {
        const bool found = token.starts_with(letter);
        if (found) token.remove_prefix(1);
        return found;
    };
    const auto skip_digits = [&] {
        const std::size_t before = token.size();
        while (!token.empty() && token.front() >= '0' && token.front() <= '9') token.remove_prefix(1);
        return token.size() < before;
    };
    skip('-');
    if (!skip('0') && !skip_digits()) return false;
    if (skip('.') && !skip_digits()) return false;
    if (skip('e') || skip('E')) {
        if (!skip('+')) skip('-');
        if (!skip_digits()) return false;
    }
    return token.empty();
}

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

Json::Json(std::string text) : type_(Type::string), text_(repair_utf8(std::move(text))) {
    if (text_.size() < shortest_shared) return;
    shared_bytes_ = text_.size();
    const auto owner = std::make_shared<const std::string>(std::exchange(text_, {}));
    shared_ = {owner, owner->data()};
}

Json Json::substring(std::string_view part) const {
    const std::string_view whole = text();
    const auto start = static_cast<std::size_t>(part.data() - whole.data());
    const auto splits = [&](std::size_t at) { return at < whole.size() && is_continuation_byte(whole[at]); };
    if (part.size() < shortest_shared || start > whole.size() || part.size() > whole.size() - start ||
        splits(start) || splits(start + part.size()))
        return std::string(part);
    Json copy;
    copy.type_ = Type::string;
    copy.shared_bytes_ = part.size();
    auto bytes = std::make_shared_for_overwrite<char[]>(part.size());
    part.copy(bytes.get(), part.size());
    copy.shared_ = std::move(bytes);
    return copy;
}

Json::Json(Array elements) : type_(Type::array), shared_bytes_(container_bytes) {
    for (const Json& element : elements) shared_bytes_ += element.byte_size();
    shared_ = std::make_shared<const Array>(std::move(elements));
}

Json::Json(Object members) : type_(Type::object), shared_bytes_(container_bytes) {
    for (const Member& member : members) {
        shared_bytes_ += sizeof(std::string) + member.name.size() + member.value.byte_size();
    }
    shared_ = std::make_shared<const Object>(std::move(members));
}

Json Json::from_double(double value) {
    if (!std::isfinite(value))
        throw StageError("json", fmt::format("{} is not a number that JSON can hold", value));
    Json number;
    number.type_ = Type::number;
    number.text_ = fmt::to_string(value);
    return number;
}

std::optional<Json> Json::from_number_token(std::string_view token) {
    if (!is_number_token(token)) return std::nullopt;
    Json number;
    number.type_ = Type::number;
    number.text_ = token;
    return number;
}

std::string_view Json::text() const {
    if (type_ != Type::string || !shared_) return text_;
    return {static_cast<const char*>(shared_.get()), shared_bytes_};
}

const Json::Array& Json::array() const {
    static const Array none;
    return type_ == Type::array && shared_ ? *static_cast<const Array*>(shared_.get()) : none;
}

const Json::Object& Json::object() const {
    static const Object none;
    return type_ == Type::object && shared_ ? *static_cast<const Object*>(shared_.get()) : none;
}

const Json* Json::find(std::string_view name) const {
    const Object& members = object();
    const auto found = std::ranges::find(members.rbegin(), members.rend(), name, &Member::name);
    return found == members.rend() ? nullptr : &found->value;
}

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
