// Which pages one crawl gives.

#include "crawl/normal_url.hpp"
#include "stages/crawling.hpp"

namespace weirline::testing::runs {

TEST_CASE("a link is resolved and normalised") {
    const auto [reference, url] = GENERATE(table<std::string, std::string>({
        {"g", "http://a/b/c/g"},
        {"./g/", "http://a/b/c/g/"},
        {"/g", "http://a/g"},
        {"//G:80", "http://g/"},
        {"?y", "http://a/b/c/d;p?y"},
        {"g?y#s", "http://a/b/c/g?y"},
        {"#s", "http://a/b/c/d;p?q"},
        {"..", "http://a/b/"},
        {"../../../g", "http://a/g"},
        {"g/.", "http://a/b/c/g/"},
        {"g?y/../x", "http://a/b/c/g?y/../x"},
        {"/x//y", "http://a/x//y"},
        {" /g\n/h ", "http://a/g/h"},
        {"\\g\\h", "http://a/g/h"},
        {"/%2e%2e/%7eu/%c3%a4/ä b", "http://a/~u/%C3%A4/%C3%A4%20b"},
        {"/a%2Fb/100%", "http://a/a%2Fb/100%25"},
        {"HTTPS://u:p@Bücher.example:443/?", "https://xn--bcher-kva.example/"},
        {"/g;jsessionid=1?utm_source=x&b=2&fbclid=3", "http://a/g?b=2"},
        {"mailto:a@b", ""},
        {"javascript:go()", ""},
        {"http://", ""},
        {"//a:x/", ""},
    }));
    CHECK(stages::normal_url("http://a/b/c/d;p?q", reference).value_or("") == url);
}

TEST_CASE_METHOD(Crawl, "a crawl gives each page in the start's folder once, as fetch would") {
    site.link(
        {{"/d/", {"a", "a#x", "./a", "%61", "b?utm_medium=m", "../up", "index.html", "mailto:x@y", "p.png"}},
         {"/d/a", {"/d/", "deep/c"}},
         {"/d/b", {}},
         {"/d/deep/c", {"../a"}},
         {"/up", {}}});
    site.set("/d/index.html", WebSite::page("/d/", {"a", "a#x", "./a", "%61", "b?utm_medium=m", "../up",
                                                    "index.html", "mailto:x@y", "p.png"}));
    const Finished done = here.run_stages({"crawl: {start: '" + site.url("/d/") + "'}", "decode"});
    REQUIRE_THAT(done, Exits(0));
    CHECK(sorted(column(done.out, "text")) == Strings{"/d/", "/d/a", "/d/b", "/d/deep/c"});
    CHECK(column(done.out, "crawl.depth") == Strings{"0", "1", "1", "2"});
    CHECK(column(done.out, "http.url") == column(done.out, "url"));
    CHECK(site.asked("/d/a") == 1);
    CHECK(site.asked("/up") + site.asked("/d/p.png") == 0);
    CHECK_THAT(site.server().requests().back().header("user-agent"), Contains("weirline/"));
}

TEST_CASE_METHOD(Crawl, "links are read as a browser reads them") {
    site.set("/", {.body = "<a href=early></a><base href='/x/'><meta charset=latin1><A HREF = "
                           "'q?a=1&copy=2&amp;b=3'></a><!-- <a href=no> -->"
                           "<script>'<a href=no>'</script><!><iframe src=frame></iframe><a "
                           "href='\xE4'>home</a><a href='cut"});
    const Strings linked{"/x/%C3%A4", "/x/early", "/x/frame", "/x/q?a=1&copy=2&b=3"};
    for (const std::string& path : linked) site.link({{path, {}}});
    REQUIRE_THAT(run(), Exits(0));
    CHECK(paths().size() == 5);
    CHECK(site.asked("/x/no") + site.asked("/early") == 0);
}

TEST_CASE_METHOD(Crawl, "redirects and canonical URLs lead to one item, and scope holds at each hop") {
    const auto canonical = [](const std::string& text, const std::string& url) {
        return WebSite::page(text, {}, "<link rel=canonical href='" + url + "'>");
    };
    site.link(
        {{"/d/", {"old", "new", "copy", "away", "loop", "orphan", "one", "two", "back/", "mirror", "stub"}},
         {"/d/new", {}},
         {"/private", {}}});
    site.set("/d/old", WebSite::redirect("new"));
    site.set("/d/stub", WebSite::page("moved", {}, "<meta http-equiv=refresh content='0; URL=new'>"));
    site.set("/d/away", WebSite::redirect("/private"));
    site.set("/d/loop", WebSite::redirect("loop"));
    site.set("/d/copy", canonical("copy", "old"));
    site.set("/d/orphan", canonical("orphan", "missing"));
    site.set("/d/one", canonical("one", "two"));
    site.set("/d/two", canonical("two", "one"));
    site.set("/d/back/", canonical("back", "/d/back"));
    site.set("/d/back", WebSite::redirect("/d/back/"));
    site.set("/d/mirror", canonical("mirror", "/elsewhere"));
    begin_at("/d/");
    for (int night = 0; night < 2; ++night) {
        REQUIRE_THAT(run(), Exits(0));
        CHECK(paths() == Strings{"/d/", "/d/back/", "/d/mirror", "/d/new", "/d/one", "/d/orphan"});
    }
    CHECK(site.asked("/private") == 0);
    CHECK_THAT(passed_over("loop"), Contains("/d/loop"));
    CHECK_THAT(passed_over("outside"), Contains("/private"));
}

TEST_CASE_METHOD(
    Crawl, "the scope follows a start that redirects into its folder, and another redirect is explained") {
    site.link({{"/d/", {"a", "/other"}}, {"/d/a", {}}, {"/other", {}}});
    site.set("/d", WebSite::redirect("/d/"));
    begin_at("/d");
    REQUIRE_THAT(run(), Exits(0));
    CHECK(paths() == Strings{"/d/", "/d/a"});
    site.set("/e/", WebSite::redirect("/d/"));
    begin_at("/e/");
    CHECK_THAT(run().err, Contains("leads to " + site.url("/d/") + ", which is passed over: outside"));
    CHECK(paths().size() == 2);
}

TEST_CASE_METHOD(Crawl, "within and exclude take prefixes, paths and globs") {
    site.link({{"/", {"a/1", "a/old/2", "b/3", "b/4.html", "c/5"}},
               {"/a/1", {}},
               {"/a/old/2", {}},
               {"/b/3", {}},
               {"/b/4.html", {}},
               {"/c/5", {}}});
    REQUIRE_THAT(run(", within: [/a/, '" + site.url("/b/*.html") + "'], exclude: '*/old/*'"), Exits(0));
    CHECK(paths() == Strings{"/", "/a/1", "/b/4.html"});
    CHECK_THAT(passed_over("excluded"), Contains("/a/old/2"));
    CHECK_THAT(run(", exclude: private/").err, Contains("would match no URL"));
    CHECK_THAT(run("", ", key: '{{url}}'").err, Contains("names its own items"));
}

TEST_CASE_METHOD(Crawl, "depth counts the shortest way, even if a page on it is slow") {
    site.link({{"/", {"slow", "a"}},
               {"/a", {"b"}},
               {"/b", {"c"}},
               {"/slow", {"c"}},
               {"/c", {"d"}},
               {"/d", {"e"}},
               {"/e", {}}});
    site.intercept([&](Exchange& exchange) {
        if (exchange.request.target == "/slow") eventually([&] { return site.asked("/c") > 0; });
        return false;
    });
    REQUIRE_THAT(run(", depth: 3"), Exits(0));
    CHECK(paths() == Strings{"/", "/a", "/b", "/c", "/d", "/slow"});
}

TEST_CASE_METHOD(Crawl, "max_pages is exact, and takes the same pages each night") {
    Strings links{"00dead", "01moved"};
    for (int page = 10; page < 60; ++page)
        site.link({{"/" + links.emplace_back(std::to_string(page)), {fmt::format("{}x", page)}}});
    site.link({{"/", links}});
    site.set("/01moved", WebSite::redirect("/59"));
    for (int night = 0; night < 2; ++night) {
        const Finished done = run(", max_pages: 20");
        REQUIRE_THAT(done, Exits(0));
        CHECK_THAT(done.err, Contains("left at max_pages"));
        CHECK(paths().size() == 20);
    }
    CHECK(site.bodies_sent() == 20);
    REQUIRE_THAT(run(", max_pages: 500"), Exits(0));
    CHECK(paths().size() == 51);
}

TEST_CASE_METHOD(Crawl, "a trap ends at its limit") {
    site.link({{"/", {"loop/", "month?1"}}});
    site.intercept([](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (!target.starts_with("/loop") && !target.starts_with("/month")) return false;
        const WebSite::Page page = WebSite::page(
            "more", {target.starts_with("/loop") ? "a/b/"
                                                 : fmt::format("month?{}", std::stoi(target.substr(7)) + 1)});
        exchange.respond(200, page.body, page.headers);
        return true;
    });
    const Finished done = run();
    REQUIRE_THAT(done, Exits(0));
    CHECK(paths().size() == 1 + 5 + 1000);
    CHECK_THAT(passed_over("repeating"), Contains("a/b/a/b"));
    CHECK_THAT(done.err, Contains("warning: crawl: " + site.url("/month?1001")));
}

TEST_CASE_METHOD(Crawl, "a dead link is named with its page and is no failure, unlike a dead start") {
    site.link({{"/", {"a"}}, {"/a", {"typo"}}});
    const Finished done = run();
    REQUIRE_THAT(done, Exits(0));
    CHECK_THAT(done.err, Contains(site.url("/typo") + " (linked from " + site.url("/a") + ")"));
    CHECK_FALSE(here.has("job.failed.jsonl"));
    begin_at("/nothing/");
    CHECK(run().exit_code != 0);
    CHECK(paths().size() == 2);
}

TEST_CASE_METHOD(Crawl, "sitemaps add pages, and a sitemap that fails takes none away") {
    const auto listing = [&](const char* root, const char* entry, const std::string& path) {
        return WebSite::plain(
            fmt::format("<{0}><{1}><loc>{2}</loc></{1}></{0}>", root, entry, site.url(path)),
            "application/xml");
    };
    site.link({{"/", {"a"}}, {"/a", {"b"}}, {"/b", {}}, {"/hidden", {"b"}}});
    here.write("map.xml", listing("urlset", "url", "/hidden").body);
    site.set("/map.xml.gz", WebSite::plain(here.shell("gzip < map.xml").out, "application/gzip"));
    const bool is_named = GENERATE(false, true);
    site.set(is_named ? "/maps" : "/sitemap.xml", listing("sitemapindex", "sitemap", "/map.xml.gz"));
    if (is_named) site.set("/robots.txt", WebSite::plain("Sitemap: " + site.url("/maps")));
    REQUIRE_THAT(run(), Exits(0));
    CHECK(selected(here, "SELECT text, depth FROM records") == Strings{"/a|1", "/b|2", "/hidden|1", "/|0"});
    site.set("/map.xml.gz", WebSite::page("Down for maintenance"));
    CHECK_THAT(run(), Exits(2));
    CHECK(paths().size() == 4);
    CHECK_THAT(run(", sitemap: false"), Exits(0));
    CHECK(paths().size() == 3);
}

TEST_CASE_METHOD(Crawl, "files that are no documents are passed over unless they are wanted") {
    site.link({{"/", {"notes.txt", "feed", "photo", "a.zip"}}});
    site.set("/notes.txt", WebSite::plain("notes", "application/octet-stream"));
    site.set("/feed", WebSite::plain("<rss/>", "application/rss+xml"));
    site.set("/photo", WebSite::plain("x", "image/png"));
    site.set("/a.zip", WebSite::plain("x", "application/zip"));
    REQUIRE_THAT(run(), Exits(0));
    CHECK(paths() == Strings{"/", "/notes.txt"});
    CHECK(lines_of(here.run_stages({"crawl: {media: true, start: '" + site.url() + "'}"}).out).size() == 5);
}

TEST_CASE_METHOD(Crawl, "secrets go only to hosts that the file names") {
    WebSite other;
    site.link({{"/", {other.url("/a")}}});
    other.link({{"/a", {}}});
    here.environment = {"API_KEY=very-secret"};
    start = fmt::format("'http://me:${{API_KEY}}@127.0.0.1:{}/'", site.server().port());
    const Finished done = run(", within: 'http://127.0.0.1:*', headers: {X-Api-Key: '${API_KEY}'}");
    REQUIRE_THAT(done, Exits(0));
    CHECK(paths() == Strings{"/", other.url("/a")});
    for (const HttpRequest& request : site.server().requests())
        CHECK(request.headers.count("x-api-key") + request.headers.count("authorization") == 2);
    for (const HttpRequest& request : other.server().requests())
        CHECK(request.headers.count("x-api-key") + request.headers.count("authorization") == 0);
    CHECK(here.shell("grep -r very-secret state out.db report.json").out.empty());
}

TEST_CASE_METHOD(Crawl, "a link from a public site does not lead into a private network") {
    const int port = site.server().port();
    site.link({{"/", {fmt::format("http://inside.test:{}/admin", port)}}, {"/admin", {}}});
    here.environment = {"LD_PRELOAD=" WEIRLINE_STAND_IN_RESOLVER, "ASAN_OPTIONS=verify_asan_link_order=0"};
    start = fmt::format("'http://public.test:{}/'", port);
    for (int night = 0; night < 2; ++night) CHECK_THAT(run(", within: 'http://*.test:*'"), Exits(2));
    CHECK(field(here.failures(), "error.kind") == "host");
    CHECK(site.asked("/admin") == 0);
}

TEST_CASE_METHOD(Crawl, "a trial and a stalled reader both stop a crawl") {
    Strings links;
    for (int page = 0; page < 600; ++page)
        site.set("/" + links.emplace_back(std::to_string(page)), WebSite::page(std::string(20'000, 'x')));
    site.link({{"/", links}});
    const Finished trial = here.run(pipeline(), {"--limit", "3"});
    CHECK(lines_of(trial.out).size() == 3);
    CHECK_FALSE(here.has("state"));

    const std::size_t before = site.bodies_sent();
    const auto stalled = here.start("stages: [crawl: {start: '" + site.url() +
                                        "'}, {decode: {}, buffer: 4}, {write: {path: '-'}, buffer: 4}]",
                                    {"--progress", "json", "--interval", "50ms"});
    stalled->await_error_text(R"("activity":"blocked")");
    CHECK(site.bodies_sent() - before < 600);
    CHECK(lines_of(stalled->wait().out).size() == 601);
}

}  // namespace weirline::testing::runs
