#include "stages/decode_files.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

namespace fs = std::filesystem;

constexpr const char* message_with_attachments = R"(From: =?utf-8?q?Ren=C3=A9?= <rene@example.com>
To: ann@example.com, bob@example.com
Subject: =?iso-8859-1?q?Caf=E9?=
Date: Mon, 1 Jan 2024 09:30:00 +0100
Message-ID: <1@example.com>
Content-Type: multipart/mixed; boundary=outer

--outer
Content-Type: multipart/alternative; boundary=inner

--inner
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

The plain caf=E9 menu
--inner
Content-Type: text/html

<p>The rich menu
--inner--
--outer
Content-Type: application/octet-stream; name=prices.csv
Content-Transfer-Encoding: base64

aWQsc3VtCjEsMgo=
--outer
Content-Type: message/rfc822

Subject: Forwarded
Content-Type: text/html

<p>An older menu
--outer--
)";

std::string in_mbox(const std::string& message) {
    return "From a@example.com Mon Jan  1 09:30:00 2024\n" + message + "\n";
}

std::string paragraph(const std::string& text, const std::string& properties = "") {
    return "<w:p><w:pPr>" + properties + "</w:pPr><w:r><w:t>" + text + "</w:t></w:r></w:p>";
}

std::string item(const std::string& text, const std::string& list, const std::string& level) {
    return paragraph(text,
                     "<w:numPr><w:ilvl w:val='" + level + "'/><w:numId w:val='" + list + "'/></w:numPr>");
}

std::string row(const std::string& first, const std::string& second) {
    return "<w:tr><w:tc>" + paragraph(first) + "</w:tc><w:tc>" + paragraph(second) + "</w:tc></w:tr>";
}

std::string sample_docx() {
    const auto part = [](const std::string& root, const std::string& content) {
        return "<w:" + root + " xmlns:w='http://schemas.openxmlformats.org/wordprocessingml/2006/main'>" +
               content + "</w:" + root + ">";
    };
    const std::string body = paragraph("Plan", "<w:pStyle w:val='Titre2'/>") +
                             "<w:p><w:r><w:t>Ke</w:t></w:r><w:del><w:r><w:delText>gone</w:delText></w:r></"
                             "w:del><w:r><w:t>pt</w:t><w:br/><w:t>too</w:t></w:r></w:p>" +
                             item("one", "1", "0") + item("dot", "1", "1") + item("two", "1", "0") +
                             "<w:tbl>" + row("a", "b") + row("1|2", "3") + "</w:tbl>";
    return zip(
        {{"word/document.xml", part("document", "<w:body>" + body + "</w:body>")},
         {"word/styles.xml",
          part("styles", "<w:style w:styleId='Titre2'><w:name w:val='heading 2'/></w:style>")},
         {"word/numbering.xml",
          part("numbering",
               "<w:abstractNum w:abstractNumId='7'><w:lvl w:ilvl='0'><w:numFmt w:val='decimal'/></w:lvl>"
               "<w:lvl w:ilvl='1'><w:numFmt w:val='bullet'/></w:lvl></w:abstractNum>"
               "<w:num w:numId='1'><w:abstractNumId w:val='7'/></w:num>")}});
}

}  // namespace

TEST_CASE("a mail gives one text and its attachments, each with the message's headers") {
    const Finished run = decode(Workspace(), "a.eml", message_with_attachments);
    const Strings records = lines_of(run.out);
    REQUIRE(records.size() == 3);
    CHECK(field(records[0], "text") == "The plain café menu");
    CHECK(
        field(records[0], "doc") ==
        R"({"type":"text/plain","part":"1","title":"Café","subject":"Café","from":"René <rene@example.com>",)"
        R"("to":"ann@example.com, bob@example.com","cc":"","date":"2024-01-01T09:30:00+01:00","message_id":"1@example.com"})");
    CHECK(field(records[1], "data") == R"({"id":"1","sum":"2"})");
    CHECK(field(records[2], "text") == "An older menu");
    CHECK(column(run.out, "doc.part") == Strings{"1", "prices.csv/2", "3/1"});
    CHECK(column(run.out, "doc.subject") == Strings{"Café", "Café", "Forwarded"});
}

TEST_CASE("a mail gives the same text with either kind of line end") {
    const std::string mail = GENERATE("Subject: a\n\none\ntwo\n", "Subject: a\r\n\r\none\r\ntwo\r\n");
    CHECK(field(decode(Workspace(), "a.eml", mail).out, "text") == "one\ntwo\n");
}

TEST_CASE("an mbox file is split at its separators, and a bad message fails alone") {
    const Workspace here;
    const Finished run = decode(here, "a.mbox",
                                in_mbox("Subject: a\n\n>From me\n\nFrom here on\nit is text\n") +
                                    in_mbox(without_last(message_with_attachments, 150)) +
                                    in_mbox("Subject: only headers\n") + in_mbox("Subject: z\n\nlast\n"));
    CHECK(column(run.out, "text").front() == "From me\n\nFrom here on\nit is text\n");
    CHECK(column(run.out, "doc.subject") == Strings{"a", "Café", "only headers", "z"});
    CHECK(field(here.failures(), "record.doc.part") == "2");
    CHECK_THAT(field(here.failures(), "error.message"), Contains("cut short"));
}

TEST_CASE("a WARC file gives its documents, with their transfer undone") {
    const Workspace here;
    const std::string page = "Content-Type: text/html";
    std::string too_short = warc_record("resource", "http://a/short", "text/plain", "12345");
    too_short.replace(too_short.find("Length: 5"), 9, "Length: 3");
    const Finished run =
        decode(here, "a.warc.gz",
               gzip(warc_record("request", "http://a/1", "application/http", "GET /1 HTTP/1.1\r\n\r\n")) +
                   gzip(warc_response("<http://a/1>", page + "\r\nTransfer-Encoding: chunked",
                                      "2;x=y\r\n<p\r\n4\r\n>one\r\n0\r\n\r\n") +
                        warc_response("http://a/2", page + "; charset=latin1\r\nContent-Encoding: gzip",
                                      gzip("tw\xF6")) +
                        warc_response("http://a/gone", page, "Not found", "404 Not Found") + too_short +
                        warc_response("http://a/3",
                                      page + "\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip",
                                      "undone already") +
                        warc_response("http://a/cut", page + "\r\nTransfer-Encoding: chunked", "9\r\nabc") +
                        warc_record("conversion", "http://a/4", "text/plain", "four")));
    CHECK(column(run.out, "text") == Strings{"one", "twö", "undone already", "four"});
    CHECK(column(run.out, "doc.url") == Strings{"http://a/1", "http://a/2", "http://a/3", "http://a/4"});
    CHECK(column(here.failures(), "record.doc.url") == Strings{"http://a/short", "http://a/cut"});
    CHECK_THAT(run.err, Contains("1 WARC responses skipped"));
}

TEST_CASE("a DOCX file gives its headings, lists and tables") {
    const Finished run = decode(Workspace(), "a.docx", sample_docx());
    CHECK(field(run.out, "text") == "Plan\n\nKept\ntoo\n\n1. one\ndot\n2. two\n\na\tb\n1|2\t3");
    CHECK(field(run.out, "doc.title") == "Plan");
    CHECK(field(decode(Workspace(), "a.docx", sample_docx(), "markdown: true").out, "text") ==
          "## Plan\n\nKept\ntoo\n\n1. one\n   - dot\n2. two\n\n| a | b |\n| --- | --- |\n| 1\\|2 | 3 |");
}

TEST_CASE("a DOCX attachment that is declared as an old Word file is read") {
    const std::string mail =
        "Subject: s\nContent-Type: application/msword; name=a.docx\n"
        "Content-Transfer-Encoding: binary\n\n" +
        sample_docx();
    CHECK(field(decode(Workspace(), "a.eml", mail).out, "doc.title") == "Plan");
}

TEST_CASE("JSON Lines give a record for each line, and a bad line fails alone") {
    const Workspace here;
    CHECK(column(decode(here, "a.jsonl", "{\"n\":1.10}\n\n{\n[]", "into: row").out, "row") ==
          Strings{R"({"n":1.10})", "[]"});
    CHECK_THAT(field(here.failures(), "error.message"), Contains("a.jsonl:3"));
    CHECK(field(decode(here, "a.jsonl", "1\n2\n", "data: text").out, "text") == "1\n2\n");
}

TEST_CASE("Markdown is kept as it is, and gives its title") {
    const auto [text, title] = GENERATE(table<std::string, std::string>({
        {"```\n# code\n```\n## Part\n# C# ##\n", "C#"},
        {"---\r\ntitle: \"Front\"\r\n---\r\n# Heading", "Front"},
        {"Underlined\n===\n", "Underlined"},
        {"#tag\n\n###\n", ""},
    }));
    const Finished run = decode(Workspace(), "a.md", text);
    CHECK(field(run.out, "text") == text);
    CHECK(field(run.out, "doc.title") == title);
}

TEST_CASE("a sitemap or its index gives a record for each entry") {
    const std::string sitemap =
        "\n<?xml version='1.0'?><urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9' xmlns:i='urn:i'>"
        "<url><loc> http://a/?x&amp;y "
        "</loc><lastmod>2024-01-01</lastmod><i:image><i:loc>p</i:loc></i:image></url>"
        "<url><loc><![CDATA[http://b/]]></loc></url></urlset>";
    // The second was unpacked on its way, and has kept its name.
    const std::string bytes = GENERATE_COPY(gzip(sitemap), sitemap);
    CHECK(column(decode(Workspace(), "s.xml.gz", bytes, "type: xml").out, "sitemap") ==
          Strings{R"({"loc":"http://a/?x&y","lastmod":"2024-01-01","index":false})",
                  R"({"loc":"http://b/","lastmod":"","index":false})"});
    CHECK(lines_of(decode(Workspace(), "s.xml.gz", bytes).out).size() == 2);
    CHECK(
        field(
            decode(Workspace(), "s.xml", "<sitemapindex><sitemap><loc>s</loc></sitemap></sitemapindex>").out,
            "sitemap.index") == "true");
    CHECK(field(decode(Workspace(), "s.xml", "<other/>").out, "text") == "<other/>");
}

TEST_CASE("XML that is empty, defines entities or nests without end is refused") {
    const auto [xml, cause] = GENERATE(table<std::string, std::string>({
        {"<!DOCTYPE urlset [<!ENTITY e SYSTEM 'job.yaml'>]><urlset><url><loc>&e;</loc></url></urlset>",
         "entities"},
        {"<urlset>" + repeated("<a>", 100'000), "nested more than 512"},
        {"\n", "empty"},
    }));
    const Workspace here;
    CHECK(decode(here, "s.xml", xml).exit_code == 1);
    CHECK_THAT(field(here.failures(), "error.message"), Contains(cause));
}

TEST_CASE("each sample PDF and WARC file gives its text, or a failure that names the cause") {
    const fs::path samples = WEIRLINE_SOURCE "/../shared/data";
    if (!fs::exists(samples / "pdf") || !fs::exists(samples / "warc")) {
        WARN("skipped: no samples in " << samples);
        return;
    }
    for (const char* folder : {"pdf", "warc"}) {
        for (const auto& entry : fs::directory_iterator(samples / folder)) {
            const std::string name = entry.path().filename();
            if (name == "SOURCE.md") continue;
            CAPTURE(name);
            const Workspace here;
            const Finished run = decode(here, name, read_file(entry.path()));
            const auto is_named = [&](const char* word) { return name.find(word) != std::string::npos; };
            if (is_named("password") || is_named("trunc") || (is_named("image") && run.exit_code != 0)) {
                CHECK(run.out.empty());
                CHECK_THAT(field(here.failures(), "error.message"),
                           Contains(is_named("password") ? "encrypted"
                                    : is_named("trunc")  ? "damaged"
                                                         : "no text"));
            } else {
                CHECK(run.exit_code == 0);
                CHECK_FALSE(field(run.out, "text").empty());
            }
        }
    }
}

TEST_CASE("the mail pipeline gives chunks of each message and attachment") {
    const Workspace here;
    here.write("box",
               in_mbox(message_with_attachments) + in_mbox("Subject: b\n\n" + repeated("A sentence. ", 150)));
    CHECK(here.run(read_file(WEIRLINE_SOURCE "/pipelines/mail.yaml"), {"--set", "mail=box"}).exit_code == 0);
    CHECK(sorted(column(here.read("chunks.jsonl"), "doc.part")) ==
          Strings{"1/1", "1/3/1", "1/prices.csv", "2/1", "2/1"});
}

TEST_CASE("the crawl-archive pipeline gives chunks of each page") {
    const Workspace here;
    here.write("a.warc.gz", gzip(warc_response("http://a/", "Content-Type: text/html",
                                               "<p>" + repeated("A sentence. ", 20)) +
                                 warc_response("http://a/p.gif", "Content-Type: image/gif", tiny_gif())));
    CHECK(here.run(read_file(WEIRLINE_SOURCE "/pipelines/crawl-archive.yaml"), {"--set", "archive=a.warc.gz"})
              .exit_code == 0);
    CHECK(field(here.read("chunks.jsonl"), "doc.url") == "http://a/");
    CHECK_THAT(field(here.read("chunks.jsonl"), "text"), Contains("A sentence."));
}
