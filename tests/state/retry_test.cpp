#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished retry(const Workspace& here) {
    return here.weirline({"retry", "job.yaml", "--report", "report.json"});
}

std::string state_line() { return std::string("state: ") + GENERATE("none", "state") + "\n"; }

}  // namespace

TEST_CASE("retry adds what now succeeds, and leaves what still fails") {
    std::atomic<int> mended_below = 2;
    const HttpServer server([&](Exchange& exchange) {
        exchange.respond(std::stoi(exchange.request.target.substr(1)) < mended_below ? 200 : 404);
    });
    const Workspace here;
    here.write("in.csv", "ID;Name\n0;a\n1;b\n2;c\n3;d\n");
    CHECK(here.run(state_line() + "stages: [read: {path: in.csv}, fetch: {url: '" + server.url("/{{id}}") +
                   "'}, transform: {keep: [ID, Name]}, write: {path: out.csv.gz}]")
              .exit_code == 2);
    CHECK(retry(here).exit_code == 2);
    mended_below = 3;
    CHECK(retry(here).exit_code == 2);
    CHECK(number(here.report(), "items.ok") == 1);
    CHECK(column(here.failures(), "record.ID") == Strings{"3"});
    CHECK(column(here.failures(), "item") == Strings{"3"});
    mended_below = 4;
    CHECK(retry(here).exit_code == 0);
    CHECK(retry(here).exit_code == 0);
    CHECK(sorted(lines_of(here.shell("zcat out.csv.gz").out)) ==
          Strings{"0,a", "1,b", "2,c", "3,d", "ID,Name"});
    CHECK(server.request_count() == 4 + 2 + 2 + 1);
    CHECK(here.shell("ls -A | grep -v '^state$'").out == "in.csv\njob.yaml\nout.csv.gz\nreport.json\n");
}

TEST_CASE("a failed record goes back in with its body, and is not fetched again") {
    const HttpServer server([](Exchange& exchange) {
        exchange.respond(200, exchange.request.target == "/1" ? "ok" : "caf\xE9 au lait",
                         "Content-Type: text/plain; charset=latin1\r\n");
    });
    Workspace here;
    here.environment = {"MOST=5"};
    here.write("in.txt", "1\n2\n");
    CHECK(here.run(state_line() + "stages: [read: {path: in.txt}, fetch: {url: '" + server.url("/{{line}}") +
                   "'}, decode: {max_size: '${MOST}B'}, write: {path: out.jsonl}]")
              .exit_code == 2);
    CHECK(retry(here).exit_code == 2);
    CHECK(here.read(field(here.failures(), "body")) == "caf\xE9 au lait");
    here.environment = {"MOST=50"};
    CHECK(retry(here).exit_code == 0);
    CHECK(column(here.read("out.jsonl"), "text") == Strings{"ok", "café au lait"});
    CHECK(server.request_count() == 2);
    CHECK_FALSE(here.has("job.failed.jsonl.bodies"));
}

TEST_CASE("the 500 outputs that a stage gave before it failed are not repeated") {
    std::atomic<int> broken_page = 501;
    const HttpServer server([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        const int page = target == "/" ? 1 : std::stoi(target.substr(target.find('=') + 1));
        exchange.respond(page == broken_page ? 404 : 200,
                         page == 510 ? "{}" : "{\"next\": " + std::to_string(page + 1) + "}");
    });
    const Workspace here;
    CHECK(here.run(state_line() + "stages: [read: {records: [{}]}, fetch: {url: '" + server.url("/") +
                   "', pages: {next: next, param: p}}, write: {path: out.jsonl}]")
              .exit_code == 2);
    CHECK(number(here.failures(), "emitted") == 500);
    CHECK(field(here.failures(), "resume_point") == "501 501");
    // A cursor that is refused again may have expired, so the retries after that one start from page 1.
    for (const auto& [page, emitted] : {std::pair{501, 500U}, {3, 500U}, {505, 504U}}) {
        broken_page = page;
        CHECK(retry(here).exit_code == 2);
        CHECK(number(here.failures(), "emitted") == emitted);
    }
    broken_page = 0;
    CHECK(retry(here).exit_code == 0);
    CHECK("0\n" + here.shell("grep -o '\"page\":[0-9]*' out.jsonl | cut -d: -f2").out == numbered_lines(511));
}

TEST_CASE("a retry goes on from the page that failed, though the list has shifted") {
    std::atomic<int> first = 0;
    std::atomic<int> refusals = 3;
    const HttpServer server([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        const int entry = target == "/" ? first.load() : std::stoi(target.substr(target.find('=') + 1));
        exchange.respond(
            entry == 3 && refusals-- > 0 ? 503 : 200, "{\"entry\": " + std::to_string(entry) + "}",
            "Content-Type: application/json\r\n" +
                (entry < 5 ? "Link: </?from=" + std::to_string(entry + 1) + ">; rel=next\r\n" : ""));
    });
    const Workspace here;
    CHECK(here.run(state_line() + "stages: [read: {records: [{}]}, {fetch: {url: '" + server.url("/") +
                   "', pages: {next: link}}, retry: 2}, decode, write: {path: out.jsonl}]")
              .exit_code == 2);
    first = 2;
    CHECK(retry(here).exit_code == 0);
    CHECK(sorted(column(here.read("out.jsonl"), "data.entry")) == lines_of(numbered_lines(6)));
    CHECK(sorted(column(here.read("out.jsonl"), "http.page")).back() == "6");
    CHECK(server.request_count() == 6 + 3);
}

TEST_CASE("a next page's URL that holds a secret stays out of the failure file") {
    const HttpServer server([&](Exchange& exchange) {
        exchange.respond(exchange.request.target.ends_with("p=2") ? 404 : 200, "",
                         "Link: </?key=open-sesame&p=2>; rel=next\r\n");
    });
    Workspace here;
    here.environment = {"KEY=open-sesame"};
    CHECK(here.run("stages: [read: {records: [{}]}, fetch: {url: '" + server.url("/?key=${KEY}") +
                   "', pages: {next: link}}, write: {path: out.jsonl}]")
              .exit_code == 2);
    CHECK_THAT(here.failures(), Contains("\"emitted\":1") && !Contains("sesame"));
}

TEST_CASE("a record that failed at a branch, or alone in a list, finds its way when it is mended") {
    const Workspace here;
    here.write("in.jsonl", "{\"list\": [1, 2], \"big\": true}\n{\"list\": [3]}\nnot json\n");
    const char* const pipeline = R"(
stages:
  - read: {path: in.jsonl}
  - {name: big, when: big, transform: {each: list, where: assert(item ~= 2)}}
  - write: {path: big.jsonl}
  - {from: read, when: otherwise, write: {path: small.jsonl}}
  - {from: read, write: {path: all.jsonl}}
)";
    CHECK(here.run(pipeline).exit_code == 2);
    here.shell(
        R"(sed -i 's/"list":\[3\]/&,"big":false/; s/$/\r/' job.failed.jsonl; sed -i 's/~= 2/~= 9/' job.yaml)");
    const Finished run = retry(here);
    CHECK(run.exit_code == 2);
    CHECK_THAT(run.err, Contains("mend the input"));
    CHECK(column(here.read("big.jsonl"), "item") == Strings{"1", "2"});
    CHECK(column(here.read("small.jsonl"), "list") == Strings{"[3]"});
    CHECK(lines_of(here.read("all.jsonl")).size() == 2);
    CHECK(column(here.failures(), "stage") == Strings{"read"});
}

TEST_CASE("retry refuses what it cannot add to, and changes nothing") {
    const auto [damage, message] = GENERATE(table<std::string, std::string>({
        {"echo '{\"version\": 1' >> job.failed.jsonl", "job.failed.jsonl:2"},
        {"sed -i 's/\"version\":2/\"version\":3/' job.failed.jsonl", "newer weirline"},
        {"echo half > out.jsonl.unfinished", "unpublished"},
        {"echo 'failures: {policy: all-or-nothing}' >> job.yaml", "publishes nothing"},
    }));
    const Workspace here;
    here.write("in.txt", "1\n2\n");
    CHECK(here.run("stages: [read: {path: in.txt}, transform: {where: assert(line == '1')}, write: {path: "
                   "out.jsonl}]\n")
              .exit_code == 2);
    const std::string before = here.shell(damage + "; cat job.failed.jsonl out.jsonl").out;
    const Finished run = retry(here);
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains(message));
    CHECK(here.failures() + here.read("out.jsonl") == before);
}
