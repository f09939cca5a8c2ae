#include "support/effort.hpp"
#include "support/embeddings_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;

TEST_CASE("the rag pipeline makes a searchable table, and a second night pays only for what changed") {
    constexpr int pages = usual_or_sanitized(5000, 50);
    std::atomic<int> night = 1;
    const bool has_index = GENERATE(false, true);
    const int listed = has_index ? 20 : pages;
    const HttpServer site([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        const std::string base = "http://" + exchange.request.header("host");
        const auto edition = [&](int page) { return page < 3 ? night.load() : 1; };
        const auto send_xml = [&](const std::string& root, const std::string& entries) {
            exchange.respond(
                200,
                fmt::format(R"(<{0} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{1}</{0}>)", root,
                            entries),
                "Content-Type: application/xml\r\n");
        };
        if (target == "/index.xml")
            return send_xml("sitemapindex", "<sitemap><loc>" + base + "/sitemap.xml</loc></sitemap>");
        if (target == "/sitemap.xml") {
            std::string entries;
            for (int page = 0; page < listed; ++page)
                entries += fmt::format("<url><loc>{}/{}</loc><lastmod>2026-01-0{}</lastmod></url>", base,
                                       page, edition(page));
            return send_xml("urlset", entries);
        }
        const int page = std::stoi(target.substr(1));
        exchange.respond(
            page == 7 ? 404 : 200,
            fmt::format("<title>Page</title><article><p>This is page{} in its edition{}, with a sentence.",
                        page, edition(page)),
            "Content-Type: text/html\r\n");
    });
    const EmbeddingsServer embeddings({.dimensions = 4});
    const Workspace here;
    const auto run = [&] {
        return here.run(read_file(WEIRLINE_SOURCE "/pipelines/rag.yaml"),
                        {"--set", "sitemap=" + site.url(has_index ? "/index.xml" : "/sitemap.xml"), "--set",
                         "embeddings=" + embeddings.url(), "--set", "model=small"});
    };
    const auto ask = [&](const std::string& sql) { return here.shell("sqlite3 rag.db \"" + sql + "\"").out; };

    const Finished first = run();
    INFO(first.err);
    REQUIRE(first.exit_code == 2);
    CHECK(ask("SELECT count(DISTINCT url), min(length(embedding)) FROM chunks") ==
          fmt::format("{}|16\n", listed - 1));
    const std::size_t requests = site.request_count();
    const std::size_t texts = embeddings.inputs().size();

    night = 2;
    CHECK(run().exit_code == 2);
    CHECK(site.request_count() - requests == (has_index ? 2 : 1) + 3);
    CHECK(embeddings.inputs().size() - texts == 3);
    CHECK(ask("SELECT count(*) FROM chunks") == fmt::format("{}\n", listed - 1));
    CHECK(ask("SELECT url FROM chunks_search('page1 edition2') JOIN chunks ON chunks.rowid = "
              "chunks_search.rowid") == site.url("/1\n"));
}

TEST_CASE("the rag pipeline says so when it is given a page that is no sitemap") {
    const HttpServer site(
        [](Exchange& exchange) { exchange.respond(200, "<p>Welcome", "Content-Type: text/html\r\n"); });
    const Finished run =
        Workspace().run(read_file(WEIRLINE_SOURCE "/pipelines/rag.yaml"),
                        {"--set", "sitemap=" + site.url(), "--set", "embeddings=" + site.url()});
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Catch::Contains("the page is not a sitemap"));
}
