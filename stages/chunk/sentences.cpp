#include "chunk/sentences.hpp"

#include "chunk/ruler.hpp"

#include <weirline/text.hpp>

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_word = 16;
constexpr std::size_t most_marks = 8;

// Both lists are English, in lower case and sorted.
constexpr auto abbreviations = std::to_array<std::string_view>(
    {"al",   "approx", "ca",  "capt", "cf",  "ch",  "co",  "col", "corp", "dept", "dr", "eq", "fig",
     "figs", "gen",    "gov", "inc",  "jr",  "lt",  "ltd", "maj", "mr",   "mrs",  "ms", "mt", "pp",
     "prof", "ref",    "rep", "rev",  "sen", "sgt", "sr",  "st",  "viz",  "vol",  "vs"});
constexpr auto pointing_back = std::to_array<std::string_view>(
    {"also",      "and",   "both",     "but",      "consequently", "conversely", "furthermore",
     "he",        "hence", "her",      "his",      "however",      "indeed",     "instead",
     "it",        "its",   "likewise", "moreover", "nevertheless", "otherwise",  "she",
     "similarly", "so",    "such",     "that",     "their",        "then",       "therefore",
     "these",     "they",  "this",     "those",    "thus",         "yet"});
static_assert(std::ranges::is_sorted(abbreviations) && std::ranges::is_sorted(pointing_back));

constexpr bool is_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }
constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

UChar32 character_at(std::string_view text, std::size_t at) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
    UChar32 character = 0;
    U8_NEXT_UNSAFE(bytes, at, character);
    return character;
}

USentenceBreak class_of(UChar32 character) {
    // Markdown's emphasis closes as a quote does.
    if (character == '*' || character == '_') return U_SB_CLOSE;
    return static_cast<USentenceBreak>(u_getIntPropertyValue(character, UCHAR_SENTENCE_BREAK));
}

// What the word before a full stop says about it.
SentenceEnd judge_word_before(std::string_view text, std::size_t dot) {
    const auto run_before = [&](auto belongs) {
        std::size_t start = dot;
        while (start > 0 && dot - start < longest_word && belongs(text[start - 1])) --start;
        return text.substr(start, dot - start);
    };
    const std::string_view word = run_before(is_letter);
    const char before = word.size() < dot ? text[dot - word.size() - 1] : ' ';
    if (word.empty()) {
        const std::size_t figure = run_before([](char byte) { return is_digit(byte) || byte == '.'; }).size();
        return figure == 1 || figure == 2 ? SentenceEnd::doubtful : SentenceEnd::clear;
    }
    if (word.size() == 1 && before == '.') return SentenceEnd::none;
    if (word.size() == 1 && is_ascii_space(before)) return SentenceEnd::doubtful;
    const bool is_whole = !is_continuation_byte(before);
    return is_whole && std::ranges::binary_search(abbreviations, ascii_lower(word)) ? SentenceEnd::none
                                                                                    : SentenceEnd::clear;
}

SentenceEnd judge_word_after(std::string_view text, std::size_t at) {
    const std::size_t reach = std::min(text.size(), at + longest_word);
    while (at < reach && (is_ascii_space(text[at]) || class_of(character_at(text, at)) == U_SB_CLOSE))
        at += U8_LENGTH(character_at(text, at));
    if (at == text.size()) return SentenceEnd::clear;
    const USentenceBreak first = class_of(character_at(text, at));
    if (first == U_SB_SCONTINUE || first == U_SB_ATERM || first == U_SB_STERM) return SentenceEnd::none;
    if (first == U_SB_LOWER || first == U_SB_NUMERIC) return SentenceEnd::doubtful;
    const std::string_view rest = text.substr(at, longest_word);
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_letter));
    return std::ranges::binary_search(pointing_back, ascii_lower(word)) ? SentenceEnd::leaned_on
                                                                        : SentenceEnd::clear;
}

// Without a space after it, only a mark of a script that has no spaces ends a sentence.
bool ends_without_space(UChar32 mark, UChar32 next) {
    const USentenceBreak kind = class_of(next);
    const int type = u_charType(next);
    const bool opens = type == U_START_PUNCTUATION || type == U_INITIAL_PUNCTUATION;
    return mark >= 0x80 && class_of(mark) == U_SB_STERM && (kind != U_SB_CLOSE || opens) &&
           kind != U_SB_EXTEND && kind != U_SB_FORMAT;
}

}  // namespace

SentenceEnd sentence_end_at(std::string_view text, std::size_t at) {
    std::size_t position = character_start(text, at - 1);
    USentenceBreak kind = class_of(character_at(text, position));
    for (std::size_t marks = 0; kind == U_SB_CLOSE && position > 0 && marks < most_marks; ++marks) {
        position = character_start(text, position - 1);
        kind = class_of(character_at(text, position));
    }
    if (kind != U_SB_ATERM && kind != U_SB_STERM) return SentenceEnd::none;
    if (at < text.size() && !is_ascii_space(text[at]) &&
        !ends_without_space(character_at(text, position), character_at(text, at)))
        return SentenceEnd::none;
    return std::min(kind == U_SB_ATERM ? judge_word_before(text, position) : SentenceEnd::clear,
                    judge_word_after(text, at));
}

}  // namespace weirline::stages
