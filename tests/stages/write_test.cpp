#include "support/effort.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished write(const Workspace& here, const std::string& records, const std::string& options) {
    return here.run("stages:\n- read: {records: " + records + "}\n- write: {" + options + "}\n");
}

}  // namespace

TEST_CASE("CSV output quotes what it must, and a formula stays text") {
    const Workspace here;
    write(here, R"([{a: "=1+1", b: {c: "x,\"y\"\nz"}}, {a: "@cmd", b: {c: -5}}, {a: "-5"}, {a: [1]}])",
          "path: out.csv");
    CHECK(here.read("out.csv") == "a,b.c\n'=1+1,\"x,\"\"y\"\"\nz\"\n'@cmd,-5\n-5,\n[1],\n");
    write(here, R"([{a: "=1", b: 2, c: 3}])", "path: out.tsv, columns: [c, a], escape_formulas: false");
    CHECK(here.read("out.tsv") == "c\ta\n3\t=1\n");
}

TEST_CASE("a field that the CSV header lacks fails its record") {
    const Workspace here;
    CHECK(write(here, "[{a: 1}, {a: 2, b: 3}, {a: 4}]", "path: out.csv").exit_code == 2);
    CHECK(here.read("out.csv") == "a\n1\n4\n");
    CHECK_THAT(field(here.failures(), "error.message"), Contains("\"b\"") && Contains("\"columns\""));
}

TEST_CASE("compressed output is what the usual tools read") {
    const auto [name, tool] =
        GENERATE(table<std::string, std::string>({{"out.csv.gz", "gzip"}, {"new/out.csv.zst", "zstd"}}));
    const std::size_t count = GENERATE(0, usual_or_sanitized(100'000, 10'000));
    const Workspace here;
    here.write("in.txt", numbered_lines(count));
    CHECK(here.run("stages: [read: {path: in.txt}, write: {columns: line, path: " + name + "}]").exit_code ==
          0);
    const Finished unpacked = here.shell(tool + " -dc " + name);
    CHECK(unpacked.exit_code == 0);
    CHECK((unpacked.out == "line\n" + numbered_lines(count)));
}

TEST_CASE("each record gets a file inside the folder") {
    const Workspace here;
    const Finished run = write(here, "[{id: a/b, text: one}, {id: ../x, text: two}, {id: a/b, text: again}]",
                               "path: 'out/{{id|raw}}.txt'");
    CHECK(run.exit_code == 2);
    CHECK(here.shell("find out -mindepth 1 | sort").out == "out/a\nout/a/b.txt\n");
    CHECK(here.read("out/a/b.txt") == "one");
    CHECK_FALSE(here.has("x.txt"));
    CHECK(column(here.failures(), "error.kind") == Strings{"path", "exists"});

    CHECK(write(here, "[{id: b, text: new}]", "path: 'out/a/{{id}}.txt', exists: skip").exit_code == 0);
    CHECK(here.read("out/a/b.txt") == "one");
    CHECK(write(here, "[{id: b, text: new}]", "path: 'out/a/{{id}}.txt', exists: replace").exit_code == 0);
    CHECK(here.read("out/a/b.txt") == "new");
}

TEST_CASE("a body is written byte for byte") {
    const Workspace here;
    const std::string bytes("\0\xFF\r\n", 4);
    here.write("in/x.gz", bytes);
    here.run("stages: [read: {path: in}, write: {path: 'copy/{{path|raw}}'}]");
    CHECK(here.read("copy/in/x.gz") == bytes);
}

TEST_CASE("a named pipe and a link are written through, not replaced") {
    const Workspace here;
    here.write("job.yaml", "stages: [read: {records: [a]}, write: {path: '${out}'}]");
    here.write("real", "");
    const Finished run = here.shell(
        "mkfifo pipe; ln -s real link; cat pipe & $WEIRLINE run job.yaml --set out=pipe; wait; "
        "$WEIRLINE run job.yaml --set out=link; test -p pipe -a -L link && cat real");
    CHECK(column(run.out, "line") == Strings{"a", "a"});
}

TEST_CASE("a full disk fails the run with its cause") {
    const Finished run = write(Workspace(), "[a]", "path: /dev/full");
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains("No space left"));
}

TEST_CASE("a second run on the same output is refused") {
    const Workspace here;
    const auto first =
        here.start("stages: [read: {path: '-'}, write: {path: out.jsonl}, {from: read, write: {path: '-'}}]");
    first->send("a\n");
    first->read_line();
    here.write("other.yaml", "stages: [read: {records: [b]}, write: {path: out.jsonl}]");
    CHECK_THAT(here.weirline({"run", "other.yaml"}).err, Contains("another run is writing"));
    first->close_input();
    CHECK(first->wait().exit_code == 0);
    CHECK(column(here.read("out.jsonl"), "line") == Strings{"a"});
}

TEST_CASE("null in place of an object leaves that object's columns empty") {
    const Workspace here;
    CHECK(
        write(here, "[{a: 1, to: {city: x}}, {a: 2, to: null}, {a: 3, to: {}}]", "path: out.csv").exit_code ==
        0);
    CHECK(here.read("out.csv") == "a,to.city\n1,x\n2,\n3,\n");
}

TEST_CASE("a column that no record has draws a warning") {
    const std::string state = GENERATE("none", "state");
    const Finished run = Workspace().run(
        "{state: " + state +
        ", stages: [read: {records: [{a: 1, name: 2}]}, write: {path: out.csv, columns: [a, nmae]}]}");
    CHECK_THAT(run.err, Contains(R"("columns" names "nmae", which no record had)"));
}

TEST_CASE("a retry adds no rows below a header that they do not fit") {
    const Workspace here;
    REQUIRE(write(here, "[{a: 1}, {a: 2, b: 3}]", "path: out.csv").exit_code == 2);
    here.write("job.yaml", "stages: [read: {records: [x]}, write: {path: out.csv, columns: [b, a]}]");
    const Finished retry = here.weirline({"retry", "job.yaml"});
    CHECK(retry.exit_code == 1);
    CHECK_THAT(retry.err, Contains(R"(is not what "columns" lists)"));
    CHECK(here.read("out.csv") == "a\n1\n");
    CHECK(field(here.failures(), "record.b") == "3");

    here.write("job.yaml", "stages: [read: {records: [x]}, write: {path: out.csv, columns: [a]}]");
    CHECK(here.weirline({"retry", "job.yaml"}).exit_code == 0);
    CHECK(here.read("out.csv") == "a\n1\n2\n");
}

TEST_CASE("a name that promises another format is refused, unless the format is given") {
    const Workspace here;
    CHECK_THAT(write(here, "[a]", "path: out.xlsx").err, Contains("a .xlsx file cannot be written"));
    CHECK_FALSE(here.has("out.xlsx"));
    CHECK(write(here, "[a]", "path: out.xls, format: csv").exit_code == 0);
}
