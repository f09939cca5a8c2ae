#include "stages/office_files.hpp"
#include "state/outcomes.hpp"

#include <span>

namespace weirline::testing::office::documents {
namespace {

using Catch::Contains;
using runs::Exits;

std::string shape(const std::string& placeholder, const Strings& paragraphs) {
    std::string xml = "<p:sp>" + (placeholder.empty() ? "" : "<p:ph type='" + placeholder + "'/>");
    for (const std::string& text : paragraphs)
        xml += "<a:p>" + (text.starts_with('<') ? text : "<a:r><a:t>" + text + "</a:t></a:r>") + "</a:p>";
    return xml + "</p:sp>";
}

std::string markdown_of(const std::string& name, const std::string& file) {
    return field(decode(Workspace(), name, file, "markdown: true").out, "text");
}

}  // namespace

TEST_CASE("slides come in order with their notes, and chunks know their slides") {
    const std::string numbered =
        "<a:pPr><a:buAutoNum type='arabicPeriod' startAt='3'/></a:pPr><a:r><a:t>step</a:t></a:r>";
    const Workspace here;
    here.write("a.pptx",
               pptx({shape("body", {"point", numbered, numbered}) + shape("title", {"Plan"}) +
                         shape("sldNum", {"1"}),
                     "",
                     shape("", {"<a:r><a:t>10</a:t></a:r><a:r><a:rPr "
                                "baseline='30000'/><a:t>6</a:t></a:r><a:r><a:t> cells in all</a:t></a:r>"})},
                    shape("body", {"Say it slowly."})));
    const Finished run =
        here.run_stages({"read: {path: a.pptx}", "decode: {markdown: true}", "chunk: {size: 40}"});
    CHECK(column(run.out, "text") ==
          Strings{"# Plan\n\n- point\n3. step\n4. step", "10^6 cells in all\n\nSay it slowly."});
    CHECK_THAT(run.out,
               Contains(R"("pages":[1,1])") && Contains(R"("pages":[3,3])") && !Contains("page_starts"));
    CHECK(column(run.out, "doc.title").front() == "Plan");
}

TEST_CASE("a chart gives its title and its values") {
    CHECK(field(decode(Workspace(), "a.pptx",
                       pptx({"<chart r:id='1'/>"}, "",
                            "<title><tx><a:p><a:t>Sales</a:t></a:p></tx></title><ser><tx><pt "
                            "idx='0'><v>North</v></pt></tx>"
                            "<cat><pt idx='0'><v>Q1</v></pt><pt idx='1'><v>Q2</v></pt></cat><val><pt "
                            "idx='1'><v>7</v></pt></val></ser>"))
                    .out,
                "text") == "Sales\n\n\tQ1\tQ2\nNorth\t\t7");
}

TEST_CASE("an OpenDocument text keeps its headings, lists, tables, notes and formulas") {
    const std::string styles =
        "<style:style style:name='up'><style:text-properties style:text-position='super 58%'/></style:style>"
        "<text:list-style style:name='L'><text:list-level-style-number text:level='1' style:num-format='1' "
        "style:num-suffix='.'/></text:list-style>";
    const std::string item = "<text:list-item><text:p>item</text:p></text:list-item>";
    CHECK(
        markdown_of(
            "a.odt",
            odf("<text:tracked-changes><text:p>gone</text:p></text:tracked-changes><text:h "
                "text:outline-level='2'>Head</text:h>"
                "<text:list text:style-name='L'>" +
                    item +
                    "</text:list><text:p>10<text:span text:style-name='up'>6</text:span> \n cells"
                    "<text:note><text:note-citation>1</text:note-citation><text:note-body><text:p>Roughly.</"
                    "text:p></text:note-body></text:note></text:p>"
                    "<text:list text:style-name='L' text:continue-numbering='true'>" +
                    item +
                    "</text:list>"
                    "<table:table><table:table-row><table:table-cell><text:p>a</text:p></table:table-cell></"
                    "table:table-row></table:table>"
                    "<text:p><draw:object><m:math><m:mfrac><m:mi>a</m:mi><m:mi>b</m:mi></m:mfrac></m:math></"
                    "draw:object></text:p>",
                styles)) ==
        "## Head\n\n1. item\n\n10^6 cells^1\n\n2. item\n\n| a |\n| --- |\n\na/b\n\n- 1 Roughly.");
}

TEST_CASE("an OpenDocument presentation gives each slide with its title first") {
    const std::string slide =
        "<draw:page><draw:frame><text:p>body</text:p></draw:frame><draw:frame "
        "presentation:class='title'><text:p>Title</text:p></draw:frame>"
        "<presentation:notes><draw:frame><text:p>note</text:p></draw:frame></presentation:notes></draw:page>";
    const Finished run =
        decode(Workspace(), "a.odp", odf("<office:presentation>" + slide + slide + "</office:presentation>"));
    CHECK(field(run.out, "text") == "Title\n\nbody\n\nnote\n\nTitle\n\nbody\n\nnote");
    CHECK(field(run.out, "doc.page_starts.1") == "17");
}

TEST_CASE("a book's chapters come in their order of reading") {
    CHECK(markdown_of("a.epub", epub("<html><head><title/></head><body><h1>One</h1></body></html>",
                                     "<p>Two<br/>lines</p>"))
              .starts_with("# One\n\nTwo"));
}

TEST_CASE("a notebook becomes Markdown, without its pictures") {
    const Finished run =
        decode(Workspace(), "a.ipynb", R"json({"metadata": {"language_info": {"name": "python"}}, "cells": [
        {"cell_type": "markdown", "source": ["# Sums\n", "Text"]},
        {"cell_type": "code", "source": "# add\nprint(2)", "outputs": [{"text": ["\u001b[31m2\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}]}]})json");
    CHECK(field(run.out, "text") == "# Sums\nText\n\n```python\n# add\nprint(2)\n```\n\n```\n2\n```");
    CHECK(field(run.out, "doc.title") == "Sums");
}

TEST_CASE("a damaged or encrypted Office file fails alone, with its cause") {
    const auto [name, file, kind] = GENERATE(table<std::string, std::string, std::string>({
        {"a.odt", odf("", "", "<encryption-data/>"), "encrypted"},
        {"a.ods", odf("", "", "<encryption-data/>"), "encrypted"},
        {"a.epub", epub("", "", "<CipherReference URI='book/b.xhtml'/>"), "encrypted"},
        {"a.xlsx", "\xD0\xCF\x11\xE0 and so on", "encrypted"},
        {"a.pptx", without_last(pptx({""}), 30), "corrupt"},
        {"a.pptx", odf(""), "corrupt"},
        {"a.odp", odf("<open>"), "xml"},
        {"a.ipynb", "{}", "corrupt"},
    }));
    const Workspace here;
    here.write("in/" + name, file);
    here.write("in/b.txt", "fine");
    CHECK_THAT(here.run_stages({"read: {path: in}", "decode"}), Exits(2));
    CHECK(field(here.failures(), "error.kind") == kind);
}

TEST_CASE("convert gives a file to a program, which is checked first and may fail") {
    const Workspace here;
    CHECK(field(decode(here, "a.DOC", "quiet", "convert: {doc: [tr, a-z, A-Z]}").out, "text") == "QUIET");
    CHECK(field(decode(here, "a.zip", zip({{"b.rtf", "{\\rtf1 x}"}}), "convert: {text/rtf: [wc, -c]}").out,
                "text") == "9\n");
    CHECK_THAT(decode(here, "a.doc", "x", "convert: {doc: [sh, -c, 'echo too old >&2; exit 3']}").err,
               Contains("status 3: too old"));
    CHECK_THAT(decode(here, "a.doc", "x", "convert: {doc: [yes]}, max_size: 1MiB").err,
               Contains("prints more than"));
    // The limit on its memory is set just after it has started.
    const std::string awaits_limit = "until grep \"data size *2\" /proc/$$/limits; do sleep 0.01; done";
    CHECK_THAT(decode(here, "a.doc", "x", "convert: {doc: [sh, -c, '" + awaits_limit + "']}").out,
               Contains("2147483648"));
    CHECK_THAT(decode(here, "a.doc", "x", "convert: {doc: [no-such-program]}"), Exits(78));
    CHECK_THAT(decode(here, "a.gif", tiny_gif(), "unsupported: skip").err, Contains("skipped a.gif"));
}

TEST_CASE("ocr reads an image, and a PDF page that is one") {
    const Workspace here;
    here.write("typed.pdf", pdf_with("", {"Bounded pipelines"}));
    runs::printed(here,
                  "crop='-gray -r 150 -y 750 -W 600 -H 150 -singlefile typed.pdf scan'; pdftoppm -png $crop; "
                  "pdftoppm $crop");
    const std::string pixels = here.read("scan.pgm");
    here.write("scan.pdf",
               pdf_with("", {") Tj ET 600 0 0 150 0 600 cm BI /W 600 /H 150 /BPC 8 /CS /G ID " +
                             pixels.substr(pixels.size() - std::size_t{600} * 150) + " EI BT ("}));
    CHECK(field(here.run_stages({"read: {path: scan.png, format: files}", "decode: {ocr: true}"}).out,
                "text") == "Bounded pipelines");
    CHECK_THAT(here.run_stages({"read: {path: scan.pdf}", "decode"}).err, Contains("ocr: true"));
    CHECK(field(here.run_stages({"read: {path: scan.pdf}", "decode: {ocr: {languages: [eng]}}"}).out,
                "text") == "Bounded pipelines");
    CHECK_THAT(decode(here, "list.png", "scan.png\n", "ocr: true, type: image/png").err,
               Contains("not the image"));
    CHECK_THAT(decode(here, "a.gif", tiny_gif(), "ocr: {languages: [klingon]}"), Exits(78));
}

TEST_CASE("a PDF loses its running heads and page numbers, and its chunks know their pages") {
    Strings pages;
    for (const int page : {1, 2, 3})
        pages.push_back(fmt::format("Body {0}.{1}Annual report{2}Invoice {3}{4}Sheet {5} of 9", page,
                                    then_at(20, 770), then_at(20, 600), 1000 + page, then_at(280, 30),
                                    page + 4));
    const Workspace here;
    here.write("Report 1.pdf", pdf_with("", pages));
    const Finished run = here.run_stages({"read: {path: Report 1.pdf}", "decode", "chunk: {size: 46}"});
    CHECK(column(run.out, "text") ==
          Strings{"Invoice 1001\n\nBody 1.\n\nInvoice 1002\n\nBody 2.", "Invoice 1003\n\nBody 3."});
    CHECK_THAT(run.out, Contains(R"("pages":[1,2])") && Contains(R"("pages":[3,3])") &&
                            Contains(R"("title":"Report 1")"));
    const Finished changed = here.run_stages(
        {"read: {path: Report 1.pdf}", "decode", "transform: {set: {text: 'text:sub(9)'}}", "chunk"});
    CHECK_THAT(changed.out, !Contains("pages"));
}

TEST_CASE("a PDF's table keeps its rows, and a word its own hyphen") {
    std::string table;
    int height = 400;
    for (const Strings& row :
         {Strings{"Part", "Count", "Price"}, {"Bolt", "12", "0.40"}, {"Nut", "", "0.15"}}) {
        for (int cell = 0; cell < 3; ++cell) table += then_at(20 + 150 * cell, height) + row[cell];
        height -= 14;
    }
    const auto text_of = [](const std::string& page) {
        return field(decode(Workspace(), "a.pdf", pdf_with("", {page})).out, "text");
    };
    CHECK(text_of(table) == "Part\tCount\tPrice\nBolt\t12\t0.40\nNut\t\t0.15");
    CHECK(text_of("A long-term plan is a long-" + then_at(20, 386) + "term aim for the depart-" +
                  then_at(20, 372) + "ment and its Anglo-" + then_at(20, 358) + "Saxon staff.") ==
          "A long-term plan is a long-term aim for the department and its Anglo-Saxon staff.");
}

TEST_CASE("a chunk inside a table has its header, and its overlap is whole rows") {
    const std::string header = GENERATE("| name | age |\n| --- | --- |\n", "name\tage\n");
    const Workspace here;
    here.write("a.md",
               header + repeated(header.starts_with('|') ? "| Ann Lee | 30 |\n" : "Ann Lee Smith\t30\n", 9));
    const Strings chunks =
        lines_of(here.run_stages({"read: {path: a.md}", "decode", "chunk: {size: 70, overlap: 25}"}).out);
    REQUIRE(chunks.size() > 2);
    CHECK_THAT(chunks.front(), !Contains("table_header"));
    for (const std::string& chunk : std::span(chunks).subspan(1)) {
        CHECK(field(chunk, "chunk.table_header") == lines_of(header).front());
        CHECK(field(chunk, "text").find("Ann") <= 2);
    }
}

TEST_CASE("source code is cut between its top-level blocks") {
    const std::string block = "def f():\n    a = 1\n\n    return a";
    const Workspace here;
    here.write("a.txt", block + "\n\n\n" + block + "\n");
    CHECK(column(here.run_stages({"read: {path: a.txt, format: files}", "decode", "chunk: {size: 60}"}).out,
                 "text") == Strings{block, block});
}

TEST_CASE("read takes several paths, and passes over what is excluded") {
    const Workspace here;
    for (const char* name :
         {"a/1.txt", "a/2.tmp", "a/drafts/3.txt", "a/old/4.txt", "b/drafts.txt", "b/x/old/5.txt"})
        here.write(name, "x");
    CHECK(column(here.run_stages({"read: {path: [b, a], exclude: ['*.tmp', drafts, 'a/**/4.txt']}"}).out,
                 "path") == Strings{"b/drafts.txt", "b/x/old/5.txt", "a/1.txt"});
    CHECK_THAT(here.run_stages({"read: {path: [a, c]}"}), Exits(1));
    CHECK_THAT(here.run_stages({"read: {path: [a, '-']}"}), Exits(78));
}

TEST_CASE("reader mode keeps each post of a thread, and each card of a listing") {
    const std::string frame =
        "<title>Pumps</title><nav><a href=/>Home page</a></nav><footer>All rights "
        "reserved</footer><h1>Pumps</h1>";
    std::string thread = frame + "<div class=thread>";
    std::string listing = frame + "<p>All that we sell.</p>";
    for (const char* word : {"first", "second", "third"}) {
        thread += fmt::format(
            "<article class=entry><div class=who>member {0}</div><div class=post-text>This is the {0} "
            "answer, and it runs on for a while as such answers do.</div></article>",
            word);
        listing += fmt::format(
            "<div class=card><h2><a href=/{0}>The {0} pump</a></h2><div>$9</div><a href=/buy>Buy "
            "now</a></div>",
            word);
    }
    const auto article_of = [](const std::string& page) {
        return field(decode(Workspace(), "a.html", page, "html: article").out, "text");
    };
    CHECK_THAT(article_of(thread), Contains("first answer") && Contains("third answer") &&
                                       !Contains("member") && !Contains("rights"));
    std::string numbered = frame + "<div class=topic>";
    std::string comments = frame;
    for (int post = 1; post < 7; ++post) {
        const std::string text =
            fmt::format("<p>This is answer {}, and it runs on for a while as such answers do.</p>", post);
        numbered += fmt::format("<div><div>member {0}</div><div id=post_{0}>{1}</div></div>", post, text);
        comments += fmt::format("<div class=comment><a href=/u>member {}</a><div class=words>{}</div></div>",
                                post, text);
    }
    for (const std::string& page : {numbered, comments})
        CHECK_THAT(article_of(page), Contains("answer 1") && Contains("answer 6") && !Contains("member"));
    CHECK_THAT(article_of(listing),
               Contains("first pump") && Contains("third pump\n\n$9") && !Contains("Home page"));
}

}  // namespace weirline::testing::office::documents
