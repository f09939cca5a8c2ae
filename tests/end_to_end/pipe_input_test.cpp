// A pipe cannot be read again, so whatever a run takes from one is finished or kept.

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// Passes standard input through a service that answers nothing until it is opened.
class PipedJob {
public:
    explicit PipedJob(std::string settings, std::string read_options = "")
        : settings_(std::move(settings)), read_options_(std::move(read_options)) {}
    PipedJob(const PipedJob&) = delete;
    ~PipedJob() { is_open = true; }

    // Returns once the service has been called. An input of up to 4 KiB is then out of the pipe.
    std::unique_ptr<Process> feed(std::string_view input) {
        const std::size_t before = server_.request_count();
        auto process = here.start(settings_ + "\nstages: [read: {path: '-'" + read_options_ +
                                  "}, {fetch: {url: '" + server_.url("/") +
                                  "'}, concurrency: 2, buffer: 2, timeout: 1h}, write: {path: out.jsonl}]");
        process->send(input);
        REQUIRE(eventually([&] { return server_.request_count() > before; }));
        return process;
    }

    Finished feed_and_stop(std::string_view input) {
        const auto process = feed(input);
        process->signal(SIGTERM);
        return process->wait();
    }

    const Workspace here;
    std::atomic<bool> is_open = false;
    std::atomic<int> early_answers = 0;

private:
    const std::string settings_;
    const std::string read_options_;
    const HttpServer server_{[this](Exchange& exchange) {
        if (early_answers-- <= 0) eventually([this] { return is_open.load(); });
        exchange.respond(200);
    }};
};

}  // namespace

TEST_CASE("the lines that were taken from a pipe are finished after a signal") {
    const bool has_state = GENERATE(false, true);
    PipedJob job(has_state ? "grace: 1h\nstate: state" : "grace: 1h");
    const auto process = job.feed(numbered_lines(1000));
    process->signal(SIGTERM);
    process->await_error_text("Stopping");
    job.is_open = true;

    CHECK(process->wait().exit_code == 143);
    CHECK(number(job.here.report(), "items.ok") == 1000);
    CHECK(sorted(column(job.here.read(has_state ? "out.jsonl" : "out.jsonl.unfinished"), "line")) ==
          sorted(lines_of(numbered_lines(1000))));
    CHECK_FALSE(job.here.has("read.pending.txt"));
}

TEST_CASE("the lines of a pipe that outlast the grace are kept") {
    const bool has_state = GENERATE(false, true);
    PipedJob job(has_state ? "grace: 10ms\nstate: state" : "grace: 10ms");
    job.early_answers = 100;
    const auto process = job.feed(numbered_lines(1000));
    REQUIRE(eventually([&] { return job.early_answers < -1; }));
    process->signal(SIGTERM);
    CHECK_THAT(process->wait().err, Contains("read.pending.txt"));

    const std::string kept = job.here.read("read.pending.txt");
    CHECK(number(job.here.report(), "items.read") == 1000);
    CHECK(number(job.here.report(), "items.pending") == lines_of(kept).size());
    Strings lines = lines_of(kept);
    if (has_state) {
        job.is_open = true;
        const auto next = job.feed(kept);
        next->close_input();
        CHECK(next->wait().exit_code == 0);
        lines.clear();
    }
    std::ranges::copy(column(job.here.read(has_state ? "out.jsonl" : "out.jsonl.unfinished"), "line"),
                      std::back_inserter(lines));
    CHECK(sorted(lines) == sorted(lines_of(numbered_lines(1000))));
}

TEST_CASE("a run that fails keeps the lines of its pipe") {
    const Workspace here;
    const auto process = here.start(
        "failures: {policy: fail-fast}\nstages: [read: {path: '-'}, "
        "{transform: {set: {n: line.x.y}}, concurrency: 1}, write: {path: out.jsonl}]");
    process->send(numbered_lines(1000));
    CHECK(process->wait().exit_code == 1);
    Strings lines = column(here.failures(), "record.line");
    std::ranges::copy(lines_of(here.read("read.pending.txt")), std::back_inserter(lines));
    CHECK(sorted(lines) == sorted(lines_of(numbered_lines(1000))));
}

TEST_CASE("what is kept of a pipe has the input's format, down to a record whose end had not arrived") {
    const auto [options, name, input] = GENERATE(table<std::string, std::string, std::string>({
        {"", "read.pending.txt", "one\ntwo\nthr"},
        {", format: jsonl", "read.pending.jsonl", "{\"n\": 1}\n{\"n\":"},
        {", format: json", "read.pending.json", "[{\"n\": 1},\n{\"n\": 2},\n{\"n\":"},
        {", format: csv, header: none", "read.pending.csv", "1,a\n2,b\n3,"},
        {", format: csv", "read.pending.csv", "a,b\n1,\"x\ny\"\n2,z\n3,\"open\nquote\nand"},
        {", format: csv, header: 2", "read.pending.csv", "\na;b\r\n1;2\r\n3;"},
    }));
    PipedJob job("grace: 10ms", options);
    CHECK_THAT(job.feed_and_stop(input).err, Contains("whose end had not arrived"));
    CHECK(job.here.read(name) == input);
    CHECK_FALSE(job.here.has("job.failed.jsonl"));
}

TEST_CASE("a pipe that is read as one file keeps the bytes that had come") {
    const Workspace here;
    const auto process = here.start("stages: [read: {path: '-', format: files}, write: {path: out.jsonl}]");
    // No pipe holds this much, so some of it has been read.
    const std::string input = repeated(repeated("x", 1023) + "\n", 2048);
    process->send(input);
    process->signal(SIGTERM);
    CHECK_THAT(process->wait().err, Contains("the beginning of the input"));
    CHECK(input.starts_with(here.read("read.pending.bin")));
}

TEST_CASE("a stopped run leaves its pipe at the start of a line") {
    PipedJob job("grace: 1h");
    const auto process = job.feed(numbered_lines(1000) + "sp");
    process->send("lit\nleft in the pipe\n");
    process->signal(SIGTERM);
    process->await_error_text("Stopping");
    job.is_open = true;
    process->wait();
    CHECK_THAT(column(job.here.read("out.jsonl.unfinished"), "line"),
               Catch::VectorContains(std::string("split")));
    CHECK_FALSE(job.here.has("read.pending.txt"));
}

TEST_CASE("what is kept of a pipe is private, and never replaces what an earlier run kept") {
    namespace fs = std::filesystem;
    PipedJob job("grace: 10ms");
    job.feed_and_stop("first\n");
    job.feed_and_stop("second\n");
    CHECK(job.here.read("read.pending.txt") == "first\n");
    CHECK(job.here.read("read.pending-2.txt") == "second\n");
    CHECK(fs::status(job.here.folder() / "read.pending.txt").permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("nothing of a pipe is kept after a trial, or for a reader that has gone") {
    const Workspace here;
    here.write("job.yaml", "stages: [read: {path: '-'}, write: {path: '-'}]");
    here.shell("yes | $WEIRLINE run job.yaml --limit 1; yes | $WEIRLINE run job.yaml | head -1");
    CHECK_FALSE(here.has("read.pending.txt"));
}
