#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("the log has each event with its time and cause, and no secret") {
    const HttpServer server([asked = std::make_shared<std::atomic<int>>()](Exchange& exchange) {
        if (++*asked == 1) return exchange.respond(429, "", "Retry-After: 0.05\r\n");
        exchange.respond(exchange.request.target.starts_with("/bad") ? 400 : 200, "text");
    });
    Workspace here;
    here.environment = {"API_KEY=not-for-the-log"};
    const std::string job =
        "state: state\nstages: [{read: {path: ids.txt, field: id}, key: '{{id}}'}, fetch: {url: '" +
        server.url("/{{id}}?key=${API_KEY}") + "'}, decode, write: {path: out.jsonl, prune: true}]";
    here.write("ids.txt", numbered_lines(20) + "bad\n");
    REQUIRE(here.run(job, {"--log", "logs/job.jsonl"}).exit_code == 2);
    here.write("ids.txt", numbered_lines(19));
    REQUIRE(here.run(job, {"--log", "logs/job.jsonl"}).exit_code == 0);

    const std::string log = here.read("logs/job.jsonl");
    REQUIRE(column(log, "event") == Strings{"start", "pause", "failure", "end", "start", "prune", "end"});
    for (const std::string& time : column(log, "time"))
        CHECK_THAT(time, Catch::Matches(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)"));
    CHECK_THAT(field(lines_of(log)[2], "message"), Contains("/bad") && Contains("400"));
    CHECK(field(lines_of(log)[3], "exit") == "2");
    CHECK_THAT(log, !Contains("not-for-the-log"));

    const std::string status = here.weirline({"status", "job.yaml", "--json"}).out;
    CHECK(Strings{field(status, "done"), field(status, "failed"), field(status, "left")} ==
          Strings{"19", "0", "0"});
    CHECK(field(status, "prune_held") == "false");
    here.write("ids.txt", "0\n");
    REQUIRE(here.run(job).exit_code == 2);
    CHECK(field(here.weirline({"status", "job.yaml", "--json"}).out, "prune_held") == "true");
}

TEST_CASE("while a run goes on, its log, its failure file and its table are current") {
    const bool has_state = GENERATE(false, true);
    const Workspace here;
    const auto process = here.start(std::string(has_state ? "state: state\n" : "") + R"(
stages:
  - read: {path: "-", format: jsonl}
  - transform: {set: {half: n / 2}}
  - sqlite: {path: out.db})",
                                    {"--log", "log.jsonl"});
    const auto shows = [&](const std::string& name, const std::string& text) {
        return eventually([&] { return here.has(name) && here.read(name).find(text) != std::string::npos; });
    };
    process->send("{\"n\": 4}\n{\"n\": \"four\"}\n");
    CHECK(shows("log.jsonl", R"("event":"failure")"));
    CHECK(shows("job.failed.jsonl", "four"));
    if (has_state)
        CHECK(eventually([&] { return here.shell("sqlite3 out.db 'SELECT n FROM records'").out == "4\n"; }));
    process->signal(SIGTERM);
    CHECK(process->wait().exit_code == 143);
    CHECK(column(here.read("log.jsonl"), "event") == Strings{"start", "failure", "end"});
    CHECK(lines_of(here.failures()).size() == 1);
}
