// Streams that others have made, and the answers of servers newer than the one under test.

#include "support/nats_server.hpp"

#include <catch2/catch.hpp>

#include <deque>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string producer(const NatsServer& server, const std::string& options = "") {
    return "stages: [read: {records: [1]}, nats_write: " + server.queue(options) + "]";
}

void create_stream(const NatsServer& server, const std::string& settings) {
    REQUIRE_THAT(
        server.ask("$JS.API.STREAM.CREATE.q",
                   R"({"name": "q", "subjects": ["weirline.q"], "discard": "new", )" + settings + "}"),
        !Contains("\"error\""));
}

}  // namespace

TEST_CASE("a stream that would lose messages or never empty is refused") {
    const auto [settings, cause] = GENERATE(table<std::string, std::string>({
        {R"("retention": "interest")", "interest retention"},
        {R"("retention": "limits", "max_msgs": 10)", "limits retention"},
        {R"("retention": "workqueue", "max_bytes": 4096)", "max_bytes"},
        {R"("retention": "workqueue", "max_age": 600000000000)", "drops old messages"},
        {R"("retention": "workqueue", "no_ack": true)", "no_ack"},
    }));
    const NatsServer server;
    create_stream(server, settings);
    const Finished run = Workspace().run(producer(server));
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains(cause));
}

TEST_CASE("a producer waits out the passing errors of newer servers") {
    const NatsServer server(R"(mappings: {"weirline.q": "stand-in"})");
    NatsClient stand_in = server.listen_to("stand-in");
    const Workspace here;
    const auto run = here.start(producer(server));
    for (const int code : {10158, 10167, 10194, 10195}) {
        stand_in.publish(
            stand_in.next().reply,
            fmt::format(R"({{"error": {{"code": 500, "err_code": {}, "description": "wait"}}}})", code));
    }
    stand_in.publish(stand_in.next().reply, R"({"stream": "q", "seq": 1})");
    CHECK(run->wait().exit_code == 0);
}

TEST_CASE("raising max_items keeps the settings that only newer servers have") {
    const NatsServer server(
        R"(mappings: {"$JS.API.STREAM.INFO.q": "stand-in.info", "$JS.API.STREAM.UPDATE.q": "stand-in.update"})");
    create_stream(server, R"("retention": "workqueue")");
    const auto config = [](int most) {
        return fmt::format(
            R"({{"name":"q","subjects":["weirline.q"],"retention":"workqueue","discard":"new","max_msgs":{},)"
            R"("storage":"file","max_bytes":4096,"compression":"s2","metadata":{{"owner":"ops"}}}})",
            most);
    };
    NatsClient stand_in = server.listen_to("stand-in.*");
    const Workspace here;
    const auto run = here.start(producer(server, "max_items: 50"));
    for (NatsClient::Heard heard; heard.subject != "stand-in.update";) {
        heard = stand_in.next();
        stand_in.publish(heard.reply, R"({"config":)" + config(10) + "}");
        if (heard.subject == "stand-in.update") CHECK(heard.text == config(50));
    }
    CHECK(run->wait().exit_code == 0);
}

TEST_CASE("max_items is raised on the stream itself") {
    const NatsServer server;
    for (const char* options : {"max_items: 5", "max_items: 50"}) Workspace().run(producer(server, options));
    CHECK(server.fact("q", "config.max_msgs") == "50");
}

TEST_CASE("a cluster that names none of its servers keeps three copies, if it has three") {
    const std::size_t size = GENERATE(3, 2);
    const std::array<ReservedPort, 3> routes;
    std::deque<NatsServer> servers;
    for (std::size_t index = 0; index < size; ++index) {
        std::string others;
        for (std::size_t step = 1; step < size; ++step)
            others += fmt::format("nats://127.0.0.1:{}\n", routes.at((index + step) % size).number());
        servers.emplace_back(
            fmt::format("cluster: {{name: c, no_advertise: true, listen: 127.0.0.1:{}, routes: [{}]}}",
                        routes.at(index).number(), others));
    }
    const NatsServer& first = servers.front();
    const Finished run = Workspace().run(
        fmt::format("limits: {{a: {{rate: 100/s, shared: {{url: '{}', connect_within: 1m}}}}}}\n"
                    "stages: [read: {{records: [1]}}, {{nats_write: {}, limit: a}}]",
                    first.url(), first.queue("connect_within: 1m")));
    INFO(run.err);
    REQUIRE(run.exit_code == 0);
    for (const std::string stream : {"q", "KV_weirline-rates"})
        CHECK(number(first.ask("$JS.API.STREAM.INFO." + stream), "config.num_replicas") ==
              (size == 3 ? 3 : 1));
}
