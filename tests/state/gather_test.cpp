// gather and order_by in pipeline files, and a state for a typed graph.

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <weirline/pipeline_file.hpp>
#include <weirline/stages.hpp>

#include <catch2/catch.hpp>

#include <set>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("under a state, a whole whose part failed is written once, by the run that has all its parts") {
    std::atomic<int> status = GENERATE(503, 404);
    const bool is_transient = status == 503;
    const HttpServer server([&](Exchange& exchange) {
        exchange.respond(exchange.request.target == "/d" ? status.load() : 200, exchange.request.target);
    });
    const Workspace here;
    here.write("in.jsonl", R"({"id":1,"list":["a","b"]})"
                           "\n"
                           R"({"id":2,"list":["c","d","e"]})"
                           "\n"
                           R"({"id":3,"list":[]})"
                           "\n");
    const std::string pipeline = R"(
state: state
ordered: true
stages:
  - read: {path: in.jsonl}
    key: "{{id}}"
  - transform: {each: list, as: part, keep: [part]}
    name: split
  - fetch: {url: ")" + server.url("/{{part}}") +
                                 R"("}
    retry: 1
  - decode
  - transform: {keep: [text]}
  - gather: {of: split, into: pages}
  - transform: {drop: [list]}
  - write: {path: out.jsonl}
)";
    const std::string others = R"({"id":1,"pages":[{"text":"/a"},{"text":"/b"}]})"
                               "\n"
                               R"({"id":3,"pages":[]})"
                               "\n";
    CHECK(here.run(pipeline).exit_code == 2);
    CHECK(here.read("out.jsonl") == others);
    CHECK(column(here.failures(), "stage") == Strings{"split"});
    CHECK_THAT(field(here.failures(), "error.message"), Contains("a part failed in stage \"fetch\""));

    status = 200;
    CHECK((is_transient ? here.run(pipeline) : here.weirline({"retry", "job.yaml"})).exit_code == 0);
    const std::size_t calls = server.request_count();
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(server.request_count() == calls);
    CHECK(here.read("out.jsonl") == others + R"({"id":2,"pages":[{"text":"/c"},{"text":"/d"},{"text":"/e"}]})"
                                             "\n");
}

TEST_CASE("a gather of records that are items of their own is an error in the file") {
    const Finished run =
        Workspace().run_stages({"read: {records: [{list: [1]}]}",
                                "{transform: {each: list, as: n}, key: '{{n}}'}", "gather: {of: transform}"});
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains("makes items of their own"));
}

TEST_CASE("order_by keeps each account's calls in order through retries") {
    std::mutex mutex;
    std::set<std::string> refused;
    std::map<char, Strings> applied;
    const HttpServer server([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        std::unique_lock lock(mutex);
        const bool refuses = target.ends_with('3') && refused.insert(target).second;
        if (!refuses) applied[target.at(1)].push_back(target);
        lock.unlock();
        exchange.respond(refuses ? 503 : 200);
    });
    const Workspace here;
    std::string rows = "account,event\n";
    for (int event = 100; event < 160; ++event)
        rows += std::to_string(event % 3) + "," + std::to_string(event) + "\n";
    here.write("in.csv", rows);
    CHECK(here.run_stages({"read: {path: in.csv}",
                           "{fetch: {url: '" + server.url("/{{account}}/{{event}}") +
                               "'}, order_by: '{{account}}', retry: {attempts: 2, backoff: 5ms}}"})
              .exit_code == 0);
    REQUIRE(applied.size() == 3);
    for (const auto& [account, events] : applied) CHECK((events.size() == 20 && events == sorted(events)));
}

TEST_CASE("a typed graph with a state does only what is new, changed or failed, and prunes") {
    using weirline::Record;
    const Workspace here;
    const auto row = [](int id, const char* text) { return Record({{"id", id}, {"text", text}}); };
    std::vector<Record> rows{row(1, "one"), row(2, "two"), row(3, "three")};
    Strings called;
    bool is_down = true;
    weirline::Graph graph({.policy = weirline::FailurePolicy::partial});
    weirline::use_state(
        graph,
        {.folder = here.folder() / "state", .items_from = "rows", .key = "{{id}}", .version = "{{text}}"});
    const auto measured =
        graph.source("rows", rows)
            .map("measure",
                 [&](Record record) {
                     const std::string& text = called.emplace_back(record.find("text")->text());
                     if (text == "two" && is_down)
                         throw weirline::StageError("down", "later", weirline::Severity::transient);
                     record.set("length", text.size());
                     return record;
                 },
                 {.concurrency = 1});
    weirline::add_stages(measured,
                         "write: {path: '" + (here.folder() / "out.jsonl").string() + "', prune: true}",
                         weirline::builtin_stages());

    CHECK(graph.run().items.failed == 1);
    called.clear();
    is_down = false;
    rows = {row(1, "first"), row(2, "two"), row(4, "four")};
    CHECK(graph.run().status == weirline::Status::ok);
    CHECK(graph.run().items.skipped == 3);
    CHECK(sorted(called) == Strings{"first", "four", "two"});
    CHECK(sorted(column(here.read("out.jsonl"), "length")) == Strings{"3", "4", "5"});

    measured.map("count", [](const Record&) { return 1; }).sink("end", [](int) {});
    CHECK_THROWS_WITH(graph.run(), Contains("a graph with a state needs Records"));
}
