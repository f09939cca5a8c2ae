#include "support/nginx.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// Reads `count` lines, passes them through `stages`, and writes out.jsonl.
Finished run_job(const Workspace& here, std::size_t count, const std::string& top, const Strings& stages) {
    here.write("ids.txt", numbered_lines(count));
    std::string pipeline = top + "\nstages:\n- read: {path: ids.txt}\n";
    for (const std::string& stage : stages) pipeline += "- {" + stage + "}\n";
    return here.run(pipeline + "- write: {path: out.jsonl}\n");
}

std::string fetch(const std::string& url) { return "fetch: {url: '" + url + "'}"; }

void answer_slowly(Exchange& exchange) {
    std::this_thread::sleep_for(5ms);
    exchange.respond(200);
}

}  // namespace

TEST_CASE("two fetch stages stay within a shared limit") {
    const HttpServer server(answer_slowly);
    const std::string stage = fetch(server.url()) + ", limit: api";
    CHECK(run_job(Workspace(), 100, "limits: {api: {concurrency: 4}}", {stage, stage}).exit_code == 0);
    CHECK(server.request_count() == 200);
    CHECK(server.in_flight().peak() <= 4);
}

TEST_CASE("under a limit per host, one that hangs leaves the others their pace") {
    const HttpServer hanging([](Exchange& exchange) { exchange.hang(); });
    const HttpServer well(answer_slowly);
    const Workspace here;
    here.write("urls.txt", repeated(hanging.url("\n") + well.url("\n"), 40));
    const auto run = here.start(R"(
        limits: {polite: {concurrency: 2, per: host}}
        stages: [read: {path: urls.txt, field: url}, {fetch: {}, limit: polite, timeout: 1h}, write: {path: out.jsonl}])");
    CHECK(eventually([&] { return well.request_count() == 40 && hanging.request_count() == 2; }));
    CHECK(well.in_flight().peak() <= 2);
}

TEST_CASE("a limit's key and cost come from fields, and a bad one fails its record alone") {
    const Workspace here;
    const Finished run = here.run(R"(
        limits: {tokens: {rate: 1000/s, cost: "{{n}}", per: "{{account}}"}}
        stages:
          - read: {records: [{account: a, n: 300}, {account: a, n: 1}, {account: b, n: 900000}, {n: 1}, {account: c, n: x}]}
          - {write: {path: out.jsonl}, limit: tokens})");
    CHECK(column(here.read("out.jsonl"), "n") == Strings{"300", "900000", "1"});
    CHECK(sorted(column(here.failures(), "error.kind")) == Strings{"limit", "missing_field"});
    CHECK(run.exit_code == 2);
}

TEST_CASE("a breaker carries a run over an outage") {
    std::atomic<int> calls = 0;
    const HttpServer server([&](Exchange& exchange) {
        const int call = ++calls;
        exchange.respond(call > 50 && call < 90 ? 503 : 200);
    });
    CHECK(run_job(Workspace(), 300, "limits: {api: {breaker: {after: 5, pause: 10ms}}}",
                  {fetch(server.url()) + ", limit: api, retry: 2, concurrency: 4"})
              .exit_code == 0);
}

TEST_CASE("downloads pause at the memory budget, and arrive whole") {
    const std::string form = GENERATE("plain", "gzip", "chunked", "http2");
    CAPTURE(form);
    const Workspace here;
    here.shell("seq 300000 > big.txt && gzip -k big.txt");
    const std::string directives = form == "gzip"      ? "gzip_static on;"
                                   : form == "chunked" ? "ssi on; ssi_types *;"
                                                       : "";
    const Nginx server(
        {.server = "root " + here.folder().string() + ";" + directives, .tls = form == "http2"});
    const std::string trust = form == "http2" ? ", ca_file: " + server.certificate() : "";
    here.write("ids.txt", numbered_lines(40));
    CHECK(here.run(fmt::format(R"(
        memory: 6MiB
        stages:
          - read: {{path: ids.txt}}
          - {{fetch: {{url: '{}'{}}}, concurrency: 32}}
          - {{write: {{path: 'out/{{{{line}}}}', format: files}}, rate: 200/s}})",
                               server.url("/big.txt"), trust))
              .exit_code == 0);
    CHECK(here.shell("for n in $(seq 0 39); do cmp big.txt out/$n || exit 1; done").exit_code == 0);
    CHECK(number(here.report(), "stages.1.retries") == 0);
    CHECK(number(here.report(), "memory.budget") == 6 << 20);
    CHECK(number(here.report(), "memory.peak") < 12 << 20);
}

TEST_CASE("a run finishes with bodies larger than memory, and two fetches on one limit") {
    const std::string body(300'000, 'x');
    const HttpServer server([&](Exchange& exchange) { exchange.respond(200, body); });
    const Workspace here;
    const std::string stage = fetch(server.url()) + ", limit: api";
    const std::string memory = GENERATE("100KiB", "1MiB");
    run_job(here, 30, "memory: " + memory + "\nlimits: {api: {concurrency: 3}}",
            {stage, stage, "decode: {}", "transform: {set: {n: len(text)}, keep: n}"});
    CHECK(column(here.read("out.jsonl"), "n") == Strings(30, "300000"));
}

TEST_CASE("a deadline ends hanging calls and Lua loops, and the counts add up") {
    const HttpServer server([](Exchange& exchange) { exchange.hang(); });
    const std::string stage =
        GENERATE_REF(fetch(server.url()), std::string("transform: {script: while true do end}"));
    const Workspace here;
    const Finished run = run_job(here, 1000, "deadline: 300ms", {stage + ", timeout: 1h"});
    CHECK(run.exit_code == 124);
    CHECK_THAT(run.err, Contains("deadline of 300ms"));
    CHECK(field(here.report(), "status") == "deadline");
    CHECK(number(here.report(), "items.pending") == number(here.report(), "items.read"));
    CHECK_FALSE(here.has("out.jsonl"));
}

TEST_CASE("each failure contract has its exit code, its failures and its output") {
    const auto [failures, exit_code, fewest, most] =
        GENERATE(table<std::string, int, std::size_t, std::size_t>({
            {"policy: partial", 2, 500, 500},
            {"policy: all-or-nothing", 1, 500, 500},
            {"policy: fail-fast", 1, 1, 2},
            {"abort_above: 20", 1, 21, 21},
            {"abort_above: 5%", 1, 6, 30},
            {"abort_above: 15%", 2, 500, 500},
        }));
    CAPTURE(failures);
    const Workspace here;
    here.write("out.jsonl", "earlier\n");
    const Finished run = run_job(here, 5000, "failures: {" + failures + "}",
                                 {"transform: {script: assert(tonumber(line) % 10 ~= 9)}, concurrency: 1"});
    CHECK(run.exit_code == exit_code);
    const std::size_t failed = lines_of(here.failures()).size();
    CHECK(failed >= fewest);
    CHECK(failed <= most);
    CHECK((here.read("out.jsonl") == "earlier\n") == (exit_code == 1));
}

TEST_CASE("check prints every limit, and points out what is unbounded or unused") {
    const Workspace here;
    here.write("job.yaml", R"(
        deadline: 2h
        failures: {policy: all-or-nothing, abort_above: 10%}
        limits: {api: {concurrency: 8, rate: 60/min, breaker: {}, per: host}, spare: {rate: 1/s}}
        stages:
          - read: {path: ids.txt}
          - {fetch: {}, limit: api, concurrency: auto, rate: {limit: 50/s, burst: 5}}
          - {write: {path: out.jsonl}, buffer: unbounded})");
    const std::string text = here.weirline({"check", "job.yaml"}).out;
    for (const char* part :
         {"auto to 512", "50/s, burst 5", "3 attempts within 10m, backoff 200ms to 30s, budget 20%, queue 64",
          "concurrency 8, rate 60/min, breaker after 20", "per host", "memory: 256MiB", "deadline: 2h",
          "all-or-nothing", "above 10%", "write: its buffer is unbounded", "\"spare\" holds nothing back"})
        CHECK_THAT(text, Contains(part));
}

TEST_CASE("wrong limits are all reported, each with its place and its cause") {
    const Finished run = Workspace().run(R"(memory: 64
limits:
  api: {rate: 50}
  polite: {per: host}
  other: {per: account, burst: 2}
failures: {abort_above: 0.1}
stages:
  - read: {path: ids.txt}
  - {fetch: {pages: {next: link, param: p}}, limit: apo, retry: 0, priority: high}
  - {decode: {}, limit: [api, polite], footprint: 8, retry: {budget: 0.2}}
  - write: {path: out.jsonl})");
    CHECK(run.exit_code == 78);
    for (const char* part :
         {":1:9: \"memory\" must be a size", ":3:15: \"rate\" must be a rate", "{{account}}",
          "share such as 10%", "leave \"param\" out", "did you mean \"api\"", "first try included",
          "interactive or bulk", "is per host, and stage \"decode\"", "such as 8x", "such as 20%"})
        CHECK_THAT(run.err, Contains(part));
    CHECK(lines_of(run.err).size() == 11);
}
