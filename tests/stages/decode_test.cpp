#include "stages/decode_files.hpp"
#include "support/http_server.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("a page becomes the text that a reader sees") {
    const auto [html, text] = GENERATE(table<std::string, std::string>({
        {"<table><tr><td>a</td><td>b</td><tr><td>c</table>", "a b\nc"},
        {"a<br>b", "a\nb"},
        {"<b>a</b>b <i> c</i>", "ab c"},
        {"x<pre>  a\n\n   b</pre>y", "x\n\n  a\n\n   b\n\ny"},
        {"<h1>a</h1><p>b\n   c<p>d<ul><li>e<li>f</ul>", "a\n\nb c\n\nd\n\ne\nf"},
        {"<style>p{}</style>a<script>if (1<2) x</script><!-- c --><p hidden>h<p style='display: none'>h</p>",
         "a"},
        {"&lt;&eacute;&#x1F600;&amp", "<é😀&"},
        {"<svg><title>t</title><![CDATA[c]]></svg>", "c"},
        {"", ""},
    }));
    CHECK(field(decode(Workspace(), "page.html", html).out, "text") == text);
}

TEST_CASE("a page gives its title and type, and keep leaves its markup") {
    const std::string page = "<title> A\n &amp; B </title><p>text";
    CHECK(decode(Workspace(), "p.HTM", page).out ==
          R"({"path":"p.HTM","text":"text","doc":{"type":"text/html","title":"A & B"}})"
          "\n");
    CHECK(field(decode(Workspace(), "p.html", page, "html: keep, into: page.html").out, "page.html") == page);
}

TEST_CASE("a long page loses nothing where the parser is fed in pieces") {
    const Finished run =
        decode(Workspace(), "p.html",
               repeated("<p title='a<b'>é&amp;<script>1<2</script><!-- < -->x\r\ny</p>", 5000));
    CHECK((field(run.out, "text") + "\n\n" == repeated("é&x y\n\n", 5000)));
}

TEST_CASE("text that follows much white space is joined whole") {
    const std::string page =
        repeated(" ", 200'000) + "a</x>" + repeated("some words</x> ", 12'000) + "<p>End";
    CHECK((field(decode(Workspace(), "a.html", page, "select: html").out, "text") ==
           "a" + repeated("some words ", 11'999) + "some words\n\nEnd"));
}

TEST_CASE("the character set comes from the option, a mark, the header or a meta element") {
    const std::string japanese = "\x93\xFA\x96\x7B";
    const auto [type, body, options, text] =
        GENERATE_COPY(table<std::string, std::string, std::string, std::string>({
            {"text/html; charset=Shift_JIS", japanese, "", "日本"},
            {"text/html", "<meta name=a content=b><meta charset='shift_jis'>" + japanese, "", "日本"},
            {"text/html", "<meta http-equiv=Content-Type content='text/html; charset=iso-8859-1'>\x93q\x94",
             "", "“q”"},
            {"text/html; charset=\"utf-8\"", "<meta charset=windows-1252>é", "", "é"},
            {"text/plain; charset=windows-1252", "\uFEFFé", "", "é"},
            {"text/plain; charset=utf-8", "\xE9", "charset: windows-1252", "é"},
        }));
    const HttpServer server([&, &type = type, &body = body](Exchange& exchange) {
        exchange.respond(200, body, "Content-Type: " + type + "\r\n");
    });
    const Finished run = Workspace().run_stages(
        {"read: {records: [x]}", "fetch: {url: '" + server.url() + "'}", "decode: {" + options + "}"});
    CHECK(field(run.out, "text") == text);
}

TEST_CASE("invalid bytes in a document are replaced and counted") {
    const Finished run = decode(Workspace(), "a.txt", "a\xFFz\xC3");
    CHECK(run.exit_code == 0);
    CHECK(field(run.out, "text") == "a\uFFFDz\uFFFD");
    CHECK_THAT(run.err, Contains("2 invalid byte sequences"));
}

TEST_CASE("JSON is decoded into data, from a body or from a field") {
    const Workspace here;
    CHECK(field(decode(here, "a.json", "\uFEFF {\"n\": 1.10, \"l\": []}\n").out, "data") ==
          R"({"n":1.10,"l":[]})");
    const Finished run = here.run_stages({"read: {records: [{raw: 'WyI_Il0'}, {raw: '!!!!'}]}",
                                          "decode: {field: raw, base64: true, type: json}"});
    CHECK(field(run.out, "data") == R"(["?"])");
    CHECK(field(here.failures(), "error.kind") == "base64");
}

TEST_CASE("without a type or an extension the content decides") {
    CHECK(field(decode(Workspace(), "page", "<!DOCTYPE html><html><body>a</body></html>").out, "text") ==
          "a");
}

TEST_CASE("what cannot be decoded fails with its cause, and its body is kept") {
    const auto [name, content, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"deep.html", repeated("<div>", 100'000), "nested more than 512"},
        {"picture", tiny_gif(), "image/gif"},
        {"letter.rtf", "{\\rtf1\\ansi Dear all}", "text/rtf"},
        {"logo.svg", "<svg xmlns=\"http://www.w3.org/2000/svg\"><path d=\"M0 0\"/></svg>", "image/svg+xml"},
        {"cut.json", "{\"a\":", "not valid JSON"},
    }));
    const Workspace here;
    CHECK(decode(here, name, content).exit_code == 1);
    CHECK_THAT(field(here.failures(), "error.message"), Contains(cause));
    CHECK((here.read(field(here.failures(), "body")) == content));
}

TEST_CASE("overwriting a source's field warns once and names the way out") {
    const Finished run = Workspace().run_stages({"read: {records: [{text: a, raw: b}, {text: c, raw: d}]}",
                                                 "decode: {field: raw, type: text/plain}"});
    CHECK(column(run.out, "text") == Strings{"b", "d"});
    CHECK_THAT(run.err, Contains("overwrites the source's field \"text\"; set \"into\""));
    CHECK(run.err.find("overwrites") == run.err.rfind("overwrites"));
}

TEST_CASE("an attachment with a type that only forces a download is known by its name") {
    const std::string mail = "Subject: s\nContent-Type: application/force-download; name=a.html\n\n<p>text";
    CHECK(field(decode(Workspace(), "a.eml", mail).out, "text") == "text");
}

TEST_CASE("what is skipped is counted by its type") {
    CHECK_THAT(decode(Workspace(), "picture", tiny_gif(), "unsupported: skip").err,
               Contains(R"(1 documents skipped as unsupported: "image/gif")"));
}

TEST_CASE("a document that was saved wrongly is explained") {
    const auto [name, content, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"old.txt", "caf\xE9", R"("old.txt" is not UTF-8; set "charset")"},
        {"bill.pdf", "<!DOCTYPE html><p>Please log in", "no PDF but markup"},
        {"map.xml", "<urlset><url><loc>http://a/?b=1&c=2</loc></url></urlset>", "&amp;"},
    }));
    CHECK_THAT(decode(Workspace(), name, content).err, Contains(cause));
}
