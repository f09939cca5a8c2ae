#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished build_app(const Workspace& here, const std::string& flags) {
    return here.shell("cmake --install " WEIRLINE_BUILD
                      " --prefix $PWD/usr && cmake -G Ninja -B app"
                      " -S " WEIRLINE_SOURCE
                      "/tests/graph/package -DCMAKE_PREFIX_PATH=$PWD/usr"
                      " -DEXAMPLES=" WEIRLINE_SOURCE
                      "/pipelines/examples"
                      " -DCMAKE_CXX_COMPILER=" WEIRLINE_COMPILER " '-DCMAKE_CXX_FLAGS=" WEIRLINE_FLAGS "' " +
                      flags + " && cmake --build app --parallel 1");
}

}  // namespace

TEST_CASE("a project outside the checkout builds against the installed package") {
    const Workspace here;
    const Finished built = build_app(here, "");
    INFO(built.out << built.err);
    REQUIRE(built.exit_code == 0);
    CHECK(here.shell("app/app").out == "333283335000 from 10000 items\n");

    here.write("job.yaml", "stages: [read: {records: [{text: four}]}, measure, write: {path: '-'}]");
    CHECK(here.shell("app/runner run job.yaml").out == "{\"text\":\"four\",\"bytes\":4}\n");
    CHECK_THAT(here.shell("usr/bin/weirline check job.yaml").err, Contains("unknown kind of stage"));
}

TEST_CASE("the main job runs from the .deb of the installed package, which names every library") {
    const HttpServer site([](Exchange& exchange) {
        exchange.respond(200, "<p>Five words on this page, or rather nine.", "Content-Type: text/html\r\n");
    });
    const Workspace here;
    const Finished packed =
        here.shell("cpack --config " WEIRLINE_BUILD "/CPackConfig.cmake && dpkg-deb --extract *.deb .");
    INFO(packed.out << packed.err);
    REQUIRE(packed.exit_code == 0);
    here.write("urls.txt", site.url("/") + "\n");
    REQUIRE(here.shell("usr/bin/weirline init ingest > ingest.yaml && usr/bin/weirline run ingest.yaml")
                .exit_code == 0);
    CHECK(column(here.read("chunks.jsonl"), "word_count") == Strings{"8"});

    const std::string depends = " " + here.shell("dpkg-deb --field *.deb Depends | tr ',\\n' '  '").out;
    const Strings libraries =
        lines_of(here.shell("objdump -p usr/bin/weirline | awk '/NEEDED/ {print $2}'").out);
    REQUIRE(libraries.size() > 10);
    for (const std::string& library : libraries) {
        const std::string owner = here.shell("dpkg-query --search '*-linux-gnu/" + library + "'").out;
        CHECK_THAT(depends, Contains(" " + owner.substr(0, owner.find(':')) + " "));
    }
    CHECK_THAT(depends, Contains(" poppler-utils ") && Contains(" ca-certificates "));
}

TEST_CASE("the installed graph API needs none of the stages' libraries") {
    const Workspace here;
    const Finished built = build_app(
        here, "-DCMAKE_DISABLE_FIND_PACKAGE_{CURL,fmt,ICU,OpenSSL,simdjson,yaml-cpp,ZLIB,PkgConfig}=ON");
    INFO(built.out << built.err);
    REQUIRE(built.exit_code == 0);
    CHECK(here.shell("app/app").exit_code == 0);
    CHECK_FALSE(here.has("app/runner"));
}

TEST_CASE("a mistake in a body gives one short compile error") {
    const Workspace here;
    const std::string mistake = GENERATE(
        R"(.map("size", [](const std::string& text) { return text.size(); }).batch("gather", {}).sink("print", [](const std::vector<std::size_t>&) {}))",
        R"(.sink("save", [](int) { return false; }))", R"(.sink("save", [](int) { return Task(); }))");
    here.write("wrong.cpp", R"(
        #include <weirline/weirline.hpp>
        struct Task { struct promise_type {}; };
        int main() {
            weirline::Graph graph;
            graph.source("numbers", std::vector{1, 2}))" +
                                mistake + ";}");
    const Finished compiled = here.shell(WEIRLINE_COMPILER " -std=c++20 -fsyntax-only -I" WEIRLINE_SOURCE
                                                           "/framework/include wrong.cpp");
    const Strings lines = lines_of(compiled.err);
    INFO(compiled.err);
    CHECK(std::ranges::count_if(lines, [](const std::string& line) {
              return line.find(" error: ") != std::string::npos;
          }) == 1);
    CHECK(lines.size() < 16);
    CHECK_THAT(compiled.err, Contains("weirline: ") && Contains("wrong.cpp:6"));
}
