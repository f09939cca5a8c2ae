#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished decode_page(const Workspace& here, const std::string& html, const std::string& options) {
    here.write("page.html", html);
    return here.run_stages({"read: {format: files, path: page.html}", "decode: {" + options + "}"});
}

std::string text_of(const std::string& html, const std::string& options) {
    const Finished run = decode_page(Workspace(), html, options);
    INFO(run.err);
    REQUIRE(run.exit_code == 0);
    return field(run.out, "text");
}

std::string article_of(const std::string& html) { return text_of(html, "html: article"); }

std::string prose(const std::string& topic) {
    return "This paragraph is about " + topic +
           ", and it runs on for long enough to read as a part of a text.";
}

std::string paragraphs(const std::string& topic, std::size_t count = 3) {
    return repeated("<p>" + prose(topic) + "</p>", count);
}

std::string plain(const std::string& topic, std::size_t count = 3) {
    return prose(topic) + repeated("\n\n" + prose(topic), count - 1);
}

std::string page_with(const std::string& body) {
    return "<title>Weirs of the north | A site</title><div><a href=/>Home</a> <a href=/a>About</a></div>" +
           body + "<div><a href=/i>Imprint</a> 2024</div>";
}

std::string post_with(const std::string& content) {
    return "<div><h1>Weirs of the north</h1><div>" + content + "</div></div>";
}

}  // namespace

TEST_CASE("reader mode leaves out what surrounds an article, or is strewn into it") {
    const std::string noise = GENERATE(
        "<nav>" + paragraphs("menus") + "</nav>",
        "<div role=complementary>" + paragraphs("asides") + "</div>",
        "<div id=comments>" + paragraphs("opinions", 30) + "</div>",
        "<ol class=kommentarliste><li>" + paragraphs("Meinungen", 9) + "</ol>",
        "<div class=cookieNotice>" + paragraphs("cookies") + "</div>",
        "<div class=share-bar>" + paragraphs("sharing", 1) + "</div>",
        "<div><h3>Ähnliche Beiträge</h3>" + paragraphs("others", 2) + "</div>",
        "<div>" + repeated("<div><h3><a href=/x>Another story</a></h3>" + paragraphs("it", 1) + "</div>", 9) +
            "</div>",
        std::string(
            "<h3>Elsewhere</h3><ul><li><a href=/1>One more story</a><li><a href=/2>And another</a></ul>"),
        "<figure><img src=a.png><figcaption>" + prose("a picture") + "</figcaption></figure>");
    CAPTURE(noise);
    CHECK(article_of(page_with(post_with(paragraphs("weirs")) + noise)) == plain("weirs"));
    CHECK(article_of(page_with(post_with(paragraphs("weirs") + noise + paragraphs("weirs")))) ==
          plain("weirs", 6));
}

TEST_CASE("reader mode keeps an article's headings, lists, quotes, tables and code") {
    const std::string content =
        paragraphs("weirs") +
        "<h2 id=comments>Kinds</h2><ul><li>Broad<li><a href=/s>Sharp</a><li>Compound</ul><blockquote>Flow"
        "</blockquote><table><tr><th>When<th>Where<tr><td class=date>1901<td><a href=/y>York</a></table>"
        "<p>Use <span class=author>Ann's</span> code:<pre><span class=comment># flow</span>\nq = 1</pre>";
    CHECK(article_of(page_with(post_with(content))) == text_of(content, ""));
}

TEST_CASE("a wrapper's name does not cost the article") {
    const std::string wrapper =
        GENERATE("div class=content-sidebar-wrap", "div class='post has-comments'",
                 "div class='post tag-social category-cookies'", "form", "div class=widget");
    CAPTURE(wrapper);
    CHECK(article_of(page_with("<" + wrapper + ">" + post_with(paragraphs("weirs")))) == plain("weirs"));
    CHECK(article_of("<" + wrapper + ">" + paragraphs("weirs")) == plain("weirs"));
}

TEST_CASE("reader mode joins content that is spread over sibling blocks") {
    const auto part = [](const std::string& topic, std::size_t count) {
        return "<div class=row><div class=text-widget>" + paragraphs(topic, count) + "</div></div>";
    };
    CHECK(article_of(page_with(
              post_with(part("a", 1) + "<div class=ad>Buy</div>" + part("b", 12) + part("c", 2)))) ==
          plain("a", 1) + "\n\n" + plain("b", 12) + "\n\n" + plain("c", 2));
}

TEST_CASE("a short post wins over longer text beside it") {
    CHECK(article_of(page_with("<article><h1>Weirs of the north</h1><p>We are closed until Monday.</article>"
                               "<div class=sidebar>" +
                               paragraphs("us", 2) + "</div><div id=comments>" + paragraphs("opinions", 5) +
                               "</div>")) == "We are closed until Monday.");
}

TEST_CASE("reader mode needs no spaces between words") {
    const std::string text = "堰は川の水位を調整するために造られる低い構造物です。";
    CHECK(article_of("<div><a href=/>ホーム</a></div><div>" + repeated("<p>" + text, 2) +
                     "<h3>関連記事</h3><p>ダムの話。</div><div>All rights reserved</div>") ==
          text + "\n\n" + text);
}

TEST_CASE("a page with no article still gives its text") {
    CHECK(article_of("<ul><li><a href=a>One</a><li><a href=b>Two</a></ul>") == "One\nTwo");
    CHECK(article_of("<footer>Only this</footer>") == "Only this");
    CHECK(article_of("<title>Hi</title><h1>Hi</h1>") == "Hi");
    CHECK(article_of("").empty());
}

TEST_CASE("a text that waits for a script is read when the page shows no other") {
    const std::string wrapper = GENERATE("noscript", "div hidden", "div style='display: none'");
    const std::string hidden = "<" + wrapper + ">" + paragraphs("dams", 12);
    CHECK(article_of("<p>Loading</p>" + hidden) == plain("dams", 12));
    CHECK(article_of(post_with(paragraphs("weirs")) + hidden) == plain("weirs"));
}

TEST_CASE("an article in Markdown begins with its headline") {
    CHECK(text_of(page_with(post_with(paragraphs("weirs"))), "html: article, markdown: true") ==
          "# Weirs of the north\n\n" + plain("weirs"));
}

TEST_CASE("Markdown keeps a page's structure") {
    const auto [html, markdown] = GENERATE(table<std::string, std::string>({
        {"<h1>a</h1><p>b <b>c</b><h3>d<br>e</h3>f<br>g<br><br>h", "# a\n\nb c\n\n### d e\n\nf  \ng\n\nh"},
        {"<ul><li>a<ul><li>b</ul><li><li>c</ul><ol start=9><li>d<li><p>e<p>f</ol>g",
         "- a\n  - b\n- c\n\n9. d\n10. e\n\n    f\n\ng"},
        {"<blockquote><p>a<ul><li>b</ul></blockquote>c", "> a\n>\n> - b\n\nc"},
        {"<pre><code class=language-c++>a *b;\n\n  ```\n</code></pre>", "````c++\na *b;\n\n  ```\n````"},
        {"<li>a<pre>b\n c</pre>", "- a\n\n  ```\n  b\n   c\n  ```"},
        {"<code>a*b</code> <code>`</code>, <code>c</code><code>d</code>", "`a*b` `` ` ``, `cd`"},
        {"<table><caption>t</caption><tr><th>a<th>b|c<tr><td><p>d<p>e<td><code>|</code></table>",
         "t\n\n| a | b\\|c |\n| --- | --- |\n| d e | `\\|` |"},
        {"<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
         "| a | | b |\n| --- | --- | --- |\n| c | d | e |\n| | f | g |"},
        {"<table><tr><td><h1>a</h1><td>b</table>", "# a\n\nb"},
        {"<a href='a b(1)'> c </a>d <a href=x></a><a href='javascript:f()'>e</a>", "[c](a%20b%281%29) d e"},
        {"<a href=x><h2>a</h2><p>b</p></a>", "## [a](x)\n\n[b](x)"},
        {"<base href='https://a.example/b/c'><a href=../d?e#f>g</a> <a href=//h.example/ü>i</a> <a "
         "href=mailto:j@k>l</a>",
         "[g](https://a.example/d?e#f) [i](https://h.example/%C3%BC) [l](mailto:j@k)"},
    }));
    CHECK(text_of(html, "markdown: true") == markdown);
}

TEST_CASE("text that looks like Markdown stays text") {
    const auto [html, markdown] = GENERATE(table<std::string, std::string>({
        {"<p># a<p>- b<p>&gt; c<p><b>1</b>. d<p>1.5 e<br>===",
         "\\# a\n\n\\- b\n\n\\> c\n\n1\\. d\n\n1.5 e  \n\\==="},
        {"*a* _b_ c_d `e` [f](g) \\ ~~~", R"(\*a\* \_b\_ c_d \`e\` \[f\](g) \\ \~\~\~)"},
        {"&lt;b&gt; 1 &lt; 2 &amp;amp; R&amp;D!<a href=x>y</a>", R"(\<b> 1 < 2 \&amp; R&D\![y](x))"},
        {"<h2>C# #</h2>", "## C# \\#"},
    }));
    CHECK(text_of(html, "markdown: true") == markdown);
}

TEST_CASE("Markdown out of all proportion to its page is refused") {
    const Workspace here;
    decode_page(
        here,
        "<base href=http://a.example/" + std::string(2000, 'b') + "/>" + repeated("<a href=c>d</a>", 2000),
        "markdown: true");
    CHECK(field(here.failures(), "error.kind") == "too_large");
}

TEST_CASE("select and drop take CSS selectors") {
    const std::string page =
        "<title>T</title><div id=m class='x y'><p lang=en-GB>a</p><p class=Z>b</p><b>c</b>"
        "<div><p>d</p></div></div><p>e</p>";
    const auto [options, expected] = GENERATE(table<std::string, std::string>({
        {"select: '#m'", "abcd"},
        {"select: [b, 'body > P']", "ce"},
        {"select: 'div, p'", "abcde"},
        {"select: 'div.x.y p', drop: .Z", "ad"},
        {"select: 'p + p, b ~ *'", "bd"},
        {"select: '[lang|=en], [class=z i]'", "ab"},
        {"select: '[lang^=en][lang$=GB][lang*=\"-\"], [class~=Z]'", "ab"},
        {"select: 'p:not([lang], .Z)'", "de"},
        {"select: 'div:has(> b) > :nth-child(odd)'", "ac"},
        {"select: 'p:last-of-type'", "bde"},
        {"select: '#m > :nth-last-child(-n+2)'", "cd"},
        {"select: p, drop: div", "e"},
        {"drop: ['p:first-child', b, video]", "be"},
    }));
    CAPTURE(options);
    const Finished run = decode_page(Workspace(), page, options);
    CAPTURE(run.err);
    std::string text = field(run.out, "text");
    std::erase(text, '\n');
    CHECK(text == expected);
    CHECK(field(run.out, "doc.title") == "T");
}

TEST_CASE("reader mode looks only at what select and drop leave") {
    const std::string page = "<div>" + paragraphs("dams", 9) + "</div><div id=w>" + paragraphs("weirs") +
                             "<p class=x>Not this.<nav>Nor this</nav></div>";
    CHECK(text_of(page, "html: article, select: '#w', drop: .x") == plain("weirs"));
}

TEST_CASE("a select that matches nothing fails the record") {
    const Workspace here;
    decode_page(here, "<p>a", "select: [main, .post]");
    CHECK(field(here.failures(), "error.message") == R"(nothing on the page matches "select": main, .post)");
}

TEST_CASE("a wrong selector is an error in the file") {
    const std::string selector =
        GENERATE("", "p >", "> p", "p,", "a,,b", "[a", "[a=]", "p..x", "p:hover", "p::before", ":not(",
                 ":not()", ":nth-child(x)", "//div", "p{}", "#", "a > > b", "a $ b");
    CAPTURE(selector);
    const Finished run = Workspace().run("stages:\n- read: {path: job.yaml}\n- decode: {drop: [p, '" +
                                         selector + "']}\n- write: {path: '-'}\n");
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains("job.yaml:3:22: "));
}

TEST_CASE("html: keep refuses the options that would change a page") {
    const std::string options =
        GENERATE("html: keep, markdown: true", "select: p, html: keep", "html: keep, drop: p");
    const Finished run = decode_page(Workspace(), "", options);
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(R"(cannot go with "html: keep")"));
}

TEST_CASE("very wide and deep pages are read in full") {
    const std::string page = repeated("<div class=a>", 400) + repeated("<p>Some text.</p>", 20'000);
    const std::string options =
        GENERATE("html: article, markdown: true", "select: 'div div div p ~ p, p:nth-child(1)'");
    CHECK(text_of(page, options).size() == 20'000 * 12 - 2);
}
