#include "crawl/robots.hpp"
#include "stages/crawling.hpp"

namespace weirline::testing::runs {

TEST_CASE("the public robots.txt cases hold, but for those that are Google's own") {
    const std::string samples = WEIRLINE_SOURCE "/../shared/data/robots";
    if (!std::filesystem::exists(samples)) {
        WARN("skipped: the samples are not there");
        return;
    }
    const Workspace here;
    here.write("cases.py", R"py(
import ast, pathlib, re, sys
strings = r'((?:"(?:[^"\\]|\\.)*"\s*)+)'
def value(literals):
    return b"".join(ast.literal_eval(one).encode("latin-1") for one in re.findall(r'"(?:[^"\\]|\\.)*"', literals))
number = 0
for path in pathlib.Path(sys.argv[1]).glob("*.textproto"):
    for block in path.read_text("latin-1").split("robotstxt:")[1:]:
        for case in block.split("testurl:")[1:]:
            if "GOOGLE_SPECIFIC" in case:
                continue
            number += 1
            pathlib.Path(str(number)).write_bytes(value(re.search(strings, block)[1]))
            target = re.sub(rb"^\w+://[^/]*", b"", value(re.search(strings, case)[1])) or b"/"
            agent = value(re.search(r"useragent:\s*" + strings, case)[1])
            outcome = re.search(r"expected_outcome:\s*(\w+)", case)[1].encode()
            sys.stdout.buffer.write(b"%d\n%s\n%s\n%s\n" % (number, agent, target, outcome))
)py");
    const Strings cases = lines_of(here.shell("python3 cases.py " + samples).out);
    REQUIRE(cases.size() > 400);
    for (std::size_t at = 0; at < cases.size(); at += 4) {
        CAPTURE(here.read(cases[at]), cases[at + 1], cases[at + 2]);
        CHECK(stages::Robots(here.read(cases[at]), cases[at + 1]).allows(cases[at + 2]) ==
              (cases[at + 3] == "ALLOWED"));
    }
}

TEST_CASE("the advice on a crawl names the stage that the user wrote") {
    const HttpServer slow([](Exchange& exchange) {
        std::this_thread::sleep_for(100ms);
        exchange.respond(200, "<a href=a>a</a><a href=b>b</a>", "Content-Type: text/html\r\n");
    });
    const Workspace here;
    REQUIRE(here.run_stages({"crawl: {start: '" + slow.url("/") + "', per_host: 1}", "decode"}).exit_code ==
            0);
    CHECK(field(here.report(), "bottleneck.stage") == "crawl");
    CHECK_THAT(here.report(), !Catch::Contains("(list)"));
}

TEST_CASE("of robots.txt, our own groups count, and the longest rule") {
    const stages::Robots robots(
        "User-agent: *\nDisallow: /\n\nUSER-AGENT: other\r\nuser-agent: Weirline/2 # us\rDisallow: "
        "/a\nAllow: /a/b$\n"
        "Crawl-delay: 0.5\nUser-agent: weirliner\nDisallow: /c\nUser-agent: weirline\nDisallow: "
        "/*.pdf$\nDisallow: /%7Eme\nDisallow: /x%2A\nDisallow:",
        "weirline");
    for (const char* target : {"/", "/a/b", "/c", "/x.pdf?1", "/xy"}) CHECK(robots.allows(target));
    for (const char* target : {"/a", "/a/bc", "/d/x.pdf", "/~me", "/x*"}) CHECK_FALSE(robots.allows(target));
    CHECK(robots.delay() == 500ms);
}

TEST_CASE_METHOD(Crawl, "robots.txt, noindex and nofollow are obeyed, unless that is switched off") {
    site.set("/robots.txt", WebSite::redirect("/rules"));
    site.set("/rules", WebSite::plain("User-agent: weirline\nDisallow: /private"));
    site.link({{"/private", {}}, {"/found", {}}, {"/lost", {}}, {"/ad", {}}, {"/twice", {}}});
    site.set("/",
             {.body = WebSite::page("/", {"private", "moved", "unlisted", "end", "header", "theirs"}).body +
                      "<a href=ad rel='x NoFollow'></a><a rel=nofollow href=twice></a>"});
    site.set("/moved", WebSite::redirect("/private"));
    site.set("/unlisted",
             WebSite::page("x", {"found", "twice"}, "<meta name=ROBOTS content='NOINDEX, follow'>"));
    site.set("/end",
             WebSite::page("x", {"lost"}, "<meta name=weirline content='nofollow, max-image-preview:none'>"));
    site.set("/header", {200, "x", "Content-Type: text/plain\r\nX-Robots-Tag: noindex\r\n"});
    site.set("/theirs",
             {200, "x", "Content-Type: text/plain\r\nX-Robots-Tag: otherbot: noindex, nofollow\r\n"});
    REQUIRE_THAT(run(), Exits(0));
    CHECK(paths() == Strings{"/", "/end", "/found", "/theirs", "/twice"});
    CHECK(site.asked("/private") + site.asked("/lost") + site.asked("/ad") == 0);
    CHECK_THAT(passed_over("robots.txt"), Contains("/private"));
    REQUIRE_THAT(run(", robots: false"), Exits(0));
    CHECK(paths().size() == 10);
}

TEST_CASE_METHOD(Crawl, "a robots.txt that is refused allows all, and one that fails allows nothing") {
    site.link({{"/", {"a"}}, {"/a", {}}});
    site.set("/robots.txt", {403});
    REQUIRE_THAT(run(), Exits(0));
    site.set("/robots.txt", {503});
    CHECK(run().exit_code != 0);
    CHECK(site.asked("/") == 1);
    CHECK(paths().size() == 2);
}

TEST_CASE_METHOD(Crawl, "Crawl-delay lies between any two requests, and Retry-After pauses the host") {
    site.set("/robots.txt", WebSite::plain("User-agent: *\nCrawl-delay: 0.1"));
    site.link({{"/", {"a", "b", "c"}}, {"/a", {}}, {"/b", {}}, {"/c", {}}});
    std::vector<std::pair<std::string, TimePoint>> times;
    std::mutex mutex;
    site.intercept([&](Exchange& exchange) {
        const std::lock_guard lock(mutex);
        const std::string& path =
            times.emplace_back(exchange.request.target, std::chrono::steady_clock::now()).first;
        if ((path != "/a" && path != "/b") || site.asked(path) > 1) return false;
        exchange.respond(503, "", path == "/b" ? "Retry-After: 1\r\n" : "");
        return true;
    });
    REQUIRE_THAT(run(), Exits(0));
    const std::lock_guard lock(mutex);
    REQUIRE(times.size() == 8);
    for (std::size_t next = 1; next < times.size(); ++next)
        CHECK(times[next].second - times[next - 1].second >=
              (times[next].first == "/b" && times[next - 1].first == "/b" ? 1000ms : 100ms));
}

TEST_CASE_METHOD(Crawl, "a slow host gets per_host calls, and holds up no other") {
    WebSite slow;
    Strings links;
    for (int page = 0; page < 100; ++page) {
        for (WebSite* one : {&site, &slow}) one->link({{fmt::format("/{}", page), {}}});
        links.push_back(std::to_string(page));
    }
    for (WebSite* one : {&site, &slow}) one->link({{"/", links}});
    std::atomic<bool> has_waited_in_vain = false;
    slow.intercept([&](Exchange& exchange) {
        const auto may_answer = [&] {
            return site.bodies_sent() == 101 && slow.server().in_flight().peak() >= 3;
        };
        if (exchange.request.target.size() > 1 && exchange.request.target.size() < 4 &&
            !eventually(may_answer))
            has_waited_in_vain = true;
        return false;
    });
    start = "['" + slow.url() + "', '" + site.url() + "']";
    REQUIRE_THAT(run(", per_host: 3"), Exits(0));
    CHECK(paths().size() == 202);
    CHECK_FALSE(has_waited_in_vain);
    CHECK(slow.server().in_flight().peak() == 3);
}

}  // namespace weirline::testing::runs
