#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// Of 200 pages, two fail, and the server never answers those from the 40th on.
class StuckJob {
public:
    StuckJob() {
        for (int page = 0; page < 200; ++page) urls_ += server_.url(fmt::format("/{:03}\n", page));
        here.write("urls.txt", urls_);
        here.write("job.yaml", pipeline);
    }

    const std::string pipeline =
        "limits: {polite: {concurrency: 8, per: host, breaker: true}}\n"
        "stages: [read: {path: urls.txt, field: url}, {fetch: {}, concurrency: 4, buffer: 8, limit: polite},"
        " {name: 'a \"sink\" whose name is far too long for any row', write: {path: out.jsonl}}]";
    const Workspace here;

private:
    HttpServer server_{[](Exchange& exchange) {
        const int page = std::stoi(exchange.request.target.substr(1));
        page >= 40 ? exchange.hang() : exchange.respond(page < 2 ? 404 : 200);
    }};
    std::string urls_;
};

// A real terminal, with a server of its own.
class Terminal {
public:
    Terminal(const Workspace& here, int columns, const std::string& command) : here_(here) {
        here.write("command.sh", "trap : INT\n" + command + "\necho exit $?\nread -r _\n");
        tmux(fmt::format("-f /dev/null new-session -d -x {} -y 30 sh command.sh", columns));
    }
    ~Terminal() { tmux("kill-server"); }

    std::string tmux(const std::string& command) const {
        return here_.shell("tmux -u -S tmux.socket " + command).out;
    }

    std::string await(const std::string& pattern, const std::string& flags = "") const {
        std::string screen;
        eventually([&] {
            screen = tmux("capture-pane -p " + flags);
            return Catch::Matches("[^]*" + pattern + "[^]*").match(screen);
        });
        CHECK_THAT(screen, Catch::Matches("[^]*" + pattern + "[^]*"));
        return screen;
    }

private:
    const Workspace& here_;
};

std::string metrics_address(Process& run) {
    const std::string errors = run.await_error_text("/metrics\n");
    const std::size_t start = errors.find("http://") + 7;
    return errors.substr(start, errors.find("/metrics") - start);
}

}  // namespace

TEST_CASE("the live view shows each stage, follows a resize, and gives way to the summary") {
    const StuckJob job;
    const Terminal terminal(job.here, 80, "LANG=C.UTF-8 " WEIRLINE_BINARY " run job.yaml");
    const std::string narrow =
        terminal.await(R"(40 of 200, 2 failed.*\nmemory .* of 256MiB\nbottleneck fetch: concurrency[^]*)"
                       R"( read +blocked.*\n>fetch +working +4/4 (█)+ 8/8 .* 2\n a "sink.* starved )");
    CHECK(lines_of(narrow).at(4).ends_with("fail"));
    CHECK_THAT(terminal.tmux("capture-pane -p -e"), Contains("\x1b[32m"));

    terminal.tmux("resize-window -x 160");
    terminal.await(R"(dropped\n[^]*too long for any row starved)");
    terminal.tmux("resize-window -x 80");
    const std::string again = terminal.await(R"(fail\n read.*\n>fetch.*\n a "sink.*\n\n)");
    CHECK(again.find("bottleneck") == again.rfind("bottleneck"));

    terminal.tmux("send-keys C-c");
    terminal.await(R"(Stopping\.[^]*>fetch)");
    terminal.tmux("send-keys C-c");
    CHECK_THAT(terminal.await(R"(Next: weirline run job.yaml\nexit 130)"), !Contains("starved"));
}

TEST_CASE("the live view respects NO_COLOR and an ASCII locale") {
    const StuckJob job;
    const Terminal terminal(job.here, 80, "NO_COLOR=1 LANG=C " WEIRLINE_BINARY " run job.yaml");
    CHECK_THAT(terminal.await("4/4 #+ 8/8", "-e"), !Contains("\x1b"));
}

TEST_CASE("off a terminal, progress is a plain line or a line of JSON") {
    const StuckJob job;
    const bool as_json = GENERATE(false, true);
    const auto run =
        job.here.start("grace: 1ms\n" + job.pipeline,
                       as_json ? Strings{"--interval=20ms", "--progress=json"} : Strings{"--interval=20ms"});
    run->await_error_text(as_json ? R"("ok":38,"failed":2)" : "job: 40 of 200, 2 failed");
    if (as_json) run->await_error_text(R"("activity":"blocked")");
    run->signal(SIGTERM);
    const std::string errors = run->wait().err;
    CHECK_THAT(errors, !Contains("\x1b"));
    if (!as_json) return;
    const Strings statuses = column(errors, "status");
    CHECK(statuses.front() == "running");
    CHECK(statuses.back() == "interrupted");
    CHECK_THAT(errors, Contains(R"("expected_items":200)"));
}

TEST_CASE("the metrics pass promtool, name nothing of the input, and are scraped by Prometheus") {
    const StuckJob job;
    const auto run = job.here.start(job.pipeline, {"--metrics", "127.0.0.1:0"});
    const std::string address = metrics_address(*run);
    const auto get = [&](const std::string& url) { return job.here.shell("curl -sf '" + url + "'").out; };
    CHECK(get(address + "/health") == "ok\n");
    REQUIRE(eventually(
        [&] { return get(address + "/metrics").find(R"(outcome="failed"} 2)") != std::string::npos; }));
    CHECK_THAT(get(address + "/metrics"), !Contains("127.0.0.1"));
    const Finished checked = job.here.shell(
        "curl -sf " + address + "/metrics | " WEIRLINE_SOURCE "/scripts/tool promtool check metrics");
    CHECK(checked.out + checked.err == "");
    CHECK(checked.exit_code == 0);

    const Workspace other;
    const Finished second =
        other.run("stages: [read: {records: [1]}, write: {path: out.jsonl}]", {"--metrics", address});
    CHECK(second.exit_code == 1);
    CHECK_THAT(second.err, Contains("already in use"));

    other.write("prometheus.yml",
                "scrape_configs: [{job_name: job, scrape_interval: 1s, static_configs: [targets: ['" +
                    address + "']]}]");
    const ReservedPort port;
    const std::string own = fmt::format("127.0.0.1:{}", port.number());
    const Process prometheus({WEIRLINE_SOURCE "/scripts/tool", "prometheus", "--config.file=prometheus.yml",
                              "--storage.tsdb.path=data", "--log.level=error", "--web.listen-address=" + own},
                             other.folder());
    CHECK(eventually([&] {
        return get(own + "/api/v1/query?query=weirline_stage_out_total").find(R"("38"])") !=
               std::string::npos;
    }));
}

TEST_CASE("the report has limits, retries and causes, and why explains it") {
    const HttpServer server([](Exchange& exchange) {
        const int id = std::stoi(exchange.request.target.substr(1));
        exchange.respond(id < 3 ? 404 : id == 3 ? 503 : 200);
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(20));
    const Finished run = here.run(
        "limits: {api: {rate: 20/s, breaker: {pause: 10ms}}}\nstages: [read: {path: ids.txt}, {fetch: {url: "
        "'" +
        server.url("/{{line}}") +
        "'}, limit: api, retry: {attempts: 2, backoff: 1ms}}, write: {path: out.jsonl}]");
    CHECK_THAT(run.err, Contains("fetch: 3 failed with http 404") && Contains("Bottleneck: ") &&
                            Catch::EndsWith("Next: weirline retry job.yaml\n"));
    const std::string report = here.report();
    CHECK(field(report, "bottleneck.limit") + " " + field(report, "bottleneck.shared") == "rate api");
    CHECK(std::stod(field(report, "bottleneck.suggested")) > 20);
    CHECK(number(report, "limits.0.rate") == 20);
    CHECK(number(report, "limits.0.breaker.openings") == 0);
    CHECK(number(report, "stages.1.failures.0.count") == 3);
    CHECK(number(report, "stages.1.failures.1.code") == 503);
    CHECK(number(report, "stages.1.retry_queue.peak") == 1);
    CHECK(field(report, "stages.1.retry_budget.share") == "0.2");
    CHECK(std::stod(field(report, "stages.1.latency_ms.p99")) > 0);
    CHECK_THAT(here.weirline({"why", "report.json"}).out,
               Contains("fetch: rate of api") && Contains("throttled"));

    const Finished wrong =
        here.weirline({"why", GENERATE(as<std::string>(), "job.yaml", "job.failed.jsonl", "absent.json")});
    CHECK(wrong.exit_code == 1);
    CHECK_THAT(wrong.err, Contains("is not a report") || Contains("No such file"));
}
