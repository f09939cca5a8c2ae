#include "stages/change_log.hpp"
#include "support/http_server.hpp"

namespace weirline::testing::runs {
namespace {

struct Changed {
    // The lines that the program got in this run.
    Strings night(const std::string& input, const std::string& source_keys,
                  const std::string& options = "") const {
        here.write("in.jsonl", input);
        here.write("log", "");
        REQUIRE_THAT(here.run(fmt::format("{{state: s, stages: [{{read: {{path: in.jsonl}}{}}}, changes: "
                                          "{{env: {{LOG: log}}, prune: true, {}{}}}]}}",
                                          source_keys, logging_command(), options)),
                     Exits(0));
        return sorted(lines_of(here.read("log")));
    }
    Finished through(const std::string& script, const std::string& options = "") const {
        return here.run(
            fmt::format("{{state: s, stages: [read: {{records: [a]}}, {{changes: {{command: [sh, -c, "
                        "'{}']{}}}, retry: {{attempts: 2, backoff: 1ms}}}}]}}",
                        script, options));
    }

    Workspace here;
};

}  // namespace

TEST_CASE_METHOD(Changed, "changes tells of each item by its key, and only when it changes") {
    const std::string keys = ", key: '{{id}}', version: '{{text}}'";
    CHECK(night("{\"id\":1,\"text\":\"a\"}\n{\"id\":2,\"text\":\"b\"}", keys).size() == 2);
    CHECK(night("{\"id\":1,\"text\":\"a\"}\n{\"id\":2,\"text\":\"b\"}", keys).empty());
    CHECK(night(R"({"id":1,"text":"c"})", keys) ==
          Strings{R"({"op":"delete","document":"2"})",
                  R"({"op":"replace","document":"1","records":[{"id":1,"text":"c"}]})"});
}

TEST_CASE_METHOD(Changed, "a document of several items is sent whole") {
    night("{\"id\":1,\"n\":1}\n{\"id\":1,\"n\":2}\n{\"id\":2}", "", ", replace_by: id");
    CHECK(night("{\"id\":1,\"n\":1}\n{\"id\":1,\"n\":3}\n{\"id\":2}", "", ", replace_by: id") ==
          Strings{R"({"op":"replace","document":1,"records":[{"id":1,"n":1},{"id":1,"n":3}]})"});
}

TEST_CASE_METHOD(Changed, "a file's document is named by its path") {
    here.write("docs/a.txt", "text");
    REQUIRE_THAT(here.run("{state: s, stages: [read: {path: ./docs}, decode, changes: {env: {LOG: log}, " +
                          logging_command() + "}]}"),
                 Exits(0));
    CHECK(field(here.read("log"), "document") == "docs/a.txt");
}

TEST_CASE_METHOD(Changed, "a program that fails or is silent fails the run, and gets the change again") {
    const auto [script, complaint] =
        GENERATE(table<std::string, std::string>({{"echo no room >&2; exit 3", "no room"},
                                                  {R"(read a; echo {\"error\": \"full\"}; cat)", "full"},
                                                  {"cat >/dev/null", "must flush"}}));
    const Finished failed = through("if [ -e mended ]; then tee log; else " + script + "; fi",
                                    complaint == "must flush" ? ", answer_within: 300ms" : "");
    CHECK_THAT(failed, Exits(1));
    CHECK_THAT(failed.err, Contains(complaint));
    here.write("mended", "");
    CHECK_THAT(through("if [ -e mended ]; then tee log; else " + script + "; fi"), Exits(0));
    CHECK(field(here.read("log"), "records.0.line") == "a");
}

TEST_CASE("the program for OpenSearch replaces a document's records, and answers once they are stored") {
    const HttpServer engine(
        [](Exchange& exchange) { exchange.respond(200, R"({"errors": false, "failures": []})"); });
    const Workspace here;
    REQUIRE_THAT(here.run("stages: [read: {records: [{id: a, text: b}]}, changes: {replace_by: id, command: "
                          "[python3, " WEIRLINE_SOURCE "/pipelines/examples/opensearch.py, '" +
                          engine.url("/docs") + "']}]"),
                 Exits(0));
    const std::vector<HttpRequest> requests = engine.requests();
    const auto bulk = std::ranges::find(requests, "/docs/_bulk", &HttpRequest::target);
    REQUIRE(bulk != requests.end());
    CHECK(field(lines_of(bulk->body).at(1), "text") == "b");
}

}  // namespace weirline::testing::runs
