#include "stages/docx_files.hpp"

#include <catch2/catch.hpp>

namespace weirline::testing::docx {
namespace {

using Catch::Contains;

std::string level(int index, const std::string& format, const std::string& pattern,
                  const std::string& more = "") {
    return "<lvl ilvl='" + std::to_string(index) + "'>" + set("start", "1") + set("numFmt", format) +
           set("lvlText", pattern) + more + "</lvl>";
}
std::string scheme(const std::string& id, const std::string& levels) {
    return "<abstractNum abstractNumId='" + id + "'>" + levels + "</abstractNum>";
}
std::string list(const std::string& id, const std::string& scheme_id, const std::string& overrides = "") {
    return "<num numId='" + id + "'>" + set("abstractNumId", scheme_id) + overrides + "</num>";
}
Files one_list(const std::string& levels) {
    return {part("numbering", scheme("0", levels) + list("1", "0"))};
}
std::string in_list(const std::string& id, int index) {
    return "<numPr>" + set("ilvl", std::to_string(index)) + set("numId", id) + "</numPr>";
}
std::string entry(const std::string& text, int index = 0, const std::string& id = "1") {
    return paragraph(run(text), in_list(id, index));
}
std::string cell(const std::string& text, const std::string& properties = "") {
    return "<tc><tcPr>" + properties + "</tcPr>" + paragraph(run(text)) + "</tc>";
}
std::string table_row(const std::string& cells, const std::string& properties = "") {
    return "<tr><trPr>" + properties + "</trPr>" + cells + "</tr>";
}
std::pair<std::string, std::string> relationship(const std::string& list_name, const std::string& type,
                                                 const std::string& target) {
    return {list_name, "<Relationships><Relationship Id='r1' Type='http://example.com/" + type +
                           "' Target='" + target + "'/></Relationships>"};
}
std::string importing(const std::string& type, const std::string& content) {
    return file(
        paragraph(run("Before")) + "<altChunk id='r1'/>" + paragraph(run("After")),
        {relationship("word/_rels/document.xml.rels", "aFChunk", "/word/my%20part.dat"),
         {"[Content_Types].xml", "<Types><Default Extension='dat' ContentType='" + type + "'/></Types>"},
         {"word/my part.dat", content}});
}

}  // namespace

TEST_CASE("the lists of one DOCX scheme count on, until one overrides the start") {
    const Files lists{
        part("numbering",
             scheme("0", level(0, "decimal", "%1.")) + list("1", "0") + list("2", "0") +
                 list("3", "0", "<lvlOverride ilvl='0'>" + set("startOverride", "5") + "</lvlOverride>"))};
    const std::string body =
        entry("a") + entry("b", 0, "2") + entry("c", 0, "3") + entry("d", 0, "3") + entry("e");
    CHECK(text_of(body, lists) == "1. a\n2. b\n5. c\n6. d\n7. e");
    CHECK(markdown_of(body, lists) == text_of(body, lists));
}

TEST_CASE("the levels of a DOCX list restart and name the levels above") {
    const Files lists =
        one_list(level(0, "upperRoman", "Article %1") + level(1, "decimalZero", "%1.%2", "<isLgl/>") +
                 level(2, "lowerLetter", "(%3)", set("lvlRestart", "1")));
    const std::string body =
        entry("a", 1) + entry("b", 2) + entry("c", 1) + entry("d", 2) + entry("e") + entry("f", 2);
    CHECK(text_of(body, lists) == "1.01 a\n(a) b\n1.02 c\n(b) d\nArticle II e\n(a) f");
    CHECK(markdown_of(entry("a") + entry("b", 1), lists) == "- Article I a\n  - 1.01 b");
}

TEST_CASE("a DOCX list has the number format that Word shows") {
    const auto [format, label] = GENERATE(table<std::string, std::string>({
        {"lowerRoman", "xxviii"},
        {"upperLetter", "BB"},
        {"ordinal", "28th"},
        {"cardinalText", "Twenty-eight"},
        {"ordinalText", "Twenty-eighth"},
        {"chineseCounting", "二十八"},
        {"hebrew1", "כח"},
        {"russianLower", "ю"},
        {"decimalFullWidth", "２８"},
        {"unheardOf", "28"},
    }));
    CHECK(text_of(entry("a"), one_list(level(0, format, "%1", set("start", "28")))) == label + " a");
}

TEST_CASE("DOCX headings get their numbers through their styles") {
    Files parts = one_list(level(0, "decimal", "%1", set("start", "3")) +
                           level(1, "decimal", "%1.%2", set("pStyle", "Sub")));
    parts.push_back(
        part("styles", style("Top", set("name", "heading 1") + "<pPr>" + set("numId", "1") + "</pPr>") +
                           style("Sub", set("name", "heading 2") + set("basedOn", "Top"))));
    const std::string body = paragraph(run("Payment"), set("pStyle", "Top")) +
                             paragraph(run("Fees"), set("pStyle", "Sub")) +
                             paragraph(run("Annex"), set("pStyle", "Top") + in_list("0", 0));
    CHECK(text_of(body, parts) == "3 Payment\n\n3.1 Fees\n\nAnnex");
    CHECK(markdown_of(body, parts) == "# 3 Payment\n\n## 3.1 Fees\n\n# Annex");
}

TEST_CASE("a DOCX bullet is kept if it is a box or a tick") {
    const Files lists =
        one_list(level(0, "bullet", "☒") + level(1, "bullet", "\uF0A8", "<rFonts ascii='Wingdings'/>") +
                 level(2, "bullet", "\uF0B7", "<rFonts ascii='Symbol'/>"));
    const std::string body = entry("Paid") + entry("Shipped", 1) + entry("soon", 2);
    CHECK(text_of(body, lists) == "☒ Paid\n☐ Shipped\nsoon");
    CHECK(markdown_of(body, lists) == "- ☒ Paid\n  - ☐ Shipped\n    - soon");
}

TEST_CASE("the cells of a DOCX table stay under their own columns") {
    const std::string body =
        "<tbl>" + table_row(cell("a", set("gridSpan", "2")) + cell("c", set("vMerge", "restart"))) +
        table_row(cell("2") + cell("", "<vMerge/>") + cell("4"), set("gridBefore", "1")) +
        table_row(cell("gone"), "<del/>") + table_row(cell("") + cell("") + cell("3")) + "</tbl>";
    CHECK(text_of(body) == "a\t\tc\n\t2\t\t4\n\t\t3");
    CHECK(markdown_of(body) == "| a |  | c |  |\n| --- | --- | --- | --- |\n|  | 2 |  | 4 |\n|  |  | 3 |");
}

TEST_CASE("an empty numbered cell of a DOCX table has its number") {
    CHECK(text_of("<tbl>" + table_row("<tc>" + entry("") + "</tc>" + cell("a")) + "</tbl>",
                  one_list(level(0, "decimal", "%1."))) == "1.\ta");
}

TEST_CASE("code in DOCX keeps its indentation") {
    const std::string font = "<rFonts ascii='Consolas'/>";
    const std::string body = paragraph(run("\tProse.")) + paragraph(run("if a:", font)) +
                             paragraph(run("    # b", font)) + paragraph("") +
                             paragraph(run("c", font), "<ind left='480'/>") + paragraph("") +
                             paragraph(run("  d = 1"));
    CHECK(text_of(body) == "Prose.\n\nif a:\n    # b\n\n    c\n\n  d = 1");
    CHECK(markdown_of(body) == "Prose.\n\n```\nif a:\n    # b\n\n    c\n```\n\n  d = 1");
}

TEST_CASE("a part that a DOCX file imports is read in its place") {
    const auto [type, content] = GENERATE(table<std::string, std::string>({
        {"text/html", "<meta charset=windows-1252><p>Caf\xE9</p>"},
        {"text/plain", "Café\r\n"},
        {"message/rfc822",
         "MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html; "
         "charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n<p>Caf=C3=A9</p>\n--b--\n"},
        {"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml",
         file(paragraph(run("Café")))},
    }));
    CHECK(field(decode(Workspace(), "a.docx", importing(type, content)).out, "text") ==
          "Before\n\nCafé\n\nAfter");
}

TEST_CASE("an imported page gives Markdown in a DOCX file that does") {
    CHECK(field(decode(Workspace(), "a.docx", importing("text/html", "<h2>Pump</h2>"), "markdown: true").out,
                "text") == "Before\n\n## Pump\n\nAfter");
}

TEST_CASE("a DOCX file fails if a part that it imports cannot be read") {
    std::string nested = file("");
    for (int depth = 0; depth < 5; ++depth) nested = importing("application/zip", nested);
    const auto [bytes, cause] = GENERATE_COPY(table<std::string, std::string>({
        {importing("application/rtf", "{\\rtf1 a}"), "application/rtf"},
        {file("<altChunk id='r9'/>"), "does not hold"},
        {nested, "more than 4 deep"},
    }));
    const Workspace here;
    CHECK(decode(here, "a.docx", bytes).exit_code == 1);
    CHECK_THAT(field(here.failures(), "error.message"), Contains(cause));
}

TEST_CASE("the parts of a DOCX file are found through their relationships") {
    const std::string body = part("document", paragraph(run("Steps") + "<r><relIds dm='r1'/></r>")).second;
    const std::string bytes =
        zip({{"Text/Main.xml", body},
             {"art/data.xml", "<data><t><p><r><t>Plan</t></r></p></t></data>"},
             relationship("_rels/.rels", "officeDocument", "text/main.xml"),
             relationship("Text/_rels/Main.xml.rels", "diagramData", "../art/data.xml")});
    CHECK(field(decode(Workspace(), "a.docx", bytes).out, "text") == "Plan\n\nSteps");
}

TEST_CASE("the labels of a DOCX list count towards max_size") {
    const Workspace here;
    decode(here, "a.docx",
           file(repeated(entry(""), 200), one_list(level(0, "decimal", std::string(1000, 'x')))),
           "max_size: 100KiB");
    CHECK_THAT(field(here.failures(), "error.message"), Contains("text is larger than max_size"));
}

}  // namespace weirline::testing::docx
