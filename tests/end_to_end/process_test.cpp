// The runner as a process: its standard streams, signals and container.

#include "support/workspace.hpp"

#include <weirline/detail/container.hpp>

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("a closed standard stream is an error where the pipeline needs it, and harms no file") {
    const auto [input, output, closing, works] = GENERATE(
        table<std::string, std::string, std::string, bool>({{"-", "out.jsonl", "<&-", false},
                                                            {"in.txt", "-", ">&-", false},
                                                            {"in.txt", "out.jsonl", "<&- >&- 2>&-", true}}));
    const Workspace here;
    here.write("in.txt", "a\n");
    here.write("job.yaml", "stages: [read: {path: '" + input + "'}, write: {path: '" + output + "'}]");
    const Finished run = here.shell(WEIRLINE_BINARY " run job.yaml " + closing);
    CAPTURE(closing, run.err);
    CHECK(run.exit_code == (works ? 0 : 1));
    if (works) CHECK(here.read("out.jsonl") == "{\"line\":\"a\"}\n");
    if (!works) CHECK_THAT(run.err, Contains("standard"));
}

TEST_CASE("the deadline holds when nobody reads standard error") {
    const Workspace here;
    here.write("job.yaml",
               "deadline: 300ms\nstages: [{read: {records: [a, b]}, rate: 1/h}, write: {path: out.jsonl}]");
    const Finished run =
        here.shell("mkfifo full && exec 3<>full && head -c 65536 /dev/zero >&3 && " WEIRLINE_BINARY
                   " run job.yaml --interval 10ms --report report.json 2>&3");
    CHECK(run.exit_code == 124);
    CHECK(field(here.report(), "status") == "deadline");
}

TEST_CASE("SIGHUP stops a run as SIGTERM does, unless it was ignored") {
    const bool is_ignored = GENERATE(false, true);
    const Workspace here;
    here.write("job.yaml", "stages: [read: {path: '-', format: jsonl}, write: {path: '-'}]");
    Process process({"env", is_ignored ? "--ignore-signal=HUP" : "--default-signal=HUP", WEIRLINE_BINARY,
                     "run", "job.yaml", "--report", "report.json"},
                    here.folder());
    process.send("broken\n{}\n");
    process.read_line();
    process.signal(SIGHUP);
    if (is_ignored) {
        process.send("{}\n");
        process.read_line();
        process.close_input();
    }
    CHECK(process.wait().exit_code == (is_ignored ? 2 : 129));
    CHECK(number(here.report(), "items.failed") == 1);
    CHECK(lines_of(here.failures()).size() == 1);
}

TEST_CASE("control characters in a name reach the terminal as text") {
    const std::string name = "a\x1b[2J\u009b.jsonl";
    const Workspace here;
    here.write("in/" + name, GENERATE("", "broken\n"));
    const Finished run =
        here.run("params: {file: x}\nstages: [read: {path: '${file}'}, write: {path: out.jsonl}]",
                 {"--set", GENERATE("file=in/", "file=absent/") + name});
    CHECK_THAT(run.err, Contains("a\\x1b[2J\\x9b.jsonl") && !Contains("\x1b") && !Contains("\u009b"));
}

TEST_CASE("a container's quota sets the cores and the default memory") {
    using namespace weirline;
    const Workspace root;
    SECTION("with version 2, where a group above binds too") {
        root.write("proc/self/cgroup", "0::/pods/one\n");
        root.write("sys/fs/cgroup/pods/cpu.max", "150000 100000\n");
        root.write("sys/fs/cgroup/pods/memory.max", "max\n");
        root.write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
        root.write("sys/fs/cgroup/pods/one/memory.max", "268435456\n");
    }
    SECTION("with version 1, where the container sees only its own group") {
        root.write("proc/self/cgroup", "5:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n");
        root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
        root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
        root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n");
    }
    const auto limits = detail::read_container_limits(root.folder());
    CHECK(limits.cores == 2);
    CHECK(detail::default_memory(limits).count == mebibytes(64).count);
    CHECK(detail::default_memory(detail::read_container_limits(root.folder() / "absent")).count ==
          mebibytes(256).count);
}
