#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <sstream>

using namespace weirline::testing;

namespace {

Finished decode_path(const Workspace& here, const std::string& path, const std::string& options) {
    return here.run_stages({"read: {format: files, path: " + path + "}", "decode: {" + options + "}"});
}

std::string text_of(const std::string& html, const std::string& options) {
    const Workspace here;
    here.write("page.html", html);
    return field(decode_path(here, "page.html", options).out, "text");
}

const std::string paragraph =
    "<p>This paragraph runs on for long enough to read as a part of a longer text.</p>";

}  // namespace

TEST_CASE("a word that usually marks clutter removes no prose from inside the text") {
    const std::string part = GENERATE(
        "<ul><li><p>comments,</p><li><p>related</p><li>share</ul>" + paragraph,
        "<h2>Comments</h2>" + paragraph, "<h2>Block comments</h2>" + paragraph,
        "<p>Comments:</p><pre># one</pre>" + paragraph, "<p>Tags may be nested like this:</p>" + paragraph,
        "<dl><dt>Related<dd>" + paragraph + "</dl>",
        "<section id=use><h2>Use</h2>" + paragraph + "</section><section id=cookies><h2>Cookies</h2>" +
            paragraph + "</section>");
    CAPTURE(part);
    const std::string content = repeated(paragraph, 12) + part;
    CHECK(text_of("<title>Syntax</title><nav><a href=/>Home</a></nav><main><h1>Syntax</h1>" + content,
                  "html: article") == text_of(content, ""));
}

TEST_CASE("a chapter of a manual is kept whole, without its contents") {
    const std::string content = "<p>Source: <a href=s.html>lib/syntax.py</a></p><aside>" + paragraph +
                                "</aside><h2>See also</h2>"
                                "<p><a href=a.html>ALTER</a>, <a href=b.html>DROP</a></p>";
    CHECK(text_of("<title>Syntax</title><link rel=next href=b.html><div><a href=b.html>Next</a></div>"
                  "<div id=syntax><h1>Syntax</h1><ul>" +
                      repeated("<li><a href=#a>A section</a>", 3) + "</ul>" + content + "</div>",
                  "html: article") == text_of(content, ""));
}

TEST_CASE("reader mode keeps every paragraph of real manuals' pages") {
    const std::string path =
        "/usr/share/doc/" + GENERATE(as<std::string>(), "python3/html/reference/simple_stmts.html",
                                     "python3/html/library/html.parser.html",
                                     "postgresql-doc-15/html/sql-alteruser.html",
                                     "postgresql-doc-15/html/acronyms.html");
    if (!std::filesystem::exists(path)) {
        WARN("skipped: there is no " << path);
        return;
    }
    const Workspace here;
    const std::string article = field(decode_path(here, path, "html: article").out, "text");
    std::istringstream paragraphs(
        field(decode_path(here, path, "select: '[role=main] p, .refentry p, .appendix p'").out, "text"));
    for (std::string line; std::getline(paragraphs, line);) CHECK(article.find(line) != std::string::npos);
}
