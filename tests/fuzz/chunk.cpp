// The input's first three bytes choose the size, the overlap, and the unit and method. The rest is text.

#include "chunk/splitter.hpp"
#include "targets.hpp"

#include <weirline/text.hpp>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

namespace weirline::fuzz {
namespace {

using stages::Unit;

// Every byte, and merges that cross words' and characters' edges.
std::shared_ptr<const stages::Vocabulary> small_vocabulary() {
    std::string file;
    int rank = 0;
    const auto add = [&](std::string_view token) {
        std::array<unsigned char, 16> base64{};
        EVP_EncodeBlock(base64.data(), reinterpret_cast<const unsigned char*>(token.data()),
                        static_cast<int>(token.size()));
        file += fmt::format("{} {}\n", reinterpret_cast<const char*>(base64.data()), rank++);
    };
    for (int byte = 0; byte < 256; ++byte) add(std::string(1, static_cast<char>(byte)));
    for (const char* token : {"th", "he", " t", " the", "aa", "aaaa", "aaaaaaaa", "  ", "    ", "\n\n", ".\n",
                              "##", "12", "\xA5\xE6", "\xE6\x97", "日", "é", "\xF0\x9F"})
        add(token);
    write_file("small.tiktoken", file);
    return std::make_shared<const stages::Vocabulary>("small.tiktoken");
}

bool is_blank(std::string_view text) { return std::ranges::all_of(text, is_ascii_space); }

// A sentence's first and last bytes serve as its embedding.
stages::Seams seams_of(std::string_view text) {
    stages::Seams seams;
    stages::SentenceReader sentences;
    sentences.begin(text, stages::Markup::markdown);
    std::size_t covered = 0;
    for (std::string_view sentence = sentences.next(); !sentence.empty(); sentence = sentences.next()) {
        const auto start = static_cast<std::size_t>(sentence.data() - text.data());
        require(start >= covered && is_blank(text.substr(covered, start - covered)) && is_utf8(sentence),
                "sentences follow one another, and cut no character", sentence);
        covered = start + sentence.size();
        seams.add(covered, std::array{static_cast<float>(sentence.front() % 8),
                                      static_cast<float>(sentence.back() % 8)});
    }
    require(is_blank(text.substr(covered)), "sentences reach the end");
    seams.settle();
    return seams;
}

void check_pieces(const stages::SplitRule& rule, std::string_view text, const stages::Seams* seams) {
    stages::Ruler ruler(rule.unit, rule.vocabulary.get());
    const auto length = [&](std::string_view part) {
        if (rule.unit == Unit::tokens) return ruler.tokens_in(part).value();
        return rule.unit == Unit::bytes ? part.size() : count_code_points(part);
    };
    stages::Splitter splitter(rule);
    splitter.begin(text, stages::Markup::markdown, seams);
    std::size_t covered = 0;
    while (const std::optional<stages::Piece> piece = splitter.next()) {
        const std::string_view chunk = piece->text;
        const auto start = static_cast<std::size_t>(chunk.data() - text.data());
        require(!chunk.empty() && !is_ascii_space(chunk.front()) && !is_ascii_space(chunk.back()),
                "a chunk is trimmed", chunk);
        require(is_utf8(chunk), "no character is cut", chunk);
        require(length(chunk) <= rule.size, "a chunk is within the size", chunk);
        require(piece->tokens == ruler.tokens_in(chunk), "its tokens are those of its own text", chunk);
        require(piece->start == count_code_points(text.substr(0, start)) &&
                    piece->stop == piece->start + count_code_points(chunk),
                "its offsets are in code points", chunk);
        require(start + chunk.size() > covered, "a chunk adds something", chunk);
        if (start < covered) {
            require(length(text.substr(start, covered - start)) <= rule.overlap, "it repeats no more", chunk);
        } else {
            require(is_blank(text.substr(covered, start - covered)), "only white space is lost", chunk);
        }
        require(std::ranges::all_of(splitter.headings(), is_utf8), "titles are UTF-8", chunk);
        covered = start + chunk.size();
    }
    require(is_blank(text.substr(covered)), "chunks reach the end");
}

}  // namespace

bool chunk(std::string_view input) {
    static const auto vocabulary = small_vocabulary();
    if (input.size() < 3) return false;
    const auto setting = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(input[at]); };
    stages::SplitRule rule;
    rule.unit = std::array{Unit::characters, Unit::bytes, Unit::tokens}.at(setting(2) % 3);
    rule.size = setting(0) + (rule.unit == Unit::characters ? 1 : 4);
    rule.overlap = setting(1) % rule.size;
    if (rule.unit == Unit::tokens) rule.vocabulary = vocabulary;

    // A vector has no spare byte at its end, so the sanitizer sees a read past it.
    const std::string repaired = repair_utf8(std::string(input.substr(3)));
    const std::vector<char> exact(repaired.begin(), repaired.end());
    const std::string_view text(exact.data(), exact.size());
    const auto seams = setting(2) / 3 % 2 == 1 ? std::optional(seams_of(text)) : std::nullopt;
    check_pieces(rule, text, seams ? &*seams : nullptr);
    return true;
}

}  // namespace weirline::fuzz
