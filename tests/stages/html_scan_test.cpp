// Plain `html: text` builds no tree, and the scanner builds most trees. These tests hold both to myhtml.

#include "lib/html/render.hpp"
#include "lib/html/scan.hpp"
#include "lib/html/text.hpp"
#include "stages/decode_files.hpp"
#include "stages/tag_soup.hpp"
#include "support/effort.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace weirline::testing;
using weirline::stages::HtmlTree;
using weirline::stages::scan_page;

namespace {

// False if the page is left to the tree.
bool check_scan_against(HtmlTree& tree, const std::string& page) {
    const auto scanned = scan_page(page);
    if (!scanned) return false;
    tree.parse_fully(page, {});
    weirline::stages::render_page(tree);
    INFO(page);
    REQUIRE(scanned->text == weirline::stages::visible_text({tree.root()}));
    REQUIRE(scanned->title == weirline::stages::page_title(tree));
    REQUIRE(scanned->charset_label == tree.declared_charset());
    return true;
}

// What nothing reads is left out: comments, the content of some elements, and the white space outside the
// body and at its start.
std::string outline_of(const HtmlTree& tree) {
    std::string outline;
    bool has_begun = false;
    const auto enter = [&](HtmlTree::Node* node) {
        if (node->tag_id == MyHTML_TAG__COMMENT || node->tag_id == MyHTML_TAG__DOCTYPE ||
            node->tag_id == MyHTML_TAG__UNDEF)
            return false;
        if (node->tag_id == MyHTML_TAG__TEXT) {
            std::string text(HtmlTree::text_of(node));
            // A script's line ends mean nothing.
            if (node->parent->tag_id == MyHTML_TAG_SCRIPT)
                std::erase_if(text, [](char byte) { return byte == '\r' || byte == '\n'; });
            outline += outline.ends_with("<body>") || !has_begun
                           ? text.substr(std::min(text.find_first_not_of(" \t\n\f\r"), text.size()))
                           : text;
            return false;
        }
        has_begun = has_begun || node->tag_id == MyHTML_TAG_BODY;
        outline += "<" + std::string(HtmlTree::name_of(node));
        std::set<std::string_view> names;
        // myhtml respells the attributes of SVG, and may add an attribute without one.
        HtmlTree::each_attribute(node, [&](std::string_view name, std::string_view value) {
            if (name.empty() || node->ns != MyHTML_NAMESPACE_HTML || !names.insert(name).second) return;
            outline.append(" ").append(name).append("=").append(value);
        });
        outline += ">";
        constexpr std::array unread{MyHTML_TAG_IFRAME, MyHTML_TAG_NOEMBED, MyHTML_TAG_NOFRAMES,
                                    MyHTML_TAG_STYLE, MyHTML_TAG_TEMPLATE};
        return std::ranges::count(unread, node->tag_id) == 0;
    };
    weirline::stages::walk_html(tree.root(), enter, [&](HtmlTree::Node*) { outline += "</>"; });
    return outline;
}

// False if the page is left to myhtml.
bool check_trees_agree(HtmlTree& tree, const std::string& page) {
    if (!tree.scan(page, {})) return false;
    const std::string scanned = outline_of(tree);
    tree.parse_fully(page, {});
    const std::string parsed = outline_of(tree);
    const std::size_t same = std::ranges::mismatch(scanned, parsed).in1 - scanned.begin();
    const std::size_t shown = same - std::min<std::size_t>(same, 100);
    INFO(page.substr(0, 600));
    REQUIRE(scanned.substr(shown, 200) == parsed.substr(shown, 200));
    return true;
}

void check_records_agree(const std::string& folder, const std::string& pattern) {
    if (!std::filesystem::exists(folder)) {
        WARN("skipped: there are no pages in " << folder);
        return;
    }
    const std::string read = "read: {format: files, path: '" + folder + pattern + "'}";
    const Finished scanned = Workspace().run_stages({read, "decode: {}"});
    const Finished parsed = Workspace().run_stages({read, "decode: {select: html}"});
    CHECK(scanned.exit_code == 0);
    CHECK(column(scanned.out, "path").size() >= 80);
    CHECK((scanned.out == parsed.out));
}

}  // namespace

TEST_CASE("Python's manual gives the same records with and without a tree") {
    check_records_agree("/usr/share/doc/python3/html",
                        usual_or_sanitized("/**/*.html", "/library/[a-f]*.html"));
}

TEST_CASE("PostgreSQL's manual gives the same records with and without a tree") {
    check_records_agree("/usr/share/doc/postgresql-doc-15/html",
                        usual_or_sanitized("/*.html", "/sql-*.html"));
}

TEST_CASE("news and blog pages give the same records with and without a tree") {
    check_records_agree(WEIRLINE_SOURCE "/../shared/data/articles/pages", "/*.html.gz");
}

TEST_CASE("tag soup gives the same text with and without a tree") {
    constexpr int pages = usual_or_sanitized(20'000, 4'000);
    TagSoup soup(1);
    HtmlTree tree;
    int scanned = 0;
    for (int count = 0; count < pages; ++count) scanned += check_scan_against(tree, soup.page()) ? 1 : 0;
    CHECK(scanned > pages / 2);
}

TEST_CASE("the scanner and myhtml build the same tree of tag soup") {
    constexpr int pages = usual_or_sanitized(20'000, 4'000);
    TagSoup soup(2);
    HtmlTree tree;
    int scanned = 0;
    for (int count = 0; count < pages; ++count) scanned += check_trees_agree(tree, soup.page()) ? 1 : 0;
    CHECK(scanned > pages / 2);
}

TEST_CASE("the scanner and myhtml build the same tree of real pages") {
    const std::string folder =
        GENERATE("/usr/share/doc/python3/html/c-api", WEIRLINE_SOURCE "/../shared/data/articles/pages",
                 WEIRLINE_SOURCE "/../shared/data/pages/pages");
    if (!std::filesystem::exists(folder)) {
        WARN("skipped: there are no pages in " << folder);
        return;
    }
    const Finished read = Workspace().run_stages(
        {"read: {format: files, path: '" + folder + "/*.html*'}", "decode: {html: keep}"});
    Strings pages = column(read.out, "text");
    pages.resize(usual_or_sanitized(pages.size(), std::min<std::size_t>(pages.size(), 15)));
    HtmlTree tree;
    CHECK(std::ranges::count_if(pages, [&](const std::string& page) {
              return check_trees_agree(tree, page);
          }) > std::ssize(pages) / 2);
}

TEST_CASE("the usual faults of markup need no tree") {
    const std::string page = GENERATE(
        "<p><b hidden>a<p>b</b>c", "<b><p>a</b>b</p>c", "<a>a<div>b<a>c</div>d",
        "<form><div>a</form>b</div>c", "<table><form><input type=hidden><td>a<td>b</table></span>c",
        "<pre>\r\n\r\na\rb</pre>", "<head><noscript><img></noscript><title>t</title><meta charset=latin1>",
        "<svg><g><p>a", "<script><!--<script></script>a--></script>b",
        "<select><option>a<option>b</select>&copy 1&#150;2");
    HtmlTree tree;
    CHECK(check_scan_against(tree, page));
}

TEST_CASE("a page whose text a browser moves is read from its tree, however large") {
    const std::size_t words = GENERATE(1, 100'000);
    const std::string page = "<table><tr><td>" + repeated("b ", words) + "</td>a</table>";
    CHECK_FALSE(scan_page(page).has_value());
    CHECK((field(decode(Workspace(), "p.html", page).out, "text") + " " == "a\n\n" + repeated("b ", words)));
}

TEST_CASE("a page with NULs loses nothing else") {
    const std::string page = "<p>a" + std::string(4, '\0') + "b" + std::string(4, '\0') + "c é end";
    CHECK(field(decode(Workspace(), "p.html", page).out, "text") == "abc é end");
}

TEST_CASE("a NUL joins no markup, and stays out of text, titles and links") {
    const auto [page, text] = GENERATE(table<std::string, std::string>({
        {"<p>a<script>x</script~>hidden</script>b", "ab"},
        {"<p>1 <~b> 2", "1 <b> 2"},
        {"<p>&am~p;", "&amp;"},
        {"<p>a<!-- -~-> hidden -->b", "ab"},
    }));
    std::string with_nuls = "<title>ti~tle</title>" + page + "<a href='/a~b'></a>";
    std::ranges::replace(with_nuls, '~', '\0');
    HtmlTree tree;
    tree.parse_fully(with_nuls, {});
    weirline::stages::render_page(tree);
    CHECK(weirline::stages::visible_text({tree.root()}) == text);
    CHECK(weirline::stages::page_title(tree) == "title");
    std::string links;
    const auto note_link = [&](HtmlTree::Node* node) {
        links += HtmlTree::attribute(node, "href");
        return true;
    };
    weirline::stages::walk_html(tree.root(), note_link, [](HtmlTree::Node*) {});
    CHECK(links == "/ab");
}

TEST_CASE("a scan refuses the depth that the tree refuses") {
    HtmlTree tree;
    CHECK(check_scan_against(tree, repeated("<div>", 510) + "a"));
    CHECK_THROWS_WITH(scan_page(repeated("<div>", 511)), Catch::Contains("nested more than 512"));
    CHECK_THROWS_WITH(tree.parse_fully(repeated("<div>", 511), {}), Catch::Contains("nested more than 512"));
}

TEST_CASE("a scan ends when it is stopped") {
    std::stop_source source;
    source.request_stop();
    CHECK_THROWS_WITH(scan_page("<p>a", source.get_token()), Catch::Contains("stopped"));
}
