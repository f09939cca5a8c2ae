#include "support/waiting.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <csignal>
#include <fstream>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// Runs a shell script over the records {"line": …}. `keys` stand beside `exec`, each after a comma.
std::string job(const Workspace& here, const std::string& lines, const std::string& script,
                const std::string& options = "", const std::string& keys = ", concurrency: 1") {
    here.write("in.txt", lines);
    here.write("program.sh", script);
    return "ordered: true\nstages:\n- read: {path: in.txt}\n- {exec: {command: [sh, program.sh]" + options +
           "}" + keys + "}\n- write: {path: '-'}\n";
}

// Echoes each line, except for those that `cases` match.
std::string worker(const std::string& cases) {
    return "echo $$ >> pids\nwhile read -r line; do case $line in\n" + cases +
           "\n*) printf '%s\\n' \"$line\";;\nesac; done\n";
}

// An orphan may stay a zombie where nothing reaps it.
bool is_running(const std::string& id) {
    std::string status;
    std::getline(std::ifstream("/proc/" + id + "/stat"), status);
    return !status.empty() && status.find(") Z ") == std::string::npos;
}

bool all_have_ended(const Workspace& here) {
    const Strings ids = lines_of(here.read("pids"));
    return !ids.empty() && eventually([&] { return std::ranges::none_of(ids, is_running); });
}

Finished each(const Workspace& here, const std::string& source, const std::string& options) {
    return here.run_stages(
        {"read: " + source, "exec: {mode: each, " + options + "}", "decode: {type: text/plain}"});
}

}  // namespace

TEST_CASE("exec workers live for the whole run, one for each slot, and get the end of their input") {
    const Workspace here;
    const std::string script = worker("") + "echo $$ >> left\n";
    const Finished run = here.run(job(here, numbered_lines(500), script, "", ", concurrency: 3"));
    CHECK(run.exit_code == 0);
    CHECK(column(run.out, "line") == lines_of(numbered_lines(500)));
    CHECK(lines_of(here.read("pids")).size() <= 3);
    CHECK(sorted(lines_of(here.read("left"))) == sorted(lines_of(here.read("pids"))));
}

TEST_CASE("an exec worker's answer becomes the record, and null drops it") {
    const Workspace here;
    const Finished run = here.run(job(here, "drop\nswap\n", worker(R"(*drop*) echo null;;
        *swap*) echo "{\"id\":18446744073709551615,\"env\":\"$WORD\"}";;)"),
                                      ", env: {WORD: hello}"));
    CHECK(run.exit_code == 0);
    CHECK(run.out == "{\"id\":18446744073709551615,\"env\":\"hello\"}\n");
}

TEST_CASE("an exec worker that dies, hangs or floods standard error fails only its record") {
    const Workspace here;
    const std::string script = worker(R"(*dies*) sleep 600 & echo $! >> pids; echo out of luck >&2; exit 3;;
        *hangs*) sleep 600 & echo $! >> pids; wait;;
        *floods*) head -c 20000000 /dev/zero | tr '\0' x >&2; echo the end >&2; kill -9 $$;;
        *chatty*) head -c 1000000 /dev/zero >&2; echo "$line";;)");
    const Finished run = here.run(
        job(here, "a\ndies\nb\nhangs\nc\nfloods\nchatty\n", script, "", ", concurrency: 1, timeout: 3s"));
    CHECK(run.exit_code == 2);
    CHECK(column(run.out, "line") == Strings{"a", "b", "c", "chatty"});
    REQUIRE(column(here.failures(), "error.kind") == Strings{"exec", "timeout", "exec"});
    const Strings messages = column(here.failures(), "error.message");
    CHECK_THAT(messages[0], Contains("status 3") && Contains("out of luck"));
    CHECK_THAT(messages[2], Contains("signal 9") && Contains("xthe end"));
    CHECK(messages[2].size() < 2000);
    CHECK_THAT(run.err, Contains("flush"));
    CHECK(all_have_ended(here));
}

TEST_CASE("a bad answer from an exec worker fails its own record") {
    const auto [answer, kind] = GENERATE(table<std::string, std::string>({
        {R"(echo debugging; echo "$line")", "bad_answer"},
        {"echo '[1]'", "bad_answer"},
        {"echo", "bad_answer"},
        {R"(printf '%s\n%s\n' "$line" "$line")", "bad_answer"},
        {"cat /dev/zero", "too_large"},
        {"printf '{'; exit 0", "exec"},
    }));
    CAPTURE(answer);
    const Workspace here;
    const Finished run =
        here.run(job(here, "a\nodd\nb\nc\n", worker("*odd*) " + answer + ";;"), ", max_size: 1MiB"));
    CHECK(column(run.out, "line") == Strings{"a", "b", "c"});
    CHECK(column(here.failures(), "record.line") == Strings{"odd"});
    CHECK(column(here.failures(), "error.kind") == Strings{kind});
}

TEST_CASE("what an exec worker does after its answer never touches the next record") {
    const std::string afterwards =
        GENERATE(R"(sleep 0.3; echo '{"line":"stray"}')", "exit 0", "sleep 0.1; exit 1");
    const Workspace here;
    const Finished run =
        here.run(job(here, "a\nodd\nb\nc\n", worker("*odd*) echo \"$line\"; " + afterwards + ";;")));
    Strings lines = column(run.out, "line");
    std::erase(lines, "odd");  // It fails if its stray line is seen in time.
    CHECK(lines == Strings{"a", "b", "c"});
    CHECK(lines_of(here.read("pids")).size() == 2);
}

TEST_CASE("an exec worker may write while it reads a record that no pipe holds") {
    const Workspace here;
    const Strings lines{repeated("é", 1'500'000), "short", repeated("x", 2'000'000)};
    const Finished run =
        here.run("memory: 8MiB\n" + job(here, lines[0] + "\nshort\n" + lines[2], "exec cat", "", ""));
    CHECK(run.exit_code == 0);
    CHECK((column(run.out, "line") == lines));
}

TEST_CASE("an exec worker that ignores the end of its input is killed") {
    const Workspace here;
    const Finished run = here.run(job(here, "a\n", worker("") + "sleep 600 & echo $! >> pids; wait"));
    CHECK(run.exit_code == 0);
    CHECK_THAT(run.err, Contains("was killed"));
    CHECK(all_have_ended(here));
}

TEST_CASE("no process of an exec stage outlives a run that is cancelled or killed") {
    const std::string mode = GENERATE("lines", "each");
    const int signal = GENERATE(SIGTERM, SIGKILL);
    const Workspace here;
    const std::string script =
        "trap '' TERM HUP IO; read -r line; sleep 600 & echo $$ > pids; echo $! >> pids\n"
        "touch started; wait";
    const auto run = here.start("grace: 10ms\n" + job(here, "a\n", script, ", mode: " + mode));
    REQUIRE(eventually([&] { return here.has("started"); }));
    run->signal(signal);
    CHECK_THAT(run->wait().err, !Contains("flush"));
    CHECK(all_have_ended(here));
}

TEST_CASE("exec with mode each goes from body to body, whether or not the program reads it") {
    const Workspace here;
    here.write("in/a.pdf", repeated("abc", 1'000'000));
    CHECK((field(each(here, "{path: in}", "command: [tr, a-z, A-Z]").out, "text") ==
           repeated("ABC", 1'000'000)));
    CHECK(field(each(here, "{path: in}", "command: [head, -c, 4]").out, "text") == "abca");
    CHECK(field(each(here, "{records: [{a: 1}]}", "command: [wc, -c]").out, "text") == "0\n");
    each(here, "{path: in}", "command: cat, max_size: 1MiB");
    CHECK(field(here.failures(), "error.kind") == "too_large");
}

TEST_CASE("a field in an exec command stays one argument") {
    const Workspace here;
    here.write("in.jsonl", R"({"v":"a b; $(touch made) '*\""})"
                           "\n"
                           R"({"v":""})"
                           "\n"
                           R"({"v":"a\u0000b"})"
                           "\n{}\n");
    const Finished run = each(here, "{path: in.jsonl}", R"(command: [printf, "<%s>", "{{v}}", "x{{v}}"])");
    CHECK(column(run.out, "text") ==
          Strings{R"(<a b; $(touch made) '*"><xa b; $(touch made) '*">)", "<><x>"});
    CHECK(sorted(column(here.failures(), "error.kind")) == Strings{"exec", "missing_field"});
    CHECK_FALSE(here.has("made"));
}

TEST_CASE("an exec program is tried again after exit status 75, and after no other") {
    const std::string mode = GENERATE("lines", "each");
    const int status = GENERATE(75, 1);
    Workspace here;
    here.environment = {"TOKEN=s3cret-value"};
    here.run(job(here, "a\n", "echo $$ >> pids; echo \"no $KEY\" >&2; exit " + std::to_string(status),
                 ", env: {KEY: '${TOKEN}'}, mode: " + mode, ", retry: {attempts: 3, backoff: 1ms}"));
    CHECK(lines_of(here.read("pids")).size() == (status == 75 ? 3 : 1));
    CHECK_THAT(field(here.failures(), "error.message"),
               Contains("status " + std::to_string(status)) && Contains("no ${TOKEN}"));
}

TEST_CASE("an exec program starts with default signals and only its standard streams") {
    const Workspace here;
    const std::string source = "{records: [{a: 1}]}";
    CHECK(field(each(here, source, "command: [grep, -E, '^Sig(Blk|Ign)', /proc/self/status]").out, "text") ==
          "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    each(here, source, "command: [ls, /proc/self/fd]");
    // The fourth is the folder that ls reads.
    CHECK(field(here.shell("$WEIRLINE run job.yaml 7</dev/null").out, "text") == "0\n1\n2\n3\n");
}

TEST_CASE("a wrong exec command is an error in the file") {
    const auto [options, message] = GENERATE(table<std::string, std::string>({
        {"command: tr a b", "never a shell line"},
        {"command: [tr a b]", "put a comma"},
        {"command: []", "a list of a program"},
        {"command: [no-such-program]", "no program \"no-such-program\" in PATH"},
        {"command: [cat], env: {PATH: /nowhere}", "no program \"cat\""},
        {"command: [./job.yaml]", "not executable"},
        {"command: [echo, '{{a}}']", "mode: each"},
        {"command: ['{{a}}'], mode: each", "cannot come from a record"},
        {"command: [cat], env: {A=B: c}", "environment variable"},
    }));
    const Workspace here;
    const Finished run = here.run_stages({"read: {records: [{a: 1}]}", "exec: {" + options + "}"});
    CHECK(run.exit_code != 0);
    CHECK(run.out.empty());
    CHECK_THAT(run.err, Contains("job.yaml:4:") && Contains(message));
}
