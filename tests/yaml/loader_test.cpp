#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("all of a file's errors come at once, with line and column, before any output is touched") {
    const Workspace here;
    here.write("out.jsonl", "earlier");
    const Finished run = here.run(R"(stages:
  - read: {path: in.txt, format: lnes}
  - fetch: {url: "{{url}}"}
    concurency: 4
  - chunk: {size: 100, overlap: 100}
    buffer: 0
    buffer: 1
  - transform: {where: "${nowhere}"}
  - write: {path: out.jsonl}
)");
    CHECK(run.exit_code == 78);
    CHECK(
        lines_of(run.err) ==
        Strings{
            R"(job.yaml:2:34: "format" must be lines, jsonl, json, csv, xlsx or files, not "lnes"; did you mean "lines"?)",
            R"(job.yaml:4:5: unknown key "concurency" in stage "fetch"; did you mean "concurrency"?)",
            R"(job.yaml:5:33: in stage "chunk", "overlap" must be less than "size")",
            R"(job.yaml:6:13: "buffer" must be a number from 1 up, a size such as 8MiB, {items: …, bytes: …} or unbounded, not "0")",
            R"(job.yaml:7:5: the key "buffer" is repeated)",
            R"(job.yaml:8:24: ${nowhere} is not set; give it with --set nowhere=… or in the environment)"});
    CHECK(here.read("out.jsonl") == "earlier");
}

TEST_CASE("a wrong stage is explained") {
    const auto [stage, message] = GENERATE(table<std::string, std::string>({
        {"fecth", "did you mean \"fetch\""},
        {"fetch: {url: {{url}}}", "needs quotes"},
        {"fetch: {url: ${x}}", "put quotes"},
        {"fetch: {url: example.com}", "must start with http"},
        {"fetch: {url: 'http://h/{{id'}", "has no \"}}\""},
        {"fetch: {concurrency: 4}", "belongs beside \"fetch\""},
        {"fetch:\n  url: http://h", "is an option of \"fetch\""},
        {"fetch:\n  timeout: 30", "a time above 0, such as"},
        {"fetch:\n  decode:", "has one kind"},
        {"chunk: {size: -1}", "a whole number"},
        {"chunk: {size: 0}", "at least 1"},
        {"chunk: {size:5}", "space after the colon"},
        {"decode: {charset: klingon}", "a character set"},
        {"decode:\n  from: raed", "did you mean \"read\""},
        {"decode:\n  name: read", "same name"},
        {"decode:\n  when: x > 1", "\"where\""},
        {"transform: {where: ''}", "a Lua expression"},
        {"transform: {where: a != 1}", "~="},
        {"transform: {where: '{{a.b}} == 1'}", "needs no braces; write a.b"},
        {"transform: {set: {b: '{{ a }}'}}", "needs no braces; write a"},
        {"transform: {keep: “a”}", "quotes are curly"},
        {"transform: {keep: [a], drop: [b]}", "not both"},
        {"write: {path: other.jsonl}", "cannot take from the sink"},
        {"write: {format: csv}", "\"path\" is missing"},
        {"read: {path: more.txt}", "leads nowhere"},
    }));
    const Finished run = Workspace().run_stages({"read: {path: in.txt}", stage});
    CAPTURE(stage);
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Catch::Matches("(job.yaml:[0-9]+:[0-9]+: .*\n)+") && Contains(message));
}

TEST_CASE("a file that is no pipeline at all is refused quickly") {
    std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
    for (int level = 1; level < 20; ++level) {
        laughs += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [" +
                  repeated("*a" + std::to_string(level - 1) + ",", 8) + "]\n";
    }
    const std::string text =
        GENERATE_COPY(as<std::string>(), "", ",", "just text", "stages: []", "stages:\n\t- read",
                      "a: &a [*a]", "stages: 1\n---\nstages: 2", repeated("[", 100'000), laughs);
    const Finished run = Workspace().run(text);
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Catch::StartsWith("job.yaml:"));
}

TEST_CASE("params come from the command line, the file, the environment or a default") {
    Workspace here;
    here.environment = {"FROM_ENV=env", "shadowed=env"};
    const std::string pipeline = R"(
params: {given: file, shadowed: file, built: "${shadowed}-${FROM_ENV}"}
stages:
- read: {records: ["${given}", "${built}", "${UNSET:-default}", "$${literal}"]}
- write: {path: "-"}
)";
    CHECK(column(here.run(pipeline, {"--set", "given=a: {b}, c=d"}).out, "line") ==
          Strings{"a: {b}, c=d", "file-env", "default", "${literal}"});

    const Finished misspelt = here.run(pipeline, {"--set", "gvien=1"});
    CHECK(misspelt.exit_code == 64);
    CHECK_THAT(misspelt.err, Contains("did you mean \"given\""));
}

TEST_CASE("a string option is what was typed") {
    const std::string typed = GENERATE("no", "on", "1e3", "010");
    CHECK(Workspace().run_stages({"read: {records: [x], field: " + typed + "}"}).out ==
          "{\"" + typed + "\":\"x\"}\n");
}

TEST_CASE("anchors and merge keys work as usual") {
    const Workspace here;
    const Finished run = here.run(R"(
x-narrow: &narrow {concurrency: 1, buffer: 5}
stages:
- read: {records: [a]}
- <<: *narrow
  transform:
  buffer: {items: 7, bytes: 1KiB}
- write: {path: "-"}
)");
    CHECK(run.exit_code == 0);
    CHECK(number(here.report(), "stages.1.concurrency.limit") == 1);
    CHECK(number(here.report(), "stages.1.buffer.limit") == 7);
    CHECK(number(here.report(), "stages.1.buffer.bytes_limit") == 1024);
}

TEST_CASE("an output that is also an input is refused, under any name") {
    const Workspace here;
    here.write("data.jsonl", "{}\n");
    std::filesystem::create_symlink("data.jsonl", here.folder() / "link.jsonl");
    const std::string output = GENERATE("data.jsonl", "./sub/../data.jsonl", "link.jsonl", "job.yaml");
    const Finished run = here.run("stages: [read: {path: data.jsonl}, write: {path: " + output + "}]");
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains("both an input and an output"));
    CHECK(here.read("data.jsonl") == "{}\n");
}

TEST_CASE("branches route by when, and merge with from") {
    const Workspace here;
    const Finished run = here.run(R"(
stages:
- read: {records: [{n: 1}, {n: 20}, {m: 3}]}
- {name: big, when: n > 10, transform: {set: {size: "'big'"}}}
- {name: small, from: read, when: otherwise, transform: {set: {size: "'small'"}}}
- {from: [big, small], write: {path: "-"}}
)");
    CHECK(sorted(lines_of(run.out)) == Strings{R"({"n":1,"size":"small"})", R"({"n":20,"size":"big"})"});
    CHECK(field(here.failures(), "stage") == "big");
    CHECK(field(here.failures(), "record") == R"({"m":3})");
}

TEST_CASE("curly quotes inside straight ones are text") {
    CHECK(field(Workspace().run_stages({"read: {records: ['“a”']}"}).out, "line") == "“a”");
}

TEST_CASE("a path may start with a tilde, but not with a variable that has no braces") {
    const Workspace here;
    here.write("home/in.txt", "a\nb\n");
    here.write("job.yaml", R"(
state: ~/state
failures: {to: ~/failed.jsonl}
stages: [read: {path: ~/in.txt}, transform: {where: assert(line == 'a')}, write: {path: "${out}"}]
)");
    const std::string run = "HOME=$PWD/home $WEIRLINE run job.yaml --set ";
    CHECK(here.shell(run + "'out=~/out.jsonl'").exit_code == 2);
    CHECK(here.shell("ls home").out == "failed.jsonl\nin.txt\nout.jsonl\nstate\n");
    CHECK_THAT(here.shell(run + "'out=$HOME/out.jsonl'").err, Contains("job.yaml:4:") && Contains("${HOME}"));
    CHECK(here.shell("ls").out == "home\njob.yaml\n");
}

TEST_CASE("a variable without braces in a header draws a warning") {
    Workspace here;
    here.environment = {"API_KEY=a$API_KEY"};
    const auto check = [&](const std::string& key) {
        here.write("job.yaml", "stages: [read: {path: a}, fetch: {hosts: ['*'], headers: {Key: '" + key +
                                   "'}}, write: {path: b}]");
        return here.weirline({"check", "job.yaml"}).out;
    };
    CHECK_THAT(check("Bearer $API_KEY"), Contains("write ${API_KEY}"));
    CHECK_THAT(check("$NO_SUCH_VARIABLE ${API_KEY}"), Contains("is valid") && !Contains("warning"));
}

TEST_CASE("a placeholder in single braces, and lines that end in CR, are explained") {
    const Workspace here;
    here.write("a.yaml",
               "stages: [read: {path: '-'}, fetch: {url: 'http://a/{{b}}/{id}'}, write: {path: '-'}]");
    CHECK_THAT(here.weirline({"check", "a.yaml"}).out, Contains("write {{id}}") && !Contains("{{b}} for"));
    here.write("a.yaml", "# A job\rstages: [read: {path: '-'}, write: {path: '-'}]\r");
    CHECK_THAT(here.weirline({"check", "a.yaml"}).err, Contains("CR alone"));
    here.write("a.yaml", "stages: [read: {path: '-'}, write: {path: '-'}]\n# A limit\rdeadline: 1s\n");
    CHECK_THAT(here.weirline({"check", "a.yaml"}).err, Contains("a.yaml:2:1") && Contains("CR alone"));
}
