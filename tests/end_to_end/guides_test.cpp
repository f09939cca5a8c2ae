// The commands of the guides, as they stand there, for two nights.

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string follow_guide(const Workspace& here, const std::string& page, std::size_t block) {
    const std::string commands = code_blocks(WEIRLINE_SOURCE "/docs/" + page, "sh").at(block);
    const Finished done = here.shell("set -e; PATH=" WEIRLINE_BUILD ":$PATH\n" + commands);
    CAPTURE(commands, done.err);
    if (block > 0) CHECK_THAT(done.err, !Contains("warning"));
    REQUIRE(done.exit_code == 0);
    return done.out;
}

Strings texts_in(const Workspace& here, const std::string& database) {
    return lines_of(here.shell("sqlite3 " + database + " 'SELECT text FROM chunks ORDER BY 1'").out);
}

}  // namespace

TEST_CASE("the guide to indexing a site works for two nights") {
    std::atomic<bool> is_later = false;
    const HttpServer site([&](Exchange& exchange) {
        const std::string& path = exchange.request.target;
        if (path != "/" && (path != "/start" || is_later)) return exchange.respond(404);
        exchange.respond(200,
                         path == "/start" ? "<p>Begin with the tour."
                         : is_later       ? "<p>Closed."
                                          : "<a href=start>Open.</a>",
                         "Content-Type: text/html\r\n");
    });
    Workspace here;
    here.environment = {"SITE=" + site.url("/")};
    CHECK_THAT(follow_guide(here, "index-a-site.md", 0), Contains("Begin with the tour."));
    is_later = true;
    follow_guide(here, "index-a-site.md", 1);
    CHECK(texts_in(here, "site.db") == Strings{"Closed."});
}

TEST_CASE("the guide to indexing a folder works for two nights") {
    Workspace here;
    here.environment = {"FOLDER=papers"};
    here.write("papers/flat/lease.txt", "The rent is due on Monday.");
    here.write("papers/menu.html", "<p>Soup.");
    CHECK_THAT(follow_guide(here, "index-a-folder.md", 0), Contains("due on Monday"));
    here.write("papers/flat/lease.txt", "The rent is due on the first.");
    std::filesystem::remove(here.folder() / "papers/menu.html");
    follow_guide(here, "index-a-folder.md", 1);
    CHECK(texts_in(here, "folder.db") == Strings{"The rent is due on the first."});
}

TEST_CASE("the guide to calling a model pays once for each row, over two nights") {
    const HttpServer model([](Exchange& exchange) {
        exchange.respond(
            200,
            R"({"usage": {"total_tokens": 9}, "choices": [{"message": {"content": "{\"sentiment\": \"mixed\"}"}}]})",
            "Content-Type: application/json\r\n");
    });
    Workspace here;
    here.environment = {"API_URL=" + model.url(), "API_KEY=test-key", "MODEL=small"};
    here.write("reviews.csv", "id,text\n1,a\n2,b\n3,c\n4,d\n");
    CHECK_THAT(follow_guide(here, "call-a-model.md", 0), Contains(R"("sentiment":"mixed")"));
    follow_guide(here, "call-a-model.md", 1);
    CHECK(model.request_count() == 4);
    here.write("reviews.csv", "id,text\n1,a\n2,changed\n33,c\n");
    follow_guide(here, "call-a-model.md", 1);
    CHECK(model.request_count() == 5);
    CHECK(sorted(lines_of(here.read("enriched.csv"))) ==
          Strings{"1,a,mixed", "2,changed,mixed", "33,c,mixed", "id,text,sentiment"});
}

TEST_CASE("the service guide's project is configured, and compiles its program") {
    const Workspace here;
    const char* const page = WEIRLINE_SOURCE "/docs/inside-a-service.md";
    here.write("CMakeLists.txt", code_blocks(page, "cmake").at(0));
    here.write("main.cpp", code_blocks(page, "cpp").at(0));
    std::filesystem::create_directory_symlink(WEIRLINE_SOURCE, here.folder() / "weirline");
    const Finished built =
        here.shell("cmake -G Ninja -B build && ninja -C build CMakeFiles/app.dir/main.cpp.o");
    INFO(built.out << built.err);
    CHECK(built.exit_code == 0);
}
