#include "support/workspace.hpp"

#include <weirline/text.hpp>

#include <catch2/catch.hpp>

#include <random>

using namespace weirline;
using namespace weirline::testing;

namespace {

std::string chunk(const Strings& texts, const std::string& options) {
    const Workspace here;
    std::string lines;
    for (std::size_t id = 0; id < texts.size(); ++id)
        lines += to_json(Json::Object{{"id", id}, {"text", texts[id]}}) + "\n";
    here.write("in.jsonl", lines);
    const Finished run = here.run_stages({"read: {path: in.jsonl}", "chunk: {" + options + "}"});
    REQUIRE(run.exit_code == 0);
    return run.out;
}

Strings pieces(const std::string& text, const std::string& options) {
    return column(chunk({text}, options), "text");
}

std::string random_text(std::mt19937& random) {
    const Strings parts{"a",          "word", "Longer", " ",    " ",
                        " ",          ". ",   "\n",     "\n\n", "\r\n",
                        "          ", "é",    "日本語", "。",   "👩‍👩‍👧",
                        "e\u0301"};
    std::string text;
    for (std::size_t count = random() % 120; count > 0; --count) text += parts[random() % parts.size()];
    return text;
}

// Where each code point starts, and where the text ends.
std::vector<std::size_t> byte_offsets(const std::string& text) {
    std::vector<std::size_t> offsets;
    for (std::size_t at = 0; at <= text.size(); ++at) {
        if (!is_continuation_byte(text[at])) offsets.push_back(at);
    }
    return offsets;
}

}  // namespace

TEST_CASE("a chunk ends at the best boundary that fits") {
    CHECK(pieces("One.\n\nTwo\nthree. Four five", "size: 20") == Strings{"One.", "Two\nthree. Four five"});
    CHECK(pieces("One two\nthree. Four five six", "size: 20") == Strings{"One two", "three. Four five six"});
    CHECK(pieces("One two. Three four five", "size: 20") == Strings{"One two.", "Three four five"});
    CHECK(pieces("one two. three four five", "size: 20") == Strings{"one two.", "three four five"});
    CHECK(pieces("one two three four five", "size: 13") == Strings{"one two three", "four five"});
    CHECK(pieces("今日は晴れ。明日は雨です。", "size: 9") == Strings{"今日は晴れ。", "明日は雨です。"});
    CHECK(pieces(" \n ", "size: 5").empty());
}

TEST_CASE("an overlap repeats whole words") {
    CHECK(pieces("aa bb cc dd ee ff gg", "size: 11, overlap: 6") ==
          Strings{"aa bb cc dd", "cc dd ee ff", "ee ff gg"});
}

TEST_CASE("an emoji with joiners is not cut") {
    const std::string family = "👩‍👩‍👧";
    const std::string options = GENERATE("size: 7", "size: 7, overlap: 6", "size: 30, unit: bytes");
    CHECK(pieces(repeated(family, 3), options) == Strings(3, family));
}

TEST_CASE("a megabyte with no boundary is cut at the size") {
    const std::string letter = GENERATE("x", "語", "\u0301");
    const Strings chunks = pieces(repeated(letter, 1'000'000 / letter.size()), "size: 1000");
    std::size_t total = 0;
    for (const std::string& piece : chunks) total += count_code_points(piece) <= 1000 ? piece.size() : 0;
    CHECK(total == 1'000'000 / letter.size() * letter.size());
}

TEST_CASE("random texts are chunked within the size, at exact offsets, and with nothing lost") {
    const auto [size, overlap] =
        GENERATE(table<std::size_t, std::size_t>({{4, 0}, {5, 4}, {17, 0}, {17, 6}, {80, 30}}));
    const std::string unit = GENERATE("characters", "bytes");
    std::mt19937 random(size + overlap);
    Strings texts(60);
    for (std::string& text : texts) text = random_text(random);
    const auto measure = [&](std::string_view text) {
        return unit == "bytes" ? text.size() : count_code_points(text);
    };

    std::vector<std::size_t> covered(texts.size());
    std::vector<std::size_t> count(texts.size());
    for (const std::string& line : lines_of(chunk(texts, "unit: " + unit + ", size: " + std::to_string(size) +
                                                             ", overlap: " + std::to_string(overlap)))) {
        const std::size_t id = number(line, "id");
        const std::string& text = texts[id];
        const std::size_t start = byte_offsets(text).at(number(line, "chunk.start"));
        const std::size_t stop = byte_offsets(text).at(number(line, "chunk.stop"));
        CAPTURE(text, line);
        REQUIRE(field(line, "text") == text.substr(start, stop - start));
        REQUIRE(measure(text.substr(start, stop - start)) <= size);
        REQUIRE(number(line, "chunk.index") == count[id]++);
        REQUIRE(stop > covered[id]);
        REQUIRE((start < covered[id] ? measure(text.substr(start, covered[id] - start)) <= overlap
                                     : trim(text.substr(covered[id], start - covered[id])).empty()));
        covered[id] = stop;
    }
    for (std::size_t id = 0; id < texts.size(); ++id) CHECK(trim(texts[id].substr(covered[id])).empty());
}
