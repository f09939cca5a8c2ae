#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

namespace {

const std::string doubling =
    "stages: [read: {path: in.jsonl}, transform: {set: {n: n * 2}}, write: {path: out.jsonl}]";

}  // namespace

TEST_CASE("a bad record fails alone, and the failure file goes when none stands") {
    const Workspace here;
    here.write("in.jsonl", "{\"n\":1}\n{\"n\":[]}\n");
    const Finished run = here.run(doubling);
    CHECK(run.exit_code == 2);
    CHECK(here.read("out.jsonl") == "{\"n\":2}\n");
    CHECK_THAT(here.failures(),
               Catch::StartsWith(
                   R"({"version":2,"item":1,"stage":"transform","error":{"kind":"expression","message":)") &&
                   Catch::EndsWith(R"(},"attempts":1,"emitted":0,"record":{"n":[]},"body":null,)"
                                   R"("job":{"inputs":"","outputs":"out.jsonl","published":true}})"
                                   "\n"));
    CHECK_THAT(run.err, Contains("2 read, 1 ok, 1 failed") && Contains("job.failed.jsonl"));
    CHECK(field(here.report(), "status") == "partial");

    here.write("in.jsonl", "{\"n\":1}\n");
    const Finished clean = here.run(doubling, {"--quiet"});
    CHECK(clean.exit_code == 0);
    CHECK((clean.out + clean.err).empty());
    CHECK(here.shell("ls -A").out == "in.jsonl\njob.yaml\nout.jsonl\nreport.json\n");
}

TEST_CASE("a run that achieves nothing leaves the earlier output as it was") {
    const Workspace here;
    here.write("out.jsonl", "earlier");
    const bool has_input = GENERATE(true, false);
    if (has_input) here.write("in.jsonl", "{\"n\":[]}\n");
    const Finished run = here.run(doubling);
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains(has_input ? "every item failed" : "cannot open in.jsonl"));
    CHECK(here.read("out.jsonl") == "earlier");
    CHECK(field(here.report(), "status") == "failed");
}

TEST_CASE("empty input gives an empty output") {
    const Workspace here;
    here.write("in.jsonl", "");
    CHECK(here.run(doubling).exit_code == 0);
    CHECK(here.read("out.jsonl").empty());
}

TEST_CASE("a wrong command line exits 64") {
    const Workspace here;
    here.write("job.yaml", doubling);
    const Strings arguments =
        GENERATE(Strings{}, Strings{"walk"}, Strings{"run"}, Strings{"run", "job.yaml", "--fast"},
                 Strings{"run", "job.yaml", "--set", "x"});
    CHECK(here.weirline(arguments).exit_code == 64);
}

TEST_CASE("check prints every bound and touches nothing") {
    const Workspace here;
    here.write(
        "job.yaml",
        "stages: [read: {path: in.txt}, {fetch: {}, buffer: 1MiB}, {write: {path: out.jsonl}, buffer: 10}]");
    const Finished check = here.weirline({"check", "job.yaml"});
    CHECK(check.exit_code == 0);
    CHECK_THAT(check.out, Catch::Matches("[^]*fetch +read +16 +64 +1MiB +30s[^]*") && Contains("17MiB"));
    CHECK(here.shell("ls -A").out == "job.yaml\n");
}

TEST_CASE(
    "a line on standard input is answered while the input stays open, and a signal still ends the run") {
    const int signal = GENERATE(SIGINT, SIGTERM);
    const Workspace here;
    const auto process = here.start(
        "stages: [read: {path: '-'}, transform, write: {path: '-'}, {from: read, write: {path: out.jsonl}}]");
    for (const std::string line : {"a", "b", "c"}) {
        process->send(line + "\n");
        CHECK(field(process->read_line(), "line") == line);
    }
    process->signal(signal);
    const Finished run = process->wait();
    CHECK(run.exit_code == 128 + signal);
    CHECK_FALSE(here.has("out.jsonl"));
    CHECK_THAT(run.err, Contains("out.jsonl.unfinished"));
    CHECK(lines_of(here.read("out.jsonl.unfinished")).size() == 3);
    CHECK(field(here.report(), "status") == "interrupted");
    CHECK(number(here.report(), "items.ok") == 3);
}

TEST_CASE("the first signal lets started calls finish, and the second cancels them") {
    std::atomic<bool> signalled = false;
    const HttpServer server([&](Exchange& exchange) {
        if (exchange.request.target == "/hangs") return exchange.hang();
        eventually([&] { return signalled.load(); });
        exchange.respond(200);
    });
    const Workspace here;
    const auto process = here.start("grace: 1h\nstages: [read: {records: [hangs, ends]}, {fetch: {url: '" +
                                    server.url("/{{line}}") + "'}, timeout: 1h}, write: {path: '-'}]");
    REQUIRE(eventually([&] { return server.request_count() == 2; }));
    process->signal(SIGINT);
    process->await_error_text("Stopping");
    signalled = true;
    CHECK(field(process->read_line(), "line") == "ends");
    process->signal(SIGINT);
    CHECK(process->wait().exit_code == 130);
    CHECK(number(here.report(), "items.pending") >= 1);
}

TEST_CASE("a reader that closes the pipe ends the run without an error") {
    const Workspace here;
    here.write("job.yaml", "stages: [read: {path: '-'}, write: {path: '-'}]");
    const Finished run = here.shell("yes | $WEIRLINE run job.yaml --quiet | head -1; exit ${PIPESTATUS[1]}");
    CHECK(run.exit_code == 0);
    CHECK(run.out == "{\"line\":\"y\"}\n");
    CHECK(run.err.empty());
}

TEST_CASE("the command that is offered next is one that helps") {
    const Workspace here;
    here.write("in.jsonl", "{\"n\":[]}\n");
    const std::string pipeline = "state: state\n" + doubling;
    CHECK_THAT(here.run(pipeline).err,
               Contains("Next: weirline retry job.yaml\n") && !Contains("the same command"));
    CHECK_THAT(here.weirline({"status", "job.yaml"}).out, Contains("Next: weirline retry job.yaml\n"));
    CHECK_THAT(here.weirline({"retry", "job.yaml"}).err,
               Contains("give them up with: weirline dismiss job.yaml\n"));

    here.write("in.jsonl", "{\"n\":1}\n");
    CHECK_THAT(here.weirline({"status", "job.yaml"}).out, Contains("Next: weirline run job.yaml\n"));
    std::filesystem::remove(here.folder() / "in.jsonl");
    CHECK_THAT(here.run(pipeline).err, Contains("cannot open") && !Contains("Next:"));
}

TEST_CASE("retry is not offered for what it would leave") {
    const Workspace here;
    here.write("in.jsonl", "{\"n\":1}\n{broken\n");
    CHECK_THAT(here.run(doubling).err, Catch::EndsWith("Next: weirline run job.yaml\n"));
    CHECK_THAT(here.weirline({"retry", "job.yaml"}).err,
               Contains("mend the input") && Catch::EndsWith("Next: weirline run job.yaml\n"));
}

TEST_CASE("a run that failed is not told how to go faster") {
    const Workspace here;
    here.write("in.jsonl", repeated("{\"n\":[]}\n", 7));
    const Finished run = here.run(
        "stages: [{read: {path: in.jsonl}, rate: 20/s}, transform: {where: n * 2}, write: {path: '-'}]");
    CHECK_THAT(run.err, Contains("every item failed") && !Contains("Bottleneck"));
}

TEST_CASE("why calls no limit the bottleneck that was mostly idle") {
    const Workspace here;
    here.write("report.json", R"({"version": 1, "seconds": 5, "stages": [], "bottleneck":
        {"stage": "fetch", "limit": "cpu", "share": 0.01, "advice": "None binds.", "next": []}})");
    CHECK_THAT(here.weirline({"why", "report.json"}).out, Contains("None binds.") && !Contains("bottleneck"));
}
