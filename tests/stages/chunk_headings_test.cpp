#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;

namespace {

std::string last_chunk(const std::string& name, const std::string& content, const std::string& decode = "",
                       const std::string& chunk = "") {
    const Workspace here;
    here.write(name, content);
    return lines_of(here.run_stages({"read: {format: files, path: " + name + "}", "decode: {" + decode + "}",
                                     "chunk: {size: 16, " + chunk + "}"})
                        .out)
        .back();
}

}  // namespace

TEST_CASE("front matter and comments give no heading") {
    const std::string hidden =
        GENERATE("---\ntitle: Barn\n# note\n\ndraft: false\n---", "---\r\n# note\r\na: b\r\n...\r",
                 "+++\n# note\ntitle = 'Barn'\n+++", "<!--\n# note\n-->");
    CHECK(field(last_chunk("a.md", hidden + "\n\n## Roof\n\nSome plain words."), "chunk.headings") ==
          R"(["Roof"])");
}

TEST_CASE("a heading between two rules is no front matter") {
    CHECK(field(last_chunk("a.md", "---\n# Barn\n\nSome words.\n\n---\n\nMore plain words."),
                "chunk.headings") == R"(["Barn"])");
}

TEST_CASE("only text that has headings gives them") {
    const std::string text = "# note\nimport os\n\nprint(os.name)\n";
    CHECK(field(last_chunk("a.py", text), "chunk.headings") == "[]");
    CHECK(field(last_chunk("a.txt", text), "chunk.headings") == "[]");
    CHECK(field(last_chunk("a.csv", text, "data: text"), "chunk.headings") == "[]");
    CHECK(field(last_chunk("a.html", "<pre>" + text), "chunk.headings") == "[]");
    CHECK(field(last_chunk("a.md", text), "chunk.headings") == R"(["note"])");
    CHECK(field(last_chunk("a.html", "<h1>Top</h1><p>Some plain words here.", "markdown: true"),
                "chunk.headings") == R"(["Top"])");
    CHECK(field(last_chunk("a.json", R"({"body": "# Top\nSome plain words here."})", "", "field: data.body"),
                "chunk.headings") == R"(["Top"])");
}

TEST_CASE("the markdown option says whether a text has headings") {
    const std::string text = "# Top\n\nSome plain words here.";
    CHECK(field(last_chunk("a.txt", text, "", "markdown: true"), "chunk.headings") == R"(["Top"])");
    CHECK(field(last_chunk("a.md", text, "", "markdown: false"), "chunk.headings") == "[]");
}
