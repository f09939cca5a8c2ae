#include "stages/chunking.hpp"
#include "support/effort.hpp"

using namespace weirline;
using namespace weirline::testing;

namespace {

// The headings of the chunk that a text's last word is in.
std::string headings_after(const std::string& text) {
    return column(chunk({text + "\n\nFinally."}, "size: 8"), "chunk.headings").back();
}

}  // namespace

TEST_CASE("a chunk ends before the outermost heading that it reaches") {
    CHECK(pieces("One.\n\n# A\n\nTwo.\n\nThree four five.", "size: 28") ==
          Strings{"One.", "# A\n\nTwo.\n\nThree four five."});
    CHECK(pieces("One.\n# A\nTwo.\n## B\nThree four.", "size: 26") ==
          Strings{"One.", "# A\nTwo.\n## B\nThree four."});
    CHECK(pieces("# A\nOne.\n# B\nTwo.\n# C\nThree four.", "size: 26") ==
          Strings{"# A\nOne.\n# B\nTwo.", "# C\nThree four."});
}

TEST_CASE("a heading is not left at the end of a chunk") {
    CHECK(pieces("# A\n\n## B\n\nOne two. Three four.", "size: 22") ==
          Strings{"# A\n\n## B\n\nOne two.", "Three four."});
    CHECK(pieces("One.\n\n## A\n\n## B\n\nTwo three.", "size: 22") ==
          Strings{"One.", "## A\n\n## B\n\nTwo three."});
}

TEST_CASE("code and tables stay whole when they fit") {
    const std::string block = GENERATE("```sh\n# one\n\ntwo. Three\n```", "~~~~\n~~~\n\n# two\n\nthree\n~~~~",
                                       "| a | b |\n|---|---|\n| 1. | 2 |", "# | b\n--|--\n1. One | Two. X");
    const std::string size = "size: " + std::to_string(block.size());
    CHECK(pieces("Before it\n" + block + "\nAfter it.", size) == Strings{"Before it", block, "After it."});
    CHECK(pieces("Before it\n" + block, size + ", overlap: 5") == Strings{"Before it", block});
    const std::string chunks = chunk({"# Title\n" + block}, size);
    CHECK(column(chunks, "text") == Strings{"# Title", block});
    CHECK(column(chunks, "chunk.headings") == Strings(2, R"(["Title"])"));
}

TEST_CASE("a block that cannot fit is cut between its lines") {
    CHECK(pieces("a | One. Two\nb | Three. Four\nc | Five", "size: 25") ==
          Strings{"a | One. Two", "b | Three. Four\nc | Five"});
}

TEST_CASE("an overlap does not reach back over the start of a section") {
    CHECK(pieces("aa bb cc\n# B\ndd ee", "size: 14, overlap: 5") == Strings{"aa bb cc", "# B\ndd ee"});
}

TEST_CASE("each chunk has the headings in force at its start") {
    const std::string chunks =
        chunk({"Intro.\n# A\nOne.\n### B\nTwo.\n## C\nThree.\n\nFour.\n# D\nFive.", "Other."}, "size: 11");
    CHECK(sorted(column(chunks, "chunk.headings")) ==
          sorted({"[]", R"(["A"])", R"(["A","B"])", R"(["A","C"])", R"(["A","C"])", R"(["D"])", "[]"}));
}

TEST_CASE("headings are read as Markdown has them") {
    CHECK(headings_after("  # C# ##\r\n## Über F#\r\n") == R"(["C#","Über F#"])");
    CHECK(headings_after("Top\n===\nBelow\n---") == R"(["Top","Below"])");
    CHECK(headings_after("#tag\n####### seven\n\n    # indented") == "[]");
    CHECK(headings_after("---\ntitle: x\n---") == "[]");
    CHECK(headings_after("- ```\n  # code\n  ```\n# Real") == R"(["Real"])");
    CHECK(headings_after("```inline``` code\n# Real\n```\n# never closed") == R"(["Real"])");
}

TEST_CASE("a heading has the text of its links and images, without their addresses") {
    CHECK(headings_after("# The [roof](https://a.example/Roof_(barn) \"Roofs\") and [[2]](#n)") ==
          R"(["The roof and [2]"])");
    CHECK(headings_after("# Barn [![build](a.svg)](b) ![](c.png)\n## [](#empty)") == R"(["Barn build"])");
    CHECK(headings_after("# `calls[0](x)` [1.2] (new) [open](") ==
          R"(["`calls[0](x)` [1.2] (new) [open]("])");
    CHECK(headings_after(R"(# \[a](b) c\)") == R"(["\\[a](b) c\\"])");
}

TEST_CASE("a megabyte of markup is chunked with nothing lost") {
    constexpr std::size_t lines = usual_or_sanitized(250'000, 10'000);
    const std::string text = GENERATE(repeated("# a\n", lines), repeated("```\n", lines),
                                      repeated("a|b\n", lines), "# " + repeated("x", 4 * lines));
    const std::string chunks = chunk({text}, "size: 1000");
    std::size_t marks = 0;
    for (const std::string& piece : column(chunks, "text"))
        marks += piece.size() - std::ranges::count_if(piece, is_ascii_space);
    CHECK(marks == text.size() - std::ranges::count_if(text, is_ascii_space));
    CHECK(chunks.size() < 2 * text.size());
}
