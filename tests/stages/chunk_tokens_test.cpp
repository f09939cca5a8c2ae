#include "stages/chunking.hpp"
#include "support/effort.hpp"

#include <fmt/format.h>

#include <iostream>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string base64(std::string_view bytes) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::string_view group = bytes.substr(at, 3);
        unsigned bits = 0;
        for (std::size_t byte = 0; byte < 3; ++byte)
            bits = bits << 8U | (byte < group.size() ? static_cast<unsigned char>(group[byte]) : 0U);
        for (std::size_t digit = 0; digit < 4; ++digit)
            text += digit <= group.size() ? digits[bits >> (18 - 6 * digit) & 63U] : '=';
    }
    return text;
}

// Every byte, these merges in order of rank, and then tokens that no text has, up to `size`.
std::string vocabulary(const Strings& merges, std::size_t size = 0, const std::string& line_end = "\n") {
    Strings tokens;
    for (int byte = 0; byte < 256; ++byte) tokens.emplace_back(1, static_cast<char>(byte));
    tokens.insert(tokens.end(), merges.begin(), merges.end());
    while (tokens.size() < size) tokens.push_back("\xFF" + std::to_string(tokens.size()));
    std::string file;
    for (std::size_t rank = 0; rank < tokens.size(); ++rank)
        file += fmt::format("{} {}{}", base64(tokens[rank]), rank, line_end);
    return file;
}

std::string chunk_with(const std::string& file, const Strings& texts, const std::string& options = "") {
    const Workspace here;
    here.write("v.tiktoken", file);
    return chunk(texts, "tokenizer: v.tiktoken, " + options, here);
}

std::size_t count_with(const std::string& file, const std::string& text) {
    return number(chunk_with(file, {text}), "chunk.tokens");
}

}  // namespace

TEST_CASE("token counts are tiktoken's") {
    const std::filesystem::path folder = WEIRLINE_SOURCE "/../shared/data/tokens";
    if (!std::filesystem::exists(folder)) {
        std::cout << "skipped: no vocabularies in " << folder << '\n';
        return;
    }
    const std::string encoding = GENERATE("cl100k_base", "o200k_base");
    Strings texts;
    std::vector<std::size_t> counts;
    for (const std::string& line : lines_of(read_file(folder / "cases.jsonl"))) {
        // Chunks are trimmed, so outer white space gets a guard whose bytes are each a word and a token.
        const std::string text = field(line, "text");
        const std::string before = !text.empty() && is_ascii_space(text.front()) ? "1" : "";
        const std::string after = text.empty() || is_ascii_space(text.back()) ? " 1" : "";
        texts.push_back(fmt::format("{}{}{}", text.empty() ? "1" : before, text, after));
        counts.push_back(number(line, encoding) + texts.back().size() - text.size());
    }
    const Strings chunks = lines_of(
        chunk(texts, "unit: tokens, size: 9999, tokenizer: " + (folder / encoding).string() + ".tiktoken"));
    REQUIRE(chunks.size() == texts.size());
    for (const std::string& line : chunks) {
        CAPTURE(encoding, line);
        CHECK(number(line, "chunk.tokens") == counts[number(line, "id")]);
    }
}

TEST_CASE("the pair of the lowest rank is joined first") {
    CHECK(count_with(vocabulary({"bc", "ab", "cd"}), "abcd") == 3);
    CHECK(count_with(vocabulary({"ab", "bc", "cd"}), "abcd") == 2);
    CHECK(count_with(vocabulary({"aa", "ab"}), "aaab") == 2);
}

TEST_CASE("the vocabulary decides how text is parted into words") {
    const auto [size, tokens] = GENERATE(
        take(usual_or_sanitized(4, 1),
             table<std::size_t, std::size_t>({{50'256, 4}, {50'280, 4}, {100'256, 7}, {199'998, 8}})));
    CHECK(count_with(vocabulary({"1234", "aB"}, size), "1234 1aB") == tokens);
}

TEST_CASE("size and overlap count tokens") {
    const std::string file = vocabulary({"one", " one"});
    const std::string chunks = chunk_with(file, {repeated("one ", 9)}, "unit: tokens, size: 4, overlap: 1");
    CHECK(column(chunks, "chunk.tokens") == Strings{"4", "4", "3"});
    CHECK(column(chunks, "chunk.start") == Strings{"0", "12", "24"});
}

TEST_CASE("random texts stay within a size in tokens, and each chunk is counted as it stands") {
    const auto [size, overlap] =
        GENERATE(table<std::size_t, std::size_t>({{4, 0}, {5, 4}, {17, 6}, {60, 20}}));
    const std::string file =
        vocabulary({" word", " Longer", "or", "\n\n", "  ", "    ", ".\n", "\xE6\x97", "\xA5\xE6"});
    const Strings texts = random_texts(size);
    const std::string chunks =
        chunk_with(file, texts, fmt::format("unit: tokens, size: {}, overlap: {}", size, overlap));
    for (const std::string& line : lines_of(chunk_with(file, require_sound(texts, chunks))))
        REQUIRE(number(line, "chunk.tokens") <= overlap);
    const Strings lines = lines_of(chunks);
    for (const std::string& alone : lines_of(chunk_with(file, column(chunks, "text")))) {
        REQUIRE(number(alone, "chunk.tokens") == number(lines[number(alone, "id")], "chunk.tokens"));
        REQUIRE(number(alone, "chunk.tokens") <= size);
    }
}

TEST_CASE("a word of a megabyte is cut by tokens, or counted whole") {
    const std::string file = vocabulary({"xx", "xxxx"});
    const std::string word = repeated("x", usual_or_sanitized(1'000'000, 10'000));
    CHECK(column(chunk_with(file, {word}, "unit: tokens, size: 500"), "chunk.tokens") ==
          Strings(word.size() / 2000, "500"));
    CHECK(column(chunk_with(file, {word}, "size: 1000000"), "chunk.tokens") ==
          Strings{std::to_string(word.size() / 4)});
}

TEST_CASE("a vocabulary may have a byte order mark, CRLF and blank lines") {
    CHECK(count_with("\uFEFF" + vocabulary({"ab"}, 0, " \r\n\r\n"), "abab") == 2);
    CHECK(count_with(vocabulary({"ab"}, 0, "\r"), "abab") == 2);
}

TEST_CASE("a vocabulary that is not known gets a warning") {
    const Workspace here;
    here.write("v.tiktoken", vocabulary({}));
    CHECK_THAT(here.run_stages({"read: {records: [text: a]}", "chunk: {tokenizer: v.tiktoken}"}).err,
               Contains("has 256 tokens"));
}

TEST_CASE("a wrong tokenizer is an error in the pipeline file") {
    const Workspace here;
    here.write("tokenizer.json", "{\n  \"version\": \"1.0\"\n}");
    here.write("empty", "");
    here.write("token", vocabulary({"a"}));
    here.write("rank", vocabulary({}) + "YWI= 2");
    const auto [options, message] = GENERATE(table<std::string, std::string>({
        {"unit: tokens", "needs a \"tokenizer\""},
        {"tokenizer: absent", "cannot read \"absent\""},
        {"tokenizer: .", "cannot read"},
        {"tokenizer: tokenizer.json", "not a .tiktoken file: line 1"},
        {"tokenizer: empty", "no token stands for the byte 0"},
        {"tokenizer: token", "repeats a token on line 257"},
        {"tokenizer: rank", "the rank 2 twice"},
        {"unit: tokens, size: 3", "at least 4 tokens"},
    }));
    const Finished run = here.run_stages({"read: {records: [text: a]}", "chunk: {" + options + "}"});
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(message));
}
