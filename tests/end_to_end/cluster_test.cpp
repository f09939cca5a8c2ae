#include "support/nats_server.hpp"

#include <catch2/catch.hpp>

#include <csignal>
#include <numeric>
#include <set>

using namespace weirline::testing;

namespace {

// The three ready pipelines, on a sample of Python's manual. Its site serves only as many requests as it has
// been allowed, so that work is left at each mishap however fast the machine is.
class ManualsJob {
public:
    static constexpr std::size_t pages = 120;

    explicit ManualsJob(std::string nats) : nats_("nats=" + std::move(nats)) {
        std::set<std::string> urls;
        for (const auto& entry :
             std::filesystem::recursive_directory_iterator("/usr/share/doc/python3/html")) {
            if (entry.path().extension() == ".html" && entry.file_size() < 100'000)
                urls.insert(site_.url(entry.path()) + "\n");
        }
        REQUIRE(urls.size() >= pages);
        here_.write("urls.txt", std::accumulate(urls.begin(), std::next(urls.begin(), pages), std::string()));
        finish(*start("producer"));
    }
    ~ManualsJob() { allow_all(); }

    // Returns while the workers are still busy with those pages, as a rule.
    void run_up_to(std::size_t requests) {
        allowed_ = requests;
        REQUIRE(eventually([&] { return served_ + 10 >= requests; }));
    }
    void allow_all() { allowed_ = SIZE_MAX; }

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
        REQUIRE(alone.size() > 2 * pages);
        CHECK(together.size() == alone.size());
        CHECK(bool(together == alone));
    }

private:
    std::atomic<std::size_t> allowed_{0};
    std::atomic<std::size_t> asked_{0};
    std::atomic<std::size_t> served_{0};
    const HttpServer site_{[this](Exchange& exchange) {
        for (const std::size_t place = asked_++; place >= allowed_;) std::this_thread::sleep_for(10ms);
        exchange.respond(200, read_file(exchange.request.target), "Content-Type: text/html\r\n");
        ++served_;
    }};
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

    // Null during an election.
    NatsServer* leader_of(const std::string& stream) {
        auto* const found = std::ranges::find_if(
            servers, [&](const NatsServer& one) { return one.fact(stream, "cluster.leader") == one.name(); });
        return found == servers.end() ? nullptr : found;
    }

    std::array<NatsServer, 3> servers{NatsServer(std::nullopt), NatsServer(std::nullopt),
                                      NatsServer(std::nullopt)};
    const std::array<ReservedPort, 3> routes;
};

}  // namespace

TEST_CASE("three workers lose no page when one is killed and the server is restarted") {
    NatsServer server;
    ManualsJob job(server.url());
    const std::array workers{job.start("worker"), job.start("worker"), job.start("worker")};
    auto collector = job.start("collector", {"until=stopped"});
    job.run_up_to(30);
    workers[0]->signal(SIGKILL);
    job.run_up_to(60);
    REQUIRE(eventually([&] {
        return std::stoul("0" + server.fact("chunks", "consumer_detail.0.delivered.stream_seq")) > 0;
    }));
    collector.reset();
    collector = job.start("collector", {"until=stopped"});
    job.run_up_to(90);
    server.kill();
    job.allow_all();
    server.restart();
    ManualsJob::finish(*workers[1]);
    ManualsJob::finish(*workers[2]);
    collector.reset();
    job.check_each_chunk_is_written_once();
}

TEST_CASE("a cluster of three servers that loses its leader loses nothing") {
    ThreeServers cluster;
    auto& servers = cluster.servers;
    ManualsJob job(servers[0].url() + "," + servers[1].url() + "," + servers[2].url());
    const std::array workers{job.start("worker"), job.start("worker"), job.start("worker")};
    // An election after a loss takes the servers 4 to 9 s, so one loss has to hit both streams.
    NatsServer* lost = nullptr;
    REQUIRE(eventually([&] {
        lost = cluster.leader_of("pages");
        const NatsServer* const other = cluster.leader_of("chunks");
        if (lost == nullptr || other == nullptr) return false;
        if (lost != other)
            other->listen_to("nothing").publish("$JS.API.STREAM.LEADER.STEPDOWN.chunks", "", "nowhere");
        if (lost != other) std::this_thread::sleep_for(300ms);
        return lost == other;
    }));
    CHECK(lost->fact("pages", "config.num_replicas") == "3");
    job.run_up_to(60);
    lost->kill();
    job.allow_all();
    for (const auto& worker : workers) ManualsJob::finish(*worker);
    job.check_each_chunk_is_written_once();
}

TEST_CASE("a stream with three copies loses nothing while it is full") {
    const ThreeServers cluster;
    const std::string queue = "url: '" + cluster.servers[0].url() + "', stream: q";
    const Workspace here;
    here.write("in.txt", numbered_lines(100));
    const auto producer =
        here.start("stages: [read: {path: in.txt}, nats_write: {" + queue + ", max_items: 5}]");
    REQUIRE(eventually([&] { return cluster.servers[0].fact("q", "state.messages") == "5"; }));
    CHECK(settled_value([&] { return cluster.servers[0].fact("q", "state.last_seq"); }) == "5");
    const Workspace other;
    const auto reader =
        other.start("stages: [nats_read: {" + queue + ", until: stopped}, write: {path: '-'}]");
    for (std::set<std::string> lines; lines.size() < 100;) lines.insert(reader->read_line());
    ManualsJob::finish(*producer);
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
