#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

constexpr auto branching = R"(
state: state
stages:
  - read: {path: in.txt}
  - {name: numbers, transform: {set: {n: tonumber(line)}}}
  - {name: even, when: n % 2 == 0, transform: {set: {half: n // 2}}}
  - write: {path: even.jsonl}
  - {name: odd, from: numbers, when: otherwise, sqlite: {path: odd.db, table: odd, columns: {n: n}}}
)";

Finished validate(const Workspace& here, const std::string& pipeline) {
    here.write("schema.json", here.weirline({"schema"}).out);
    here.write("checked.yaml", pipeline);
    return here.shell(
        "/usr/bin/python3 -c \"import json, jsonschema, yaml; "
        "jsonschema.validate(yaml.safe_load(open('checked.yaml')), json.load(open('schema.json')))\"");
}

}  // namespace

TEST_CASE("a trial prints its records, and touches no output or state") {
    const auto [flags, lines] = GENERATE(table<Strings, Strings>({
        {{"--limit", "3"}, {"0", "1", "2"}},
        {{"--limit", "4", "--until", "even"}, {"0", "2"}},
        {{"--limit", "4", "--until", "odd"}, {"1", "3"}},
        {{"--limit", "1", "--until", "read"}, {"0"}},
        {{"--limit", "9000"}, sorted(lines_of(numbered_lines(1000)))},
        {{"--until", "numbers"}, sorted(lines_of(numbered_lines(1000)))},
    }));
    const Workspace here;
    here.write("in.txt", numbered_lines(1000));
    here.write("even.jsonl", "from before");
    const Finished run = here.run(branching, flags);
    CAPTURE(flags, run.err);
    CHECK(run.exit_code == 0);
    CHECK(sorted(column(run.out, "line")) == lines);
    CHECK(here.shell("ls").out == "even.jsonl\nin.txt\njob.yaml\nreport.json\n");
    CHECK(here.read("even.jsonl") == "from before");
}

TEST_CASE("a trial shows its failures, and leaves the failure file alone") {
    const Workspace here;
    here.write("in.txt", "1\nx\n");
    here.write("job.failed.jsonl", "from before");
    const Finished run = here.run(branching, {"--limit", "2"});
    CHECK(run.exit_code == 2);
    CHECK_THAT(run.err, Contains("1 failed:"));
    CHECK(here.failures() == "from before");
    CHECK_THAT(here.run(branching, {"--until", "evn"}).err, Contains(R"(did you mean "even")"));
    CHECK(here.run(branching, {"--limit", "0"}).exit_code == 64);
    CHECK(here.run(branching, {"--limit", "1", "--fresh"}).exit_code == 64);
}

TEST_CASE("a trial ends although its input stays open, also where a key makes the items") {
    const std::string key = GENERATE("", ", key: '{{line}}'");
    const Workspace here;
    const auto run = here.start(
        "stages: [read: {path: '-'}, {transform: {where: 'true'}" + key + "}, write: {path: out.jsonl}]",
        {"--limit", "3"});
    run->send(numbered_lines(100));
    const Finished finished = run->wait();
    CHECK(finished.exit_code == 0);
    CHECK(lines_of(finished.out).size() == 3);
    CHECK(number(here.report(), "items.read") == 3);
    CHECK(number(here.report(), "items.ok") == 3);
}

TEST_CASE("init gives each ready pipeline, and the schema accepts them all") {
    Workspace here;
    here.environment = {"API_URL=http://127.0.0.1:1", "API_KEY=test-key",
                        "DATABASE_URL=postgresql://127.0.0.1:1/none"};
    std::size_t found = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(WEIRLINE_SOURCE "/pipelines")) {
        if (entry.path().extension() != ".yaml") continue;
        const Finished checked = validate(here, read_file(entry));
        CAPTURE(entry, checked.err);
        CHECK(checked.exit_code == 0);
        CHECK(here.weirline({"check", entry.path()}).exit_code == 0);
        if (entry.path().parent_path().filename() == "pipelines")
            CHECK(here.weirline({"init", entry.path().stem()}).out == read_file(entry));
        ++found;
    }
    CHECK(found >= 6);
    CHECK(here.weirline({"init", "-o", "new.yaml"}).exit_code == 0);
    CHECK(here.weirline({"init", "rag", "-o", "new.yaml"}).exit_code == 1);
    CHECK(here.read("new.yaml") == read_file(WEIRLINE_SOURCE "/pipelines/ingest.yaml"));
    CHECK(here.weirline({"init", "none"}).exit_code == 64);
}

TEST_CASE("the schema rejects a misspelt key or choice at any depth") {
    const auto [right, wrong] = GENERATE(table<std::string, std::string>({{"memory", "memroy"},
                                                                          {"concurrency", "concurency"},
                                                                          {"decode", "decoed"},
                                                                          {"overlap", "overlab"},
                                                                          {"attempts", "atempts"},
                                                                          {"pause", "paws"},
                                                                          {"fail-fast", "fail-first"},
                                                                          {"next", "nxt"}}));
    std::string pipeline =
        "{memory: 1MiB, x-anchors: [], limits: {api: {breaker: {pause: 1s}}}, failures: {policy: fail-fast}, "
        "stages: ["
        "{fetch: {pages: {next: link}}, concurrency: 4, retry: {attempts: 2}}, decode, chunk: {overlap: 1, "
        "unit: '${unit}'}]}";
    const Workspace here;
    if (right == "memory") CHECK(validate(here, pipeline).exit_code == 0);
    CHECK_THAT(validate(here, pipeline.replace(pipeline.find(right), right.size(), wrong)).err,
               Contains("ValidationError"));
}

TEST_CASE("graph draws stages, edges and limits, and a name stays text") {
    const Workspace here;
    here.write("job.yaml",
               "state: s\nlimits: {api: {rate: 5/s}}\nstages: [read: {path: a.txt}, {name: 'a\"]<b>', fetch: "
               "{}, limit: api, buffer: 7}, write: {path: o.jsonl}]");
    CHECK_THAT(here.weirline({"graph", "job.yaml"}).out,
               Catch::StartsWith("flowchart") && Contains(R"(s0 -->|"7 items, 16MiB"| s2)") &&
                   Contains(R"(s2["a#34;]#60;b#62; (fetch)<br/>concurrency 16)") &&
                   Contains("limit0 -.- s2"));
    CHECK_THAT(here.weirline({"graph", "job.yaml", "--format", "dot"}).out,
               Catch::StartsWith("digraph") && Contains("s2 -> s3") && Contains(R"("a&#34;])") &&
                   Contains("rate 5/s"));
}

TEST_CASE("every command's help has examples, and the version is printed") {
    const Workspace here;
    for (const std::string command :
         {"run", "retry", "check", "status", "why", "graph", "init", "stages", "schema"}) {
        CHECK_THAT(here.weirline({"--help"}).out, Contains("\n  " + command + " "));
        CHECK_THAT(here.weirline({command, "--help"}).out, Contains("Examples:\n  weirline " + command));
    }
    CHECK_THAT(here.weirline({"--version"}).out, Catch::Matches("weirline [0-9]+\\.[0-9]+\\.[0-9]+\n"));
    CHECK(here.weirline({}).exit_code == 64);
}
