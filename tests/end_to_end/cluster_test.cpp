#include "support/nats_server.hpp"
#include "support/nginx.hpp"

#include <catch2/catch.hpp>

#include <csignal>
#include <set>

using namespace weirline::testing;

namespace {

// The three ready pipelines, on the pages of Python's and PostgreSQL's manuals.
class ManualsJob {
public:
    explicit ManualsJob(std::string nats) : nats_("nats=" + std::move(nats)) {
        std::string urls;
        for (const char* manual : {"/usr/share/doc/python3/html", "/usr/share/doc/postgresql-doc-15/html"}) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator(manual)) {
                if (entry.path().extension() == ".html") urls += site_.url(entry.path()) + "\n";
            }
        }
        here_.write("urls.txt", urls);
        const Finished produced = start("producer")->wait();
        INFO(produced.err);
        REQUIRE(produced.exit_code == 0);
    }

    std::unique_ptr<Process> start(const std::string& role, Strings settings = {}) const {
        settings.push_back(nats_);
        if (role != "producer") settings.emplace_back("ack_wait=2s");
        if (role == "worker") settings.emplace_back("rate=1000/s");
        return start_one_of_many(here_, WEIRLINE_SOURCE "/pipelines/cluster/" + role + ".yaml", settings);
    }

    static void finish(Process& process) {
        const Finished run = process.wait();
        INFO(run.err);
        CHECK(run.exit_code == 0);
    }

    void check_each_chunk_is_written_once() const {
        finish(*start("collector"));
        const Strings alone = sorted(lines_of(
            here_
                .run_stages({"read: {path: urls.txt, field: url}", "fetch", "decode", "chunk: {overlap: 100}",
                             "transform: {keep: [url, doc.title, chunk.index, text]}"})
                .out));
        const Strings together = sorted(lines_of(here_.read("chunks.jsonl")));
        REQUIRE(alone.size() > 20'000);
        CHECK(together.size() == alone.size());
        CHECK(bool(together == alone));
    }

private:
    const Nginx site_{{.server = "location /usr/share/doc/ { root /; }"}};
    const Workspace here_;
    const std::string nats_;
};

struct ThreeServers {
    ThreeServers() {
        for (std::size_t index = 0; index < servers.size(); ++index) {
            servers.at(index).start(
                fmt::format("cluster: {{name: c, listen: 127.0.0.1:{}, routes: [nats://127.0.0.1:{}, "
                            "nats://127.0.0.1:{}]}}",
                            routes.at(index).number(), routes.at((index + 1) % 3).number(),
                            routes.at((index + 2) % 3).number()));
        }
        REQUIRE(eventually([&] {
            return std::ranges::any_of(servers, [](const NatsServer& one) {
                return one.home.read("log").find("metadata leader") != std::string::npos;
            });
        }));
    }

    std::array<NatsServer, 3> servers{NatsServer(std::nullopt), NatsServer(std::nullopt),
                                      NatsServer(std::nullopt)};
    const std::array<ReservedPort, 3> routes;
};

void await_chunks(const NatsServer& server, std::size_t count) {
    REQUIRE(eventually([&] { return std::stoul("0" + server.fact("chunks", "state.last_seq")) > count; }));
}

// A site that notes when each call came.
class TimedSite {
public:
    explicit TimedSite(std::size_t refused = 0) : refused_(refused) {}

    std::string worker(const NatsServer& nats, const std::string& rate) const {
        return fmt::format(
            "limits: {{api: {{rate: {0}, shared: '{1}'}}}}\nstages: [read: {{path: '${{in}}'}}, {{fetch: "
            "{{url: '{2}'}}, limit: api}}, write: {{path: /dev/null}}]",
            rate, nats.url(), server_.url("/{{line}}"));
    }
    std::vector<double> seconds() {
        const std::lock_guard lock(mutex_);
        return seconds_;
    }

private:
    const std::size_t refused_;
    std::mutex mutex_;
    std::vector<double> seconds_;
    HttpServer server_{[this](Exchange& exchange) {
        std::unique_lock lock(mutex_);
        seconds_.push_back(
            std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count());
        const bool refuses = seconds_.size() == refused_;
        lock.unlock();
        exchange.respond(refuses ? 429 : 200, "", refuses ? "Retry-After: 2\r\n" : "");
    }};
};

std::vector<std::unique_ptr<Process>> three_workers(const Workspace& here, const std::string& pipeline,
                                                    std::size_t calls_each) {
    here.write("job.yaml", pipeline);
    here.write("in.txt", numbered_lines(calls_each));
    std::vector<std::unique_ptr<Process>> workers(3);
    for (auto& worker : workers) worker = start_one_of_many(here, "job.yaml", {"in=in.txt"});
    return workers;
}

}  // namespace

TEST_CASE("three workers lose no page when one is killed and the server is restarted") {
    NatsServer server;
    const ManualsJob job(server.url());
    const std::array workers{job.start("worker"), job.start("worker"), job.start("worker")};
    auto collector = job.start("collector", {"until=stopped"});
    await_chunks(server, 3000);
    workers[0]->signal(SIGKILL);
    await_chunks(server, 6000);
    collector->signal(SIGKILL);
    collector->wait();
    collector = job.start("collector", {"until=stopped"});
    await_chunks(server, 9000);
    CHECK(server.fact("pages", "state.messages") != "0");
    server.kill();
    server.restart();
    ManualsJob::finish(*workers[1]);
    ManualsJob::finish(*workers[2]);
    collector.reset();
    job.check_each_chunk_is_written_once();
}

TEST_CASE("a cluster of three servers that loses its leader loses nothing") {
    ThreeServers cluster;
    auto& servers = cluster.servers;
    const ManualsJob job(servers[0].url() + "," + servers[1].url() + "," + servers[2].url());
    const std::array workers{job.start("worker"), job.start("worker"), job.start("worker")};
    await_chunks(servers[0], 5000);
    CHECK(servers[0].fact("pages", "config.num_replicas") == "3");
    CHECK(servers[0].fact("pages", "state.messages") != "0");
    const std::string leader = servers[0].fact(GENERATE("pages", "chunks"), "cluster.leader");
    auto* const lost = std::ranges::find(servers, leader, &NatsServer::name);
    REQUIRE(lost != servers.end());
    lost->kill();
    for (const auto& worker : workers) ManualsJob::finish(*worker);
    job.check_each_chunk_is_written_once();
}

TEST_CASE("a stream with three copies loses nothing while it is full") {
    const ThreeServers cluster;
    const std::string queue = "url: '" + cluster.servers[0].url() + "', stream: q";
    const Workspace here;
    here.write("in.txt", numbered_lines(400));
    const auto producer =
        here.start("stages: [read: {path: in.txt}, nats_write: {" + queue + ", max_items: 5}]");
    REQUIRE(eventually([&] { return cluster.servers[0].fact("q", "state.messages") == "5"; }));
    CHECK(settled_value([&] { return cluster.servers[0].fact("q", "state.last_seq"); }) == "5");
    const Workspace other;
    const auto reader =
        other.start("stages: [nats_read: {" + queue + ", until: stopped}, write: {path: '-'}]");
    for (std::set<std::string> lines; lines.size() < 400;) lines.insert(reader->read_line());
    ManualsJob::finish(*producer);
}

// A busy machine delays calls, so a delay can bunch a few, and can only lengthen the usual gap.
TEST_CASE("three workers keep to one shared rate, and use it") {
    const NatsServer server;
    TimedSite site;
    const Workspace here;
    for (const auto& worker : three_workers(here, site.worker(server, "50/s"), 100))
        ManualsJob::finish(*worker);
    const std::vector<double> seconds = site.seconds();
    REQUIRE(seconds.size() == 300);
    std::vector<double> spans;
    for (std::size_t last = 100; last < seconds.size(); ++last)
        CHECK(seconds[last] - seconds[last - 100] > 0.95 * 2);
    for (std::size_t last = 5; last < seconds.size(); ++last)
        spans.push_back(seconds[last] - seconds[last - 5]);
    std::ranges::sort(spans);
    CHECK(5 / spans[spans.size() / 2] > 0.95 * 50);
}

TEST_CASE("a Retry-After pauses every worker") {
    const NatsServer server;
    constexpr std::size_t refused = 20;
    TimedSite site(refused);
    const Workspace here;
    for (const auto& worker : three_workers(here, site.worker(server, "20/s"), 15))
        ManualsJob::finish(*worker);
    const std::vector<double> seconds = site.seconds();
    const double told = seconds.at(refused - 1);
    CHECK(std::ranges::count_if(seconds, [&](double time) { return time > told && time < told + 1.9; }) <= 3);
    CHECK(seconds.size() == 46);
}

TEST_CASE("with the server out of reach, workers under a shared rate wait") {
    NatsServer server;
    TimedSite site;
    const Workspace here;
    const auto workers = three_workers(here, site.worker(server, "50/s"), 40);
    REQUIRE(eventually([&] { return site.seconds().size() > 30; }));
    server.kill();
    const std::size_t before = site.seconds().size();
    std::this_thread::sleep_for(1s);
    CHECK(site.seconds().size() <= before + 2 * workers.size());
    server.restart();
    for (const auto& worker : workers) ManualsJob::finish(*worker);
    CHECK(site.seconds().size() == 120);
}

TEST_CASE("one command runs the cluster's pipelines on this machine") {
    const HttpServer site([](Exchange& exchange) {
        exchange.respond(200, "<p>Page " + exchange.request.target, "Content-Type: text/html\r\n");
    });
    Workspace here;
    here.environment = {"WEIRLINE=" WEIRLINE_BINARY};
    here.write("urls.txt", site.url("/a\n") + site.url("/b\n"));
    const Finished run = here.shell(WEIRLINE_SOURCE "/scripts/cluster urls.txt");
    INFO(run.err);
    CHECK(run.exit_code == 0);
    CHECK(sorted(column(here.read("chunks.jsonl"), "text")) == Strings{"Page /a", "Page /b"});
}
