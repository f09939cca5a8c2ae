#include "lib/html/references.hpp"

#include "lib/html/blocks.hpp"
#include "lib/html/needs_tree.hpp"

#include <myencoding/encoding.h>
#include <myhtml/charef.h>

#include <array>
#include <cctype>
#include <charconv>

namespace weirline::stages {
namespace {

void append_code_point(std::size_t code_point, std::string& plain) {
    std::array<char, 8> bytes{};
    plain.append(bytes.data(), myencoding_codepoint_to_ascii_utf_8(code_point, bytes.data()));
}

// These two start after the ampersand, and return where the reference ends, or `start` if there is none.
const char* append_numbered(const char* start, const char* end, std::string& plain) {
    const bool is_hex = end - start > 1 && (start[1] == 'x' || start[1] == 'X');
    std::uint32_t number = 0;  // An overflow leaves it so.
    const auto [after, error] = std::from_chars(start + (is_hex ? 2 : 1), end, number, is_hex ? 16 : 10);
    if (error == std::errc::invalid_argument) return start;
    if (number == 0 || number > 0x10FFFF || (number >= 0xD800 && number <= 0xDFFF)) number = 0xFFFD;
    if (number >= 0x80 && number <= 0x9F) {
        myencoding_result_t decoded{};
        myencoding_decode_windows_1252(static_cast<unsigned char>(number), &decoded);
        number = static_cast<std::uint32_t>(decoded.result);
    }
    append_code_point(number, plain);
    return after < end && *after == ';' ? after + 1 : after;
}

// The names are a trie in one array. The first letter is an index, and the letters that can follow an
// entry are listed from its `next` on, up to a zero.
const char* append_named(const char* start, const char* end, std::string& plain, bool is_attribute) {
    if (static_cast<unsigned char>(*start) > 'z') return start;
    const charef_entry_t* const trie = myhtml_charef_get_first_position(0);
    const charef_entry_t* longest = nullptr;
    const char* after = start;
    const charef_entry_t* entry = myhtml_charef_get_first_position(*start);
    const char* at = start + 1;
    for (; at < end && entry->ch != 0 && entry->next != 0; ++at) {
        entry = trie + entry->next;
        while (entry->ch != 0 && entry->ch != static_cast<unsigned char>(*at)) ++entry;
        if (entry->ch == 0 || entry->codepoints_len == 0) continue;
        longest = entry;
        after = at + 1;
    }
    // myhtml loses the "c" of a text that ends in "&ltc".
    if (longest != nullptr && at == end && after < end && entry->ch != 0) throw NeedsTree();
    // In an address such as "?a=1&copy=2", it is no reference.
    if (is_attribute && after < end && after[-1] != ';' &&
        (*after == '=' || std::isalnum(static_cast<unsigned char>(*after)) != 0))
        return start;
    for (std::size_t index = 0; longest != nullptr && index < longest->codepoints_len; ++index)
        append_code_point(longest->codepoints[index], plain);
    return after;
}

}  // namespace

void unescape_html(std::string_view source, std::string& plain, bool is_attribute) {
    plain.clear();
    const char* const end = source.data() + source.size();
    for (const char* at = source.data(); at < end;) {
        const char* const mark =
            find_byte(at, end, [](ByteBlock block) { return (block == '&') | (block == '\r'); });
        plain.append(at, static_cast<std::size_t>(mark - at));
        if (mark == end) return;
        at = mark + 1;
        if (*mark == '\r') {
            // After these two myhtml drops a line feed.
            if (end - at > 1 && *at == '&') throw NeedsTree();
            if (at == end || *at != '\n') plain += '\n';
            continue;
        }
        if (at < end)
            at = *at == '#' ? append_numbered(at, end, plain) : append_named(at, end, plain, is_attribute);
        if (at == mark + 1) plain += '&';
    }
}

}  // namespace weirline::stages
