// The shipped rag.yaml, on the nights when its site or its provider misbehaves.

#include "state/outcomes.hpp"
#include "state/site.hpp"
#include "support/embeddings_server.hpp"

namespace weirline::testing::runs::rag_nights {
namespace {

class Rag {
public:
    Rag() { here.environment = {"OPENAI_API_KEY=right-key"}; }

    // A sitemap of the pages from `first` up to `end`.
    void list(const std::string& name, int first, int end, const std::string& lastmod = "2026-01-01") {
        std::string entries;
        for (int page = first; page < end; ++page) {
            entries += fmt::format("<url><loc>{}</loc>{}</url>", site.url(std::to_string(page)),
                                   lastmod.empty() ? "" : "<lastmod>" + lastmod + "</lastmod>");
        }
        serve_xml(name, "urlset", entries);
    }

    void serve_xml(const std::string& name, const std::string& root, const std::string& entries) {
        site.serve(name,
                   fmt::format(R"(<{0} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{1}</{0}>)", root,
                               entries),
                   "application/xml");
    }

    Finished run(Strings flags = {}, const std::string& model = "small") const {
        flags.insert(flags.end(), {"--set", "sitemap=" + site.url("sitemap.xml"), "--set",
                                   "embeddings=" + embeddings_.url(), "--set", "model=" + model});
        return here.run(read_file(WEIRLINE_SOURCE "/pipelines/rag.yaml"), flags);
    }

    Strings texts() const { return selected(here, "SELECT text FROM chunks", "rag.db"); }

    Site site;
    Workspace here;

private:
    const EmbeddingsServer embeddings_{{.api_key = "right-key", .dimensions = 4}};
};

}  // namespace

TEST_CASE("a listed sitemap that answers with a maintenance page is a failure, and deletes nothing") {
    // The second count is too small for the guard on large prunes.
    const int pages = GENERATE(50, 5);
    Rag rag;
    rag.serve_xml("sitemap.xml", "sitemapindex",
                  fmt::format("<sitemap><loc>{}</loc></sitemap><sitemap><loc>{}</loc></sitemap>",
                              rag.site.url("few.xml"), rag.site.url("most.xml")));
    rag.list("few.xml", 0, 2);
    rag.list("most.xml", 2, pages);
    REQUIRE_THAT(rag.run(), Exits(0));
    const Strings before = rag.texts();
    REQUIRE(std::ssize(before) == pages);

    rag.site.serve("most.xml", "<title>Maintenance</title><p>We will be back soon.", "text/html");
    CHECK_THAT(rag.run(), Exits(2));
    CHECK(rag.here.has("rag.failed.jsonl"));
    CHECK(rag.texts() == before);

    rag.list("most.xml", 2, pages);
    CHECK_THAT(rag.run(), Exits(0));
    CHECK(rag.texts() == before);
}

TEST_CASE("a sitemap that lists 2 of its 40 pages deletes nothing, and even a quiet run says why") {
    Rag rag;
    rag.list("sitemap.xml", 0, 40);
    REQUIRE_THAT(rag.run(), Exits(0));
    rag.list("sitemap.xml", 0, 2);
    const Finished run = rag.run({"--quiet"});
    CHECK_THAT(run, Exits(2));
    CHECK_THAT(run.err, Contains("--force"));
    CHECK(rag.texts().size() == 40);
}

TEST_CASE("a change in a page that has no lastmod is seen on the next run") {
    Rag rag;
    rag.list("sitemap.xml", 0, 2, "");
    REQUIRE_THAT(rag.run(), Exits(0));
    rag.site.serve("1", "edited");
    REQUIRE_THAT(rag.run(), Exits(0));
    CHECK(rag.texts() == Strings{"0", "edited"});
}

TEST_CASE("a --fresh with a new model and a wrong key leaves the table and the state as they were") {
    Rag rag;
    rag.list("sitemap.xml", 0, 3);
    REQUIRE_THAT(rag.run(), Exits(0));
    rag.here.environment = {"OPENAI_API_KEY=wrong-key"};
    CHECK_THAT(rag.run({"--fresh"}, "large"), Exits(1));
    CHECK(rag.texts() == Strings{"0", "1", "2"});

    rag.here.environment = {"OPENAI_API_KEY=right-key"};
    REQUIRE_THAT(rag.run(), Exits(0));
    CHECK(items_run(rag.here) == 0);
    CHECK(rag.texts() == Strings{"0", "1", "2"});
}

}  // namespace weirline::testing::runs::rag_nights
