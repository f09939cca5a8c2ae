#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("the hook sees each attempt begin and end, with the request's context") {
    std::vector<std::string> spans;
    const auto trace = [&](const CallInfo& call) -> CallEnd {
        const std::string span = std::any_cast<std::string>(call.context) + "/" + call.stage + " of " +
                                 std::to_string(call.input.as<int>()) + " #" + std::to_string(call.attempt);
        return [&spans, span](const Error* error) {
            spans.push_back(span + (error == nullptr ? "" : " " + error->kind));
        };
    };
    std::optional<Reply<int>> unanswered;
    int attempts = 0;
    Graph graph({.clock = std::make_shared<ManualClock>(), .on_call = trace});
    const auto requests = graph.inlet<int>("requests");
    const auto responder =
        requests
            .map("flaky",
                 [&](int n) {
                     return ++attempts == 1 ? throw StageError("busy", "", Severity::transient) : n + 1;
                 },
                 {.retry = {.attempts = 2}})
            .map_async<int>("silent", [&](int, Reply<int> reply) { unanswered = std::move(reply); },
                            {.timeout = 1s})
            .respond("answer", requests);
    const Running running = graph.start();
    CHECK_THROWS(responder.submit(5, {.context = std::string("parent")}).get());
    CHECK(spans == std::vector<std::string>{"parent/flaky of 5 #1 busy", "parent/flaky of 5 #2",
                                            "parent/silent of 6 #1 timeout"});
}

TEST_CASE("a report becomes JSON and Prometheus text, whatever its names and messages hold") {
    Graph graph({.policy = FailurePolicy::partial, .on_failure = [](Failure&) {}});
    graph.source("ids", std::views::iota(0, 3)).sink("sa\"ve\n", [](int n) {
        if (n == 1) throw std::runtime_error("bad \xFF\xED\xA0\x80 é\\");
    });
    const Report report = graph.run();
    const auto json = nlohmann::json::parse(to_json(report));
    CHECK(json["status"] == "partial");
    CHECK(json["items"]["ok"] == 2);
    CHECK(json["stages"][1]["name"] == "sa\"ve\n");
    CHECK(json["stages"][1]["first_error"]["message"] == "bad ???? é\\");
    CHECK_THAT(to_prometheus(report, "job"),
               Contains(R"(weirline_stage_failed_total{pipeline="job",stage="sa\"ve\n"} 1)"));
}
