#include "lib/formats/pdf_hyphens.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_half = 40;
// Shorter words, such as "in" and "the", are syllables too.
constexpr std::size_t shortest_whole_word = 4;
constexpr auto always_hyphenated =
    std::to_array<std::string_view>({"self", "well", "non", "e", "x", "half", "cross"});

bool is_word_byte(char byte) {
    // Typographic quotes and dashes start with 0xE2.
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '-' ||
           (static_cast<unsigned char>(byte) >= 0x80 && byte != '\xE2' && byte != line_end_hyphen);
}

struct Halves {
    Halves(std::string_view text, std::size_t at) {
        std::size_t start = at;
        std::size_t end = at + 1;
        while (start > 0 && at - start < longest_half && is_word_byte(text[start - 1])) --start;
        while (end < text.size() && end - at < longest_half && is_word_byte(text[end])) ++end;
        first = ascii_lower(text.substr(start, at - start));
        second = ascii_lower(text.substr(at + 1, end - at - 1));
        const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
        changes_case = !second.empty() && is_capital(text[at + 1]) != is_capital(text[at - 1]);
    }

    std::array<std::string, 4> forms() const { return {first + second, first + "-" + second, first, second}; }

    std::string first;
    std::string second;
    bool changes_case = false;
};

using Sightings = std::unordered_map<std::string, bool>;

void look_for(Sightings& words, std::string_view text) {
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        for (end = start; end < text.size() && is_word_byte(text[end]);) ++end;
        const bool is_half = (start > 0 && text[start - 1] == line_end_hyphen) ||
                             (end < text.size() && text[end] == line_end_hyphen);
        if (is_half || end == start) continue;
        if (const auto found = words.find(ascii_lower(text.substr(start, end - start))); found != words.end())
            found->second = true;
    }
}

bool is_real(const Halves& halves, Sightings& seen) {
    const auto [joined, hyphenated, first, second] = halves.forms();
    if (seen[joined] != seen[hyphenated]) return seen[hyphenated];
    return halves.changes_case || joined.find('-') != std::string::npos ||
           std::ranges::count(always_hyphenated, first) > 0 ||
           (seen[first] && seen[second] && std::min(first.size(), second.size()) >= shortest_whole_word);
}

}  // namespace

void settle_hyphens(std::vector<std::string>& pages) {
    Sightings seen;
    for (const std::string& page : pages) {
        for (std::size_t at = page.find(line_end_hyphen); at != std::string::npos;
             at = page.find(line_end_hyphen, at + 1)) {
            for (std::string& form : Halves(page, at).forms()) seen.emplace(std::move(form), false);
        }
    }
    if (seen.empty()) return;
    for (const std::string& page : pages) look_for(seen, page);
    for (std::string& page : pages) {
        for (std::size_t at = page.find(line_end_hyphen); at != std::string::npos;
             at = page.find(line_end_hyphen, at + 1)) {
            if (is_real(Halves(page, at), seen)) page[at] = '-';
        }
        std::erase(page, line_end_hyphen);
    }
}

}  // namespace weirline::stages
