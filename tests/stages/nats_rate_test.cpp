// A busy machine only delays calls, so these tests say how many calls there may be, and never how few.

#include "support/nats_server.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// Three processes that call one site under one rate. Each has one call under way, and one reserved, at most.
class RateSharers {
public:
    static constexpr std::size_t count = 3;

    // With `retry_after`, the site refuses its tenth call.
    RateSharers(const NatsServer& nats, std::size_t calls_each, std::string retry_after = "")
        : retry_after_(std::move(retry_after)) {
        here_.write(
            "job.yaml",
            fmt::format("limits: {{api: {{rate: 50/s, shared: '{}'}}}}\nstages: [read: {{path: in.txt}}, "
                        "{{fetch: {{url: '{}'}}, "
                        "limit: api, concurrency: 1, retry: {{within: 2h}}}}, write: {{path: /dev/null}}]",
                        nats.url(), site_.url("/{{line}}")));
        here_.write("in.txt", numbered_lines(calls_each));
        for (auto& worker : workers) worker = start_one_of_many(here_, "job.yaml");
    }

    std::size_t calls() const { return calls_; }
    void check_that_they_stand_still() const {
        const std::size_t before = calls();
        std::this_thread::sleep_for(500ms);
        CHECK(calls() <= before + 2 * count);
    }
    void finish() const {
        for (const auto& worker : workers) {
            const Finished run = worker->wait();
            INFO(run.err);
            CHECK(run.exit_code == 0);
        }
    }

    std::array<std::unique_ptr<Process>, count> workers;

private:
    const std::string retry_after_;
    std::atomic<std::size_t> calls_{0};
    const HttpServer site_{[this](Exchange& exchange) {
        const bool refuses = ++calls_ == 10 && !retry_after_.empty();
        exchange.respond(refuses ? 429 : 200, "", refuses ? "Retry-After: " + retry_after_ + "\r\n" : "");
    }};
    const Workspace here_;
};

}  // namespace

TEST_CASE("three workers keep to one shared rate") {
    const NatsServer server;
    const auto began = std::chrono::steady_clock::now();
    const RateSharers group(server, 40);
    CHECK(eventually([&] {
        const std::size_t calls = group.calls();
        if (calls > (std::chrono::steady_clock::now() - began) / 20ms + 2 * RateSharers::count)
            FAIL(calls << " calls came too soon");
        return calls == 120;
    }));
    group.finish();
}

TEST_CASE("a Retry-After pauses every worker") {
    const NatsServer server;
    NatsClient listener = server.listen_to("weirline-pause.*");
    const RateSharers group(server, 1000, "3600");
    listener.next();
    group.check_that_they_stand_still();
}

TEST_CASE("after a shared pause, every worker goes on") {
    const NatsServer server;
    const RateSharers group(server, 10, "1");
    group.finish();
    CHECK(group.calls() == 31);
}

TEST_CASE("with the server out of reach, workers under a shared rate wait, and mend a bucket that is gone") {
    NatsServer server;
    const RateSharers group(server, 30);
    REQUIRE(eventually([&] { return group.calls() > 20; }));
    server.kill();
    group.check_that_they_stand_still();
    std::filesystem::remove_all(server.home.folder() / "store");
    server.restart();
    group.finish();
    CHECK(group.calls() == 90);
}

TEST_CASE("a bucket that refuses a shared rate fails the run with the server's reason") {
    const NatsServer server;
    server.ask(
        "$JS.API.STREAM.CREATE.KV_weirline-rates",
        R"({"name": "KV_weirline-rates", "subjects": ["$KV.weirline-rates.>"], "max_msgs_per_subject": 1, )"
        R"("max_bytes": 1, "discard": "new"})");
    const RateSharers group(server, 1);
    CHECK_THAT(group.workers[0]->wait().err, Contains("weirline-rates") && Contains("maximum bytes"));
    CHECK(group.calls() == 0);
}
