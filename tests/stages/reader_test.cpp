#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished decode_page(const Workspace& here, const std::string& html, const std::string& options) {
    here.write("page.html", html);
    return here.run_stages({"read: {format: files, path: page.html}", "decode: {" + options + "}"});
}

std::string reader_text_of(const std::string& html, const std::string& options) {
    const Finished run = decode_page(Workspace(), html, options);
    INFO(run.err);
    REQUIRE(run.exit_code == 0);
    return field(run.out, "text");
}

std::string article_of(const std::string& html) { return reader_text_of(html, "html: article"); }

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
        "<aside class=accordion>" + paragraphs("asides") + "</aside>",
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
    CHECK(article_of(page_with(post_with(content))) == reader_text_of(content, ""));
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

TEST_CASE("a short post wins over comments that have no telling name") {
    const std::string comment = "<div class=box><b>Ann</b>" + paragraphs("opinions", 4);
    const std::string thread = GENERATE_COPY("<h3>3 Kommentare</h3>" + repeated(comment + "</div>", 3),
                                             "<h2>9 thoughts on “Weirs of the north”</h2><ol>" +
                                                 repeated("<li>" + comment + "</div>", 9) + "</ol>",
                                             repeated(comment + "<p><a href=#r>Odpowiedz</a></div>", 3));
    CAPTURE(thread);
    CHECK(article_of(page_with("<div><h1>Weirs of the north</h1>" + paragraphs("weirs", 2) + thread +
                               "</div>")) == plain("weirs", 2));
}

TEST_CASE("a section that only sounds like comments is content") {
    const std::string heading = GENERATE("Thoughts on dams", "3. Comments", "Reply");
    const std::string content =
        paragraphs("weirs") + "<h2>" + heading + "</h2><div>" + paragraphs("dams") + "</div>";
    CHECK(article_of(page_with(post_with(content))) == reader_text_of(content, ""));
    CHECK(article_of("<title>5 thoughts on weirs</title><h2>5 thoughts on weirs</h2><div>" +
                     paragraphs("weirs") + "</div><div>" + paragraphs("us", 1) + "</div>")
              .starts_with(plain("weirs")));
}

TEST_CASE("stock phrases of many languages end an article") {
    const std::string ending = GENERATE(
        "<h3>Podobne wpisy</h3>" + paragraphs("others", 1),
        "<h3>Похожие записи</h3>" + paragraphs("others", 1),
        "<h3>مقالات ذات صلة</h3>" + paragraphs("others", 1), "<p>相关阅读：</p>" + paragraphs("others", 1),
        std::string("<p>（责任编辑：张三）"), std::string("<p>© 2003 Ann Smith"), std::string("<p>ⓒ 홍길동"),
        std::string("<p>Copyright 2003 Ann Smith."));
    CAPTURE(ending);
    CHECK(article_of(page_with(post_with(paragraphs("weirs", 9) + ending))) == plain("weirs", 9));
}

TEST_CASE("the text goes on below a pointer to another article") {
    CHECK(article_of(page_with(post_with(paragraphs("weirs", 9) +
                                         "<p>Auch interessant: <a href=/d>Die Dämme des Südens</a></p>" +
                                         paragraphs("weirs", 1)))) == plain("weirs", 10));
}

TEST_CASE("names that only look like noise cost no part of the text") {
    const std::string part =
        GENERATE("<div class=element-4ad12f3>" + paragraphs("weirs") + "</div>",
                 "<div class=accordion-panel aria-hidden=true>" + paragraphs("weirs") + "</div>",
                 repeated("<p class=click-to-share>" + prose("weirs"), 3));
    CAPTURE(part);
    CHECK(article_of(page_with(post_with(paragraphs("weirs", 4) + part))) == plain("weirs", 7));
}

TEST_CASE("a post goes on in its extended part") {
    CHECK(article_of(page_with(post_with("<div class=entry-body>" + paragraphs("weirs", 4) +
                                         "</div><div class=entry-more>" + paragraphs("weirs") + "</div>"))) ==
          plain("weirs", 7));
}

TEST_CASE("a page builder's name for every block is no sign of noise") {
    const auto widget = [](const std::string& inside) { return "<div class=pb-widget>" + inside + "</div>"; };
    CHECK(article_of(page_with("<main>" + widget("<h1>Weirs of the north</h1>") +
                               repeated(widget(paragraphs("weirs", 1)), 6) + "</main><div>" +
                               paragraphs("us", 2) + "</div>")) == plain("weirs", 6));
}

TEST_CASE("a heading that says the title again does not cost the text above it") {
    const std::string heading = GENERATE("All of the weirs of the north", "Locks and dams that we have seen");
    const std::string content =
        "<p>" + prose("weirs") + " " + prose("dams") + "<h2>" + heading + "</h2>" + paragraphs("weirs", 12);
    CHECK_THAT(article_of("<title>" + heading + "</title>" + post_with(content)),
               Contains(prose("dams")) && Contains(plain("weirs", 12)));
}

TEST_CASE("a sidebar between a book's paragraphs is a part of its text") {
    const std::string box = "<div class=sidebar>" + paragraphs("terms", 1) + "</div>";
    const std::string content = paragraphs("weirs") + box + paragraphs("weirs") + box;
    CHECK(article_of(page_with(post_with(content))) == reader_text_of(content, ""));
    CHECK(article_of(page_with(post_with(paragraphs("weirs") + box))) == plain("weirs"));
}

TEST_CASE("further posts below the one in the title are left out") {
    CHECK(article_of(page_with("<article><h1>Weirs of the north</h1><div class=entry-content>" +
                               paragraphs("weirs") + "</div></article><article><h2>Dams</h2>" +
                               "<div class=entry-content>" + paragraphs("dams", 12) + "</div></article>")) ==
          plain("weirs"));
}

TEST_CASE("a recipe keeps its ingredients, though they are short, linked or ticked off") {
    const std::string item = GENERATE("<li itemprop=recipeIngredient>2 <a href=/e>large brown eggs</a>",
                                      "<li><label><input type=checkbox>2 large brown eggs</label>");
    CHECK_THAT(article_of(page_with("<article><h1>Weirs of the north</h1><div><ul>" + repeated(item, 8) +
                                    "</ul></div><div>" + paragraphs("baking") + "</div></article>")),
               Contains(repeated("2 large brown eggs\n", 8)) && Contains(plain("baking")));
}

TEST_CASE("a blog's short lines are kept") {
    const std::string content = "<div>Hello again, all my dear readers</div>" + paragraphs("weirs", 12) +
                                "<p><img src=a.png>And the view from above :-)</p>" + paragraphs("weirs", 1) +
                                "<div>Have a good weekend, everyone</div>";
    CHECK(article_of(page_with("<h1>Weirs of the north</h1><div class=post-body>" + content +
                               "<div id=fans>Become one of our many fans</div></div>")) ==
          reader_text_of(content, ""));
}

TEST_CASE("a page that does not name its host is known by its menu") {
    const std::string link = "<a href=https://weirs.example/a>Another of our stories</a>";
    CHECK(article_of("<div>" + repeated(link, 6) + "</div>" +
                     post_with(paragraphs("weirs") + "<p>" + link + paragraphs("weirs"))) ==
          plain("weirs", 6));
}

TEST_CASE("a short text is found in a table that lays out the page") {
    CHECK(article_of("<table><tr><td><a href=a>Home</a><br><a href=b>About</a><td>" + paragraphs("weirs", 4) +
                     "<tr><td colspan=2>1234 visitors</table>") == plain("weirs", 4));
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
    CHECK(reader_text_of(page_with(post_with(paragraphs("weirs"))), "html: article, markdown: true") ==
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
    CHECK(reader_text_of(html, "markdown: true") == markdown);
}

TEST_CASE("text that looks like Markdown stays text") {
    const auto [html, markdown] = GENERATE(table<std::string, std::string>({
        {"<p># a<p>- b<p>&gt; c<p><b>1</b>. d<p>1.5 e<br>===",
         "\\# a\n\n\\- b\n\n\\> c\n\n1\\. d\n\n1.5 e  \n\\==="},
        {"*a* _b_ c_d `e` [f](g) \\ ~~~", R"(\*a\* \_b\_ c_d \`e\` \[f\](g) \\ \~\~\~)"},
        {"&lt;b&gt; 1 &lt; 2 &amp;amp; R&amp;D!<a href=x>y</a>", R"(\<b> 1 < 2 \&amp; R&D\![y](x))"},
        {"<h2>C# #</h2>", "## C# \\#"},
    }));
    CHECK(reader_text_of(html, "markdown: true") == markdown);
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
    CHECK(reader_text_of(page, "html: article, select: '#w', drop: .x") == plain("weirs"));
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
    CHECK(reader_text_of(page, options).size() == 20'000 * 12 - 2);
}
