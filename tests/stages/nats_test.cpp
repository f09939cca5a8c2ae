#include "support/embeddings_server.hpp"
#include "support/nats_server.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string at_queue(const NatsServer& server, const std::string& options = "") {
    return "{url: '" + server.url() + "', stream: q, " + options + "}";
}

void fill_queue(const NatsServer& server, std::size_t count) {
    const Workspace here;
    here.write("in.txt", numbered_lines(count));
    const Finished run = here.run("stages: [read: {path: in.txt}, nats_write: " + at_queue(server) + "]");
    INFO(run.err);
    REQUIRE(run.exit_code == 0);
}

}  // namespace

TEST_CASE("records and bodies come through a queue unchanged, and one that is too large fails alone") {
    const NatsServer server("max_payload: 64KB");
    const Workspace here;
    const std::string bytes("a\r\n\0\xFF", 5);
    here.write("in/one \"é\".bin", bytes);
    here.write("in/large.bin", std::string(70'000, 'x'));
    CHECK(here.run("stages: [read: {path: in}, transform: {set: {n: 9007199254740993}}, nats_write: " +
                   at_queue(server) + "]")
              .exit_code == 2);
    CHECK_THAT(here.failures(), Contains("max_payload is 64KiB") && Contains("large.bin"));

    const Finished run =
        here.run("state: s\nstages: [nats_read: " + at_queue(server) + ", write: {path: 'out/{{n}}'}]");
    INFO(run.err);
    CHECK(here.read("out/9007199254740993") == bytes);
    CHECK(server.fact("q", "state.messages") == "0");
}

TEST_CASE("with the workers stopped, the producer stops at the stream's bound, and then loses nothing") {
    const NatsServer server;
    const Workspace here;
    here.write("in.txt", numbered_lines(1000));
    const auto producer =
        here.start("stages: [read: {path: in.txt}, nats_write: " + at_queue(server, "max_items: 50") + "]");
    REQUIRE(eventually([&] { return server.fact("q", "state.messages") == "50"; }));
    CHECK(settled_value([&] { return server.fact("q", "state.last_seq"); }) == "50");

    const Workspace other;
    const auto reader =
        other.start("stages: [nats_read: " + at_queue(server, "until: stopped") + ", write: {path: '-'}]");
    Strings lines;
    while (lines.size() < 1000) lines.push_back(field(reader->read_line(), "line"));
    CHECK(sorted(lines) == sorted(lines_of(numbered_lines(1000))));
    CHECK(producer->wait().exit_code == 0);
}

TEST_CASE("publishing again adds nothing, and a collector with a state writes each record once") {
    const NatsServer server;
    const Workspace here;
    const bool is_remembered = GENERATE(true, false);
    here.write("in.txt", "same\nsame\nother\n");
    const auto produce = [&] {
        return here
            .run("stages: [read: {path: in.txt}, nats_write: " +
                 at_queue(server, is_remembered ? "" : "duplicate_window: 100ms") + "]")
            .err;
    };
    const auto collect = [&] {
        return here.run("state: s\nstages: [nats_read: " + at_queue(server) + ", write: {path: out.jsonl}]")
            .exit_code;
    };
    produce();
    if (is_remembered) CHECK_THAT(produce(), Contains("3 records left out"));
    for (int round = 0; round < 2; ++round) {
        if (!is_remembered)
            REQUIRE(eventually([&] { return produce().find("3 records left out") == std::string::npos; }));
        CHECK(collect() == 0);
        CHECK(sorted(column(here.read("out.jsonl"), "line")) == Strings{"other", "same", "same"});
        CHECK(server.fact("q", "state.messages") == "0");
    }
}

TEST_CASE("a reader takes only what it has room for, keeps its leases, and gives back what it has not done") {
    const NatsServer server;
    fill_queue(server, 500);
    const HttpServer stuck([](Exchange& exchange) { exchange.hang(); });
    const Workspace here;
    const bool bounds_group = GENERATE(false, true);
    const auto reader = here.start(
        "grace: 1ms\nstages: [nats_read: " +
        at_queue(server, bounds_group ? "ack_wait: 2s, max_pending: 3" : "ack_wait: 2s") +
        ", {fetch: {url: '" + stuck.url("/{{line}}") + "'}, concurrency: 4, buffer: 4}, write: {path: '-'}]");
    REQUIRE(eventually([&] { return stuck.request_count() == (bounds_group ? 3 : 4); }));
    const Workspace other;
    const auto second =
        bounds_group ? other.start("stages: [nats_read: " + at_queue(server, "ack_wait: 2s, max_pending: 3") +
                                   ", write: {path: '-'}]")
                     : nullptr;
    std::this_thread::sleep_for(3s);
    CHECK(std::stoul(server.fact("q", "consumer_detail.0.delivered.consumer_seq")) <=
          (bounds_group ? 3 : 2 * 9));
    CHECK(server.fact("q", "state.messages") == "500");

    reader->signal(SIGTERM);
    CHECK(reader->wait().exit_code == 143);
    const Finished rest = second ? second->wait() : other.run_stages({"nats_read: " + at_queue(server)});
    INFO(rest.err);
    CHECK(lines_of(rest.out).size() == 500);
}

TEST_CASE("a full window flushes batches and takes a checkpoint at once") {
    const NatsServer server;
    fill_queue(server, 400);
    const EmbeddingsServer embeddings({.dimensions = 2});
    const Workspace here;
    // At the usual two checkpoints a second, the windows would not fit in the deadline.
    const Finished run =
        here.run("deadline: 80s\nstate: s\nstages: [nats_read: " + at_queue(server, "max_pending: 2") +
                 ", transform: {set: {text: line}}, embed: {url: '" + embeddings.url() +
                 "', model: small, batch: {items: 100, wait: 1h}}, write: {path: out.jsonl}]");
    INFO(run.err);
    CHECK(run.exit_code == 0);
    CHECK(lines_of(here.read("out.jsonl")).size() == 400);
}

TEST_CASE("a failure is on disk before its message is acknowledged, and stays through later runs") {
    const NatsServer server;
    fill_queue(server, 10);
    server.publish("weirline.q", "not JSON");
    server.publish("weirline.q", R"({"line": "from elsewhere"})");
    const std::string state = GENERATE("", "state: s\n");
    const Workspace here;
    const auto pipeline = [&](const std::string& until) {
        return state + "stages: [nats_read: " + at_queue(server, "until: " + until) +
               R"(, transform: {where: 'line ~= "3" or absent'}, write: {path: '-'}])";
    };
    const auto reader = here.start(pipeline("stopped"));
    REQUIRE(eventually([&] { return server.fact("q", "state.messages") == "0"; }));
    reader->signal(SIGKILL);
    CHECK_THAT(reader->wait().out, Contains("from elsewhere"));
    if (!state.empty()) CHECK_THAT(here.run(pipeline("empty"), {"--fresh"}).err, Contains("nowhere else"));
    here.run(pipeline("empty"));
    CHECK(sorted(column(here.failures(), "error.kind")) == Strings{"json", "missing_field"});
}

TEST_CASE("a message that keeps killing workers ends among the failures, and no other does") {
    const NatsServer server;
    fill_queue(server, 30);
    const Workspace here;
    here.write(
        "work.sh",
        R"(while read -r line; do case $line in *'"7"'*) [ -e cured ] || kill -9 $PPID;; esac; echo "$line"; done)");
    const std::string pipeline = "state: s\nstages: [nats_read: " + at_queue(server, "ack_wait: 300ms") +
                                 ", exec: {command: [sh, work.sh]}, write: {path: out.jsonl}]";
    int runs = 1;
    while (here.run(pipeline).exit_code != 2 && runs < 12) ++runs;
    CHECK(runs < 12);
    CHECK(column(here.failures(), "record.line") == Strings{"7"});
    CHECK(lines_of(here.read("out.jsonl")).size() == 29);

    here.write("cured", "");
    CHECK(here.weirline({"retry", "job.yaml"}).exit_code == 0);
    CHECK(sorted(column(here.read("out.jsonl"), "line")) == sorted(lines_of(numbered_lines(30))));
}

TEST_CASE("two writers into one stream keep each other's records") {
    const NatsServer server;
    Workspace().run("stages: [read: {records: [1]}, {from: read, nats_write: " + at_queue(server) +
                    "}, {from: read, transform: {set: {n: 2}}}, nats_write: " + at_queue(server) + "]");
    CHECK(server.fact("q", "state.messages") == "2");
}

TEST_CASE("a trial takes nothing from a queue") {
    const NatsServer server;
    fill_queue(server, 20);
    const Finished run =
        Workspace().run("state: s\nstages: [nats_read: " + at_queue(server) + ", write: {path: out.jsonl}]",
                        {"--limit", "3"});
    CHECK(lines_of(run.out).size() == 3);
    CHECK(lines_of(Workspace().run_stages({"nats_read: " + at_queue(server)}).out).size() == 20);
}

TEST_CASE("a pipeline that could lose acknowledged messages is refused") {
    const auto [pipeline, cause] = GENERATE(table<std::string, std::string>({
        {"stages: [nats_read: {url: 'nats://127.0.0.1:1', stream: q}, write: {path: out.jsonl}]",
         R"(have a "state")"},
        {"{failures: {policy: fail-fast}, stages: [nats_read: {url: 'nats://127.0.0.1:1', stream: q}, write: "
         "{path: '-'}]}",
         "partial"},
        {"stages: [nats_read: {url: '127.0.0.1:1', stream: a.b}, write: {path: '-'}]", "nats://"},
        {"{limits: {a: {shared: 'nats://127.0.0.1:1'}}, stages: [read: {records: [1]}, write: {path: '-'}]}",
         R"(needs a "rate")"},
    }));
    const Finished run = Workspace().run(pipeline);
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(cause));
}

TEST_CASE("NATS is reached with TLS and a password, and a refusal names its cause but no secret") {
    NatsServer server(std::nullopt);
    server.home.shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem");
    server.start(
        "tls: {cert_file: cert.pem, key_file: key.pem, ca_file: cert.pem, verify: true}\nauthorization: "
        "{user: worker, password: open-sesame}");
    const std::string own = fmt::format(
        "cert_file: {0}/cert.pem, key_file: {0}/key.pem, user: worker, password: '${{WORD}}', "
        "connect_within: 1s",
        server.home.folder().string());
    const std::string trusting = own + ", ca_file: " + (server.home.folder() / "cert.pem").string();
    Workspace here;
    const auto publish = [&](const std::string& options, const std::string& word) {
        here.environment = {"WORD=" + word};
        return here.run("stages: [read: {records: [1]}, nats_write: " + at_queue(server, options) + "]");
    };
    CHECK(publish(trusting, "open-sesame").exit_code == 0);
    CHECK_THAT(publish(trusting, "wrong-word").err, Contains("uthorization") && !Contains("wrong-word"));
    CHECK_THAT(publish(own, "open-sesame").err, Contains("SSL") && !Contains("open-sesame"));
    server.kill();
    CHECK_THAT(publish(trusting, "open-sesame").err, Contains("cannot connect"));
}
