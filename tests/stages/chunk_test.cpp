#include "stages/chunking.hpp"

#include <fmt/format.h>

using namespace weirline;
using namespace weirline::testing;

TEST_CASE("a chunk ends at the best boundary that fits") {
    CHECK(pieces("One.\n\nTwo\nthree. Four five", "size: 20") == Strings{"One.", "Two\nthree. Four five"});
    CHECK(pieces("One two.\nThree. Four five six", "size: 20") ==
          Strings{"One two.", "Three. Four five six"});
    CHECK(pieces("One two. Three four five", "size: 20") == Strings{"One two.", "Three four five"});
    CHECK(pieces("one two. three four five", "size: 20") == Strings{"one two.", "three four five"});
    CHECK(pieces("one two three four five", "size: 13") == Strings{"one two three", "four five"});
    CHECK(pieces("今日は晴れ。明日は雨です。", "size: 9") == Strings{"今日は晴れ。", "明日は雨です。"});
    CHECK(pieces(" \n ", "size: 5").empty());
}

TEST_CASE("a wrapped line is a worse place to cut than the end of a sentence") {
    CHECK(pieces("One two. Three\nfour five", "size: 20") == Strings{"One two.", "Three\nfour five"});
    CHECK(pieces("one two\nthree four five", "size: 20") == Strings{"one two", "three four five"});
    CHECK(pieces("- one\n- Two. Three four", "size: 20") == Strings{"- one", "- Two. Three four"});
}

TEST_CASE("an abbreviation ends no sentence, and a closing quote stays with its own") {
    CHECK(pieces("We met. Ask Dr. Lee now", "size: 20") == Strings{"We met.", "Ask Dr. Lee now"});
    CHECK(pieces("We met. The U.S. Navy too", "size: 20") == Strings{"We met.", "The U.S. Navy too"});
    CHECK(pieces("Say “no.” Three four five", "size: 20") == Strings{"Say “no.”", "Three four five"});
    CHECK(pieces("「晴れ。」明日は雨です。", "size: 9") == Strings{"「晴れ。」", "明日は雨です。"});
}

TEST_CASE("a sentence that points back stays with the one before it") {
    CHECK(pieces("Rain fell all night long. Roads shut. This hurt us.", "size: 40") ==
          Strings{"Rain fell all night long.", "Roads shut. This hurt us."});
}

TEST_CASE("an overlap repeats whole words") {
    CHECK(pieces("aa bb cc dd ee ff gg", "size: 11, overlap: 6") ==
          Strings{"aa bb cc dd", "cc dd ee ff", "ee ff gg"});
}

TEST_CASE("an overlap of the size or more is an error in the pipeline file") {
    const std::string overlap = GENERATE("10", "11");
    const Finished run = Workspace().run_stages(
        {"read: {records: [{text: a}]}", "chunk: {size: 10, overlap: " + overlap + "}"});
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Catch::Contains("must be less than"));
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
    const auto measure = [&](std::string_view text) {
        return unit == "bytes" ? text.size() : count_code_points(text);
    };
    const Strings texts = random_texts(size + overlap);
    const std::string chunks =
        chunk(texts, fmt::format("unit: {}, size: {}, overlap: {}", unit, size, overlap));
    for (const std::string& repeat : require_sound(texts, chunks)) REQUIRE(measure(repeat) <= overlap);
    for (const std::string& piece : column(chunks, "text")) REQUIRE(measure(piece) <= size);
}
