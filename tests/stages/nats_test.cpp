#include "support/embeddings_server.hpp"
#include "support/nats_server.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

namespace {

void fill_queue(const NatsServer& server, std::size_t count) {
    const Workspace here;
    here.write("in.txt", numbered_lines(count));
    const Finished run = here.run("stages: [read: {path: in.txt}, nats_write: " + server.queue() + "]");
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
                   server.queue() + "]")
              .exit_code == 2);
    CHECK_THAT(here.failures(), Contains("max_payload is 64KiB") && Contains("large.bin"));

    const Finished run =
        here.run("state: s\nstages: [nats_read: " + server.queue() + ", write: {path: 'out/{{n}}'}]");
    INFO(run.err);
    CHECK(here.read("out/9007199254740993") == bytes);
    CHECK(server.fact("q", "state.messages") == "0");
}

TEST_CASE("with the workers stopped, the producer stops at the stream's bound, and then loses nothing") {
    const NatsServer server;
    const Workspace here;
    here.write("in.txt", numbered_lines(1000));
    const auto producer =
        here.start("stages: [read: {path: in.txt}, nats_write: " + server.queue("max_items: 50") + "]");
    REQUIRE(eventually([&] { return server.fact("q", "state.messages") == "50"; }));
    CHECK(settled_value([&] { return server.fact("q", "state.last_seq"); }) == "50");

    const Workspace other;
    const auto reader =
        other.start("stages: [nats_read: " + server.queue("until: stopped") + ", write: {path: '-'}]");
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
                 server.queue(is_remembered ? "" : "duplicate_window: 100ms") + "]")
            .err;
    };
    const auto collect = [&] {
        return here.run("state: s\nstages: [nats_read: " + server.queue() + ", write: {path: out.jsonl}]")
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

TEST_CASE("a reader takes only what it has room for, and gives back what it has not done") {
    const NatsServer server;
    fill_queue(server, 200);
    const HttpServer stuck([](Exchange& exchange) { exchange.hang(); });
    const bool bounds_group = GENERATE(false, true);
    // No lease runs out, so a message moves only if it is given back.
    const std::string source =
        "nats_read: " + server.queue(bounds_group ? "ack_wait: 1h, max_pending: 3" : "ack_wait: 1h");
    const Workspace here;
    const auto reader =
        here.start("grace: 1ms\nstages: [" + source + ", {fetch: {url: '" + stuck.url("/{{line}}") +
                   "'}, timeout: 1h, concurrency: 4, buffer: 4}, write: {path: '-'}]");
    REQUIRE(eventually([&] { return stuck.request_count() == (bounds_group ? 3 : 4); }));
    const Workspace other;
    const auto start_second = [&] { return other.start("stages: [" + source + ", write: {path: '-'}]"); };
    auto second = bounds_group ? start_second() : nullptr;
    if (second) REQUIRE(eventually([&] { return server.fact("q", "consumer_detail.0.num_waiting") == "2"; }));
    CHECK(std::stoul(settled_value([&] {
              return server.fact("q", "consumer_detail.0.delivered.consumer_seq");
          })) <= (bounds_group ? 3 : 2 * 9));
    CHECK(server.fact("q", "state.messages") == "200");

    reader->signal(SIGTERM);
    CHECK(reader->wait().exit_code == 143);
    if (!second) second = start_second();
    const Finished rest = second->wait();
    INFO(rest.err);
    CHECK(lines_of(rest.out).size() == 200);
}

TEST_CASE("a reader keeps renewing the lease of a message that it works on") {
    const NatsServer server;
    fill_queue(server, 1);
    NatsClient listener = server.listen_to("$JS.ACK.>");
    const HttpServer stuck([](Exchange& exchange) { exchange.hang(); });
    const Workspace here;
    const auto reader =
        here.start("stages: [nats_read: " + server.queue("ack_wait: 200ms") + ", {fetch: {url: '" +
                   stuck.url() + "'}, timeout: 1h}, write: {path: '-'}]");
    for (int word = 0; word < 10; ++word) REQUIRE(listener.next().text == "+WPI");
    CHECK(stuck.request_count() <= 1);
}

TEST_CASE("a full window flushes batches and takes a checkpoint at once") {
    const NatsServer server;
    fill_queue(server, 400);
    const EmbeddingsServer embeddings({.dimensions = 2});
    const Workspace here;
    const auto reader =
        here.start("state: s\nstages: [nats_read: " + server.queue("ack_wait: 1h, max_pending: 2") +
                   ", transform: {set: {text: line}}, embed: {" + embeddings.options() +
                   ", batch: {items: 100, wait: 1h}}, write: {path: out.jsonl}]");
    // Timed checkpoints are 500 ms apart, and five messages take three. One quicker stretch is proof enough.
    const auto done = [&] {
        return std::stoul("0" + server.fact("q", "consumer_detail.0.ack_floor.stream_seq"));
    };
    CHECK(eventually([&] {
        const auto began = std::chrono::steady_clock::now();
        const std::size_t before = done();
        REQUIRE(eventually([&] { return done() >= std::min<std::size_t>(before + 5, 400); }));
        return before + 5 <= 400 && std::chrono::steady_clock::now() - began < 900ms;
    }));
}

TEST_CASE("a failure is on disk before its message is acknowledged, and stays through later runs") {
    const NatsServer server;
    fill_queue(server, 10);
    server.ask("weirline.q", "not JSON");
    server.ask("weirline.q", R"({"line": "from elsewhere"})");
    const std::string state = GENERATE("", "state: s\n");
    const Workspace here;
    const auto pipeline = [&](const std::string& until) {
        return state + "stages: [nats_read: " + server.queue("until: " + until) +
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
    const std::string pipeline = "state: s\nstages: [nats_read: " + server.queue("ack_wait: 300ms") +
                                 ", exec: {command: [sh, work.sh]}, write: {path: out.jsonl}]";
    NatsClient listener = server.listen_to("$KV.weirline-attempts.>");
    int runs = 1;
    while (here.run(pipeline).exit_code != 2 && runs < 12) ++runs;
    CHECK(runs < 12);
    CHECK(column(here.failures(), "record.line") == Strings{"7"});
    CHECK(lines_of(here.read("out.jsonl")).size() == 29);

    // Others have run alone too, and that is not held against them.
    server.ask("$KV.weirline-attempts.end", "0");
    std::map<std::string, std::string> counts;
    while (!counts.contains("$KV.weirline-attempts.end")) {
        const NatsClient::Heard heard = listener.next();
        counts[heard.subject] = heard.text;
    }
    std::erase_if(counts, [](const auto& count) { return count.second == "0"; });
    CHECK(counts.size() == 1);

    here.write("cured", "");
    CHECK(here.weirline({"retry", "job.yaml"}).exit_code == 0);
    CHECK(sorted(column(here.read("out.jsonl"), "line")) == sorted(lines_of(numbered_lines(30))));
}

TEST_CASE("two writers into one stream keep each other's records") {
    const NatsServer server;
    Workspace().run("stages: [read: {records: [1]}, {from: read, nats_write: " + server.queue() +
                    "}, {from: read, transform: {set: {n: 2}}}, nats_write: " + server.queue() + "]");
    CHECK(server.fact("q", "state.messages") == "2");
}

TEST_CASE("a trial takes nothing from a queue") {
    const NatsServer server;
    fill_queue(server, 20);
    const Finished run = Workspace().run(
        "state: s\nstages: [nats_read: " + server.queue() + ", write: {path: out.jsonl}]", {"--limit", "3"});
    CHECK(lines_of(run.out).size() == 3);
    CHECK(lines_of(Workspace().run_stages({"nats_read: " + server.queue()}).out).size() == 20);
}

TEST_CASE("a pipeline that could lose acknowledged messages is refused") {
    const auto [pipeline, cause] = GENERATE(table<std::string, std::string>({
        {"stages: [nats_read: {url: 'nats://127.0.0.1:1', stream: q}, write: {path: out.jsonl}]",
         R"(have a "state")"},
        {"{failures: {policy: fail-fast}, stages: [nats_read: {url: 'nats://127.0.0.1:1', stream: q}, write: "
         "{path: '-'}]}",
         "partial"},
        {"stages: [nats_read: {url: '127.0.0.1:1', stream: a.b}, write: {path: '-'}]", "nats://"},
        {"stages: [read: {records: [1]}, nats_write: {url: 'nats://127.0.0.1:1', stream: q, "
         "duplicate_window: 0s}]",
         "duplicate_window"},
        {"{limits: {a: {shared: 'nats://127.0.0.1:1'}}, stages: [read: {records: [1]}, write: {path: '-'}]}",
         R"(needs a "rate")"},
    }));
    const Finished run = Workspace().run(pipeline);
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(cause));
}

TEST_CASE("a producer whose stream is deleted fails, and does not wait for ever") {
    const NatsServer server;
    const Workspace here;
    here.write("in.txt", numbered_lines(10));
    const auto producer =
        here.start("stages: [read: {path: in.txt}, nats_write: " + server.queue("max_items: 2") + "]");
    REQUIRE(eventually([&] { return server.fact("q", "state.messages") == "2"; }));
    server.ask("$JS.API.STREAM.DELETE.q");
    const Finished run = producer->wait();
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains("has been deleted"));
}

TEST_CASE("a producer that waits because the server has no space says so") {
    const NatsServer server(
        "accounts: {A: {jetstream: {max_file: 1KB}, users: [{user: a, password: a}]}}\nno_auth_user: a");
    const Workspace here;
    here.write("in.txt", numbered_lines(100));
    NatsClient listener = server.listen_to("_INBOX.>");
    const auto producer = here.start(
        "grace: 1ms\nordered: true\nstages: [read: {path: in.txt}, nats_write: " + server.queue() + "]");
    for (int refusals = 0; refusals < 2;)
        refusals += listener.next().text.find("limits exceeded") != std::string::npos ? 1 : 0;
    producer->signal(SIGTERM);
    CHECK_THAT(producer->wait().err, Contains("resource limits exceeded"));
}
