#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <weirline/error.hpp>

#include <catch2/catch.hpp>

namespace weirline::testing::json_input {
namespace {

using Catch::Contains;

Finished read_list(const Workspace& here, const std::string& content, const std::string& options = "") {
    here.write("in.json", content);
    return here.run_stages({"read: {path: in.json, format: json" + options + "}"});
}

// Its values would take about 270 MiB.
std::string dense_object() { return R"({"a":[)" + repeated("[],", 3'500'000) + "1]}"; }

}  // namespace

TEST_CASE("a file that holds one list gives a record for each element") {
    const std::string content =
        GENERATE(as<std::string>(), R"([{"a":"],\"\\"},{"b":[1.10,{}]}])",
                 "\uFEFF [\r\n  {\r\n    \"a\": \"],\\\"\\\\\"\r\n  } ,\r\n  {\"b\": [1.10, {}]}\r\n]\r\n");
    const Finished run = read_list(Workspace(), content);
    CHECK(run.exit_code == 0);
    CHECK(lines_of(run.out) == Strings{R"({"a":"],\"\\"})", R"({"b":[1.10,{}]})"});
}

TEST_CASE("a long list is read across blocks, and a field takes each element") {
    const Finished run = read_list(Workspace(), "[" + repeated(R"("é\\",)", 30'000) + "5]", ", field: v");
    CHECK((run.out == repeated("{\"v\":\"é\\\\\"}\n", 30'000) + "{\"v\":5}\n"));
}

TEST_CASE("a bad element fails alone, with its line and its number") {
    const Workspace here;
    const Finished run =
        read_list(here, "[{\"n\":1},\n{\"n\":},\n7,\n{\"n\":\"" + repeated("x", 200'000) + "\"},\n{\"n\":2}]",
                  ", max_size: 1KiB");
    CHECK(column(run.out, "n") == Strings{"1", "2"});
    CHECK(column(here.failures(), "record.line") == Strings{"2", "3", "4"});
    CHECK_THAT(here.failures(), Contains("element 2: not valid JSON") && Contains("element 4 is longer"));
}

TEST_CASE("a list that is cut short, or is followed by more, fails after its elements") {
    const std::string content = GENERATE(R"([{"n":1},{"n")", R"([{"n":1},)", R"([{"n":1}] [{"n":2}])");
    const Finished run = read_list(Workspace(), content);
    CHECK(run.exit_code == 2);
    CHECK(run.out == "{\"n\":1}\n");
}

TEST_CASE("a JSON file without a list is explained") {
    CHECK_THAT(read_list(Workspace(), R"({"a":[1]})").err, Contains("does not hold a list"));
}

TEST_CASE("large JSON is parsed as small JSON is") {
    const std::string text = '"' + repeated(R"(é\n\"\\)", 300'000) + '"';
    const std::string json =
        R"({"a":[)" + repeated(R"(1.10,{"b":[null]},"x",)", 100'000) + text + R"(],"c":true})";
    CHECK((to_json(JsonParser().parse(json)) == json));
    const std::string spaces(1'100'000, ' ');
    CHECK(to_json(JsonParser().parse("[[" + spaces + "],{" + spaces + "}]")) == "[[],{}]");
    CHECK((JsonParser().parse("\"xxxxxxxxxx" + repeated(R"(\ud83d\ude00)", 100'000) + '"').text() ==
           "xxxxxxxxxx" + repeated("😀", 100'000)));
}

TEST_CASE("large JSON is checked as small JSON is") {
    const std::string json = GENERATE("[~1,]", "[~,1]", "[~1 2]", "[~1}", "[~1", "[~1]]", "[~01]", "[~[1,]]",
                                      "[~\"a]", "~", "~\"a\\\"", "{~\"a\"}", "{~\"a\":}", "{~1:2}",
                                      "{~\"a\":1,}", "[~\"\\x\"]", "[~\"\xFF\"]", "[~]1", "{~\"a\":1]");
    CAPTURE(json);
    CHECK_THROWS_AS(JsonParser().parse(std::string(json).replace(json.find('~'), 1, 1'100'000, ' ')),
                    StageError);
}

TEST_CASE("a line of JSON that would pass the budget fails alone, and its failure is short") {
    const Workspace here;
    here.write("in.jsonl", "{\"n\":1}\n{\"a\":[" + repeated("[],", 7'000'000) + "1]}\n{\"n\":2}\n");
    const Finished run = here.run_stages({"read: {path: in.jsonl}"});
    CHECK(column(run.out, "n") == Strings{"1", "2"});
    CHECK(field(here.failures(), "error.kind") == "too_large");
    CHECK(here.failures().size() < 2000);
}

TEST_CASE("a long line that is a list is refused by its beginning") {
    const Workspace here;
    here.write("in.jsonl", "[" + repeated("1,", 1'000'000) + "1]\n{\"n\":2}\n");
    CHECK(here.run_stages({"read: {path: in.jsonl}"}).out == "{\"n\":2}\n");
    CHECK_THAT(here.failures(), Contains("is a list, not an object") && Contains("format: json"));
    CHECK(here.failures().size() < 2000);
}

TEST_CASE("JSON that would pass the budget is refused wherever it is parsed") {
    const Workspace here;
    const std::string json = dense_object();
    here.write("in.json", json + "\n");
    const HttpServer server([&](Exchange& exchange) { exchange.respond(200, json); });
    const std::string stages = GENERATE(
        as<std::string>(), "read: {path: in.json}, decode", "read: {path: in.json}, decode: {type: jsonl}",
        "read: {records: [a]}, exec: {command: [sh, -c, 'read a; cat in.json']}",
        "read: {records: [a]}, fetch: {url: 'URL', pages: {next: next}}");
    std::string pipeline = "stages: [" + stages + ", write: {path: out.jsonl}]";
    if (const std::size_t url = pipeline.find("URL"); url != std::string::npos)
        pipeline.replace(url, 3, server.url());
    CHECK_THAT(here.run(pipeline).err, Contains("would take more than 256MiB") && Contains("\"memory\""));
}

TEST_CASE("a larger budget lets larger JSON be parsed") {
    if (WEIRLINE_SLOWDOWN > 1) {
        WARN("skipped: a sanitizer takes minutes over this much JSON");
        return;
    }
    const Workspace here;
    here.write("in.json", dense_object());
    CHECK(here.run("{memory: 512MiB, stages: [read: {path: in.json}, decode, write: {path: /dev/null}]}")
              .exit_code == 0);
}

TEST_CASE("a line of a failure file that would pass the budget is refused") {
    const Workspace here;
    here.write("job.yaml", "stages: [read: {records: [a]}, write: {path: out.jsonl}]");
    here.write("job.failed.jsonl", "[" + repeated("[],", 7'000'000) + "1]\n");
    CHECK_THAT(here.weirline({"retry", "job.yaml"}).err,
               Contains("job.failed.jsonl:1: this JSON would take"));
}

}  // namespace weirline::testing::json_input
