#include "support/effort.hpp"
#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;

TEST_CASE("a server sees exactly as many requests in flight as the cap") {
    const std::size_t cap = GENERATE(3, 200);
    const HttpServer* self = nullptr;
    const HttpServer server([&](Exchange& exchange) {
        eventually([&] { return self->in_flight().peak() >= cap; });
        std::this_thread::sleep_for(5ms);
        exchange.respond(200);
    });
    self = &server;
    const Workspace here;
    here.write("ids.txt", numbered_lines(10 * cap));
    const Finished run =
        here.run("stages: [read: {path: ids.txt}, {fetch: {url: '" + server.url("/{{line}}") +
                 "'}, concurrency: " + std::to_string(cap) + "}, write: {path: '-'}]");
    CHECK(lines_of(run.out).size() == 10 * cap);
    CHECK(server.in_flight().peak() == cap);
    CHECK(number(here.report(), "stages.1.concurrency.peak") == cap);
}

TEST_CASE("behind a blocked sink, a server sees no more requests than the bounds add up to") {
    // One record is more than a pipe holds, so the pipe hides none.
    const std::string page = repeated("x", 100'000);
    const HttpServer server([&](Exchange& exchange) { exchange.respond(200, page); });
    const Workspace here;
    here.write("ids.txt", numbered_lines(300));
    const auto process = here.start("stages:\n- read: {path: ids.txt}\n- {fetch: {url: '" + server.url() +
                                    "'}, concurrency: 4}\n- {decode: {}, concurrency: 1, buffer: 5}\n- "
                                    "{write: {path: '-'}, buffer: 3}\n");
    constexpr std::size_t bounds = 4 + (5 + 1) + (3 + 1);
    CHECK(eventually([&] { return server.request_count() >= bounds; }));
    CHECK(settled_value([&] { return server.request_count(); }) == bounds);
    CHECK(lines_of(process->wait().out).size() == 300);
}

TEST_CASE("a stalled reader stops the source, and nothing is lost") {
    const Workspace here;
    const std::string input = numbered_lines(usual_or_sanitized(1'000'000, 90'000));
    const auto process =
        here.start("ordered: true\nstages: [read: {path: '-'}, transform, write: {path: '-', format: csv}]");
    std::size_t taken = 0;
    // Two pipes, one read block and the buffers hold far less than this.
    CHECK(settled_value([&] { return taken += process->offer(std::string_view(input).substr(taken)); }) <
          500'000);
    process->send(std::string_view(input).substr(taken));
    process->close_input();
    CHECK((process->wait().out == "line\n" + input));
}

TEST_CASE("memory does not grow with the lines to go, or with the outputs of one input") {
    if (WEIRLINE_SLOWDOWN > 1) {
        WARN("skipped: a sanitizer keeps what was freed");
        return;
    }
    const std::string stages =
        GENERATE("read: {path: in.csv}", "read: {path: in.csv, format: files}, decode");
    const Workspace here;
    here.write("job.yaml", "stages: [" + stages + ", transform, write: {path: '-'}]");
    const auto peak_kb = [&](std::size_t rows) {
        here.write("in.csv", "n\n" + numbered_lines(rows));
        const Finished run =
            here.shell("/usr/bin/time -o peak -f %M $WEIRLINE run job.yaml | { sleep 0.5; wc -l; }");
        CHECK(std::stoul(run.out) == rows);
        return std::stoul(here.read("peak"));
    };
    // A million records that were held would take more than 100 MB.
    CHECK(peak_kb(1'000'000) < peak_kb(10'000) + 20'000);
}

TEST_CASE("the grace ends a run whose reader never comes back") {
    const Workspace here;
    here.write("in.txt", numbered_lines(200'000));
    const auto process = here.start("grace: 50ms\nstages: [read: {path: in.txt}, write: {path: '-'}]");
    process->read_line();
    process->signal(SIGTERM);
    CHECK(eventually([&] { return here.has("report.json"); }));
    CHECK(process->wait().exit_code == 143);
}
