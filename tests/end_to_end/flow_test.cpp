// Order, rates and trials across several stages.

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;

TEST_CASE("an ordered run keeps the input's order through a branch and a merge") {
    const std::string output = GENERATE("out.jsonl", "-");
    const Workspace here;
    here.write("in.txt", numbered_lines(300));
    const Finished run = here.run(R"(
ordered: true
stages:
  - read: {path: in.txt}
  - {name: slow, transform: {set: {way: 1}}, when: tonumber(line) % 3 == 0, rate: 1000/s}
  - {name: quick, transform: {set: {way: 2}}, from: read, when: tonumber(line) % 3 == 1}
  - {from: [slow, quick], write: {path: ')" +
                                  output + "'}}");
    Strings expected = lines_of(numbered_lines(300));
    std::erase_if(expected, [](const std::string& line) { return std::stoi(line) % 3 == 2; });
    CAPTURE(run.err);
    CHECK(column(output == "-" ? run.out : here.read(output), "line") == expected);
}

TEST_CASE("a rate on read counts records, and not the files that they are in") {
    const Workspace here;
    for (const char* name : {"a", "b", "c", "d", "e"}) here.write(std::string("in/") + name + ".txt", "x\n");
    const Finished run = here.run(
        "deadline: 60s\nlimits: {pace: {rate: 6/h, burst: 6}}\n"
        "stages: [{read: {path: 'in/*.txt'}, limit: pace}, write: {path: '-'}]");
    CAPTURE(run.err);
    CHECK(run.exit_code == 0);
    CHECK(lines_of(run.out).size() == 5);
}

TEST_CASE("a trial makes few calls, however many records or pages an item becomes") {
    std::atomic<int> page = 0;
    const HttpServer server(
        [&](Exchange& exchange) { exchange.respond(200, "{\"next\":\"" + std::to_string(++page) + "\"}"); });
    const Workspace here;
    here.write("in.jsonl", "{\"list\":[" + repeated("1,", 249) + "1]}");
    const std::string url = "url: '" + server.url("/") + "'";
    const std::string calls = GENERATE(false, true)
                                  ? "transform: {each: list}, fetch: {" + url + "}"
                                  : "fetch: {" + url + ", pages: {next: next, param: after}}";
    const Finished run = here.run("stages: [read: {path: in.jsonl}, " + calls + ", write: {path: out.jsonl}]",
                                  {"--limit", "5"});
    CAPTURE(run.err);
    CHECK(run.exit_code == 0);
    CHECK(server.request_count() == 5);
    CHECK(lines_of(run.out).size() == 5);
}
