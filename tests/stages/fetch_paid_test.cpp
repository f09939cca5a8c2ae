// Paying less, and no more than was allowed: the cache, batches and quotas.

#include "stages/provider.hpp"
#include "stress/dice.hpp"

namespace weirline::testing::runs::paid {
namespace {

std::string asking(const HttpServer& server, const std::string& top, const std::string& fetch,
                   const std::string& keys = "") {
    return fmt::format(
        "{}\nstages: [read: {{path: ids.txt, field: id}}, {{fetch: {{{}}}, {}}}, decode, write: {{path: "
        "out.jsonl}}]",
        top, replaced(fetch, "URL", server.url()), keys);
}

void bill_three(Exchange& exchange) { answer(exchange, R"({"cost": 3})"); }

}  // namespace

TEST_CASE("a cached answer costs no call, no rate and no quota") {
    const HttpServer server(bill_three);
    Workspace here;
    here.write("ids.txt", numbered_lines(20));
    const auto run = [&](const std::string& limit, const std::string& cache, const Strings& flags = {}) {
        return here.run(asking(server, "limits: {api: {" + limit + "}}",
                               "url: 'URL/{{id}}?key=${KEY}', cache: " + cache, "limit: api"),
                        flags);
    };
    here.environment = {"KEY=first-key"};
    REQUIRE_THAT(run("quota: 20", "c.db"), Exits(0));
    const Strings first = sorted(lines_of(here.read("out.jsonl")));
    CHECK(here.shell("cat c.db* | grep -c first-key").out == "0\n");
    here.environment = {"KEY=other-key"};
    CHECK_THAT(run("quota: 1, rate: 1/h", "c.db"), Exits(0));
    CHECK(sorted(lines_of(here.read("out.jsonl"))) == first);

    here.write("ids.txt", numbered_lines(21));
    CHECK_THAT(run("quota: 99", "c.db", {"--offline"}), Exits(2));
    CHECK(field(here.failures(), "error.kind") == "offline");
    CHECK(server.request_count() == 20);
    CHECK_THAT(run("quota: 99", GENERATE("{path: c.db, scope: other}", "{path: c.db, max_age: 1ms}")),
               Exits(0));
    CHECK(server.request_count() == 41);
}

TEST_CASE("the cache keeps no answer that fails expect, and none for a new version or a refresh") {
    std::atomic<int> calls = 0;
    const HttpServer server(
        [&](Exchange& exchange) { answer(exchange, fmt::format(R"({{"call": {}}})", ++calls)); });
    const Workspace here;
    const auto call_of = [&](const std::string& keys, const Strings& flags = {}) {
        CHECK_THAT(here.run("state: s\nstages: [{read: {records: [{id: 1, a: 1, b: 2}]}, key: '{{id}}', " +
                                keys + "}, fetch: {url: '" + server.url("/") +
                                "', cache: c.db, expect: data.call > 1}, decode, write: {path: out.jsonl}]",
                            flags),
                   Exits(0));
        return number(here.read("out.jsonl"), "data.call");
    };
    CHECK(call_of("version: '{{a}}'") == 2);
    CHECK(call_of("version: '{{a}}'", {"--fresh"}) == 2);
    CHECK(call_of("version: '{{b}}'", {"--fresh"}) == 3);
    CHECK(call_of("version: '{{b}}', refresh: always") == 4);
}

TEST_CASE("a batch gives each record its own entry, and one without an entry fails alone") {
    const HttpServer server([](Exchange& exchange) {
        Strings found;
        for (const std::string& id :
             lines_of(replaced(parameter(exchange.request.target, "ids"), ",", "\n"))) {
            if (id != "7") found.insert(found.begin(), R"({"user": )" + id + "}");
        }
        answer(exchange, fmt::format(R"({{"users": [{}]}})", fmt::join(found, ",")));
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(20));
    const std::string batch = "url: 'URL/?ids={{@batch.id}}', batch: {items: 10, wait: 1m, answers: users";
    CHECK_THAT(here.run(asking(server, "", batch + ", match: {user: id}}, cache: c.db")), Exits(2));
    CHECK(server.request_count() == 2);
    CHECK(column(here.read("out.jsonl"), "id").size() == 19);
    CHECK(column(here.read("out.jsonl"), "id") == column(here.read("out.jsonl"), "data.user"));
    CHECK(field(here.failures(), "record.id") == "7");
    CHECK_THAT(command(here, "run"), Exits(2));
    CHECK(server.requests().back().target == "/?ids=7");

    CHECK_THAT(here.run(asking(server, "", batch + "}")), Exits(2));
    CHECK(column(here.failures(), "error.kind") == Strings(10, "batch"));
}

TEST_CASE("a batch in a JSON body is answered by position, and retried whole") {
    std::atomic<int> refusals = 1;
    const HttpServer server([&](Exchange& exchange) {
        refusals-- > 0 ? exchange.respond(429) : answer(exchange, exchange.request.body);
    });
    const Workspace here;
    here.write("ids.txt", "a,b\n\"c\"\n");
    CHECK_THAT(
        here.run(replaced(asking(server, "", "url: 'URL/', json: '{{@batch}}', batch: {items: 2, wait: 1m}"),
                          "field:", "format: lines, field:")),
        Exits(0));
    CHECK(sorted(column(here.read("out.jsonl"), "data.id")) == Strings{"\"c\"", "a,b"});
    CHECK(column(here.read("out.jsonl"), "id") == column(here.read("out.jsonl"), "data.id"));
    CHECK(server.request_count() == 2);
}

TEST_CASE("a spent quota stops the run, which goes on when there is more") {
    const HttpServer server(bill_three);
    const Workspace here;
    here.write("ids.txt", numbered_lines(30));
    const auto run = [&](const std::string& quota, const Strings& flags = {}) {
        return here.run(
            asking(server, "state: s\nlimits: {api: {quota: " + quota + ", cost: 10, actual: data.cost}}",
                   "url: 'URL/{{id}}'", "limit: api"),
            flags);
    };
    CHECK_THAT(run("50"), Exits(75));
    CHECK(field(here.report(), "status") == "quota");
    // The 15th call would reserve 10 on top of 42.
    CHECK(server.request_count() == 14);
    CHECK(lines_of(here.read("out.jsonl")).size() == 14);
    CHECK_THAT(command(here, "check").out, Contains("can spend at most 8 "));
    // As a power cut leaves it: the last hundredth may not have reached the disk.
    const std::string closed = here.read("s/quota-api");
    here.write("s/quota-api", closed + "an-earlier-boot\n");
    CHECK_THAT(command(here, "check").out, Contains("can spend at most 7.5 "));
    here.write("s/quota-api", closed);
    const Finished refused = run("50");
    CHECK_THAT(refused, Exits(75));
    CHECK_THAT(refused.err, Contains("raise it to go on") && !Contains("Next:"));
    CHECK(server.request_count() == 14);
    CHECK_THAT(run("99"), Exits(0));
    CHECK(sorted(column(here.read("out.jsonl"), "id")) == sorted(lines_of(numbered_lines(30))));
    CHECK_THAT(run("99", {"--fresh"}), Exits(75));
    CHECK(server.request_count() == 30);
}

TEST_CASE("shards divide a quota") {
    const HttpServer server(bill_three);
    const Workspace here;
    here.write("ids.txt", numbered_lines(100));
    CHECK_THAT(
        here.run(replaced(asking(server, "limits: {api: {quota: 20}}", "url: 'URL/{{id}}'", "limit: api"),
                          "out.jsonl", "'${shard}.jsonl'"),
                 {"--shard", "1/2"}),
        Exits(75));
    CHECK(server.request_count() == 10);
}

TEST_CASE("under 30 kills the bill stays within the quota, and only calls in flight are paid twice") {
    constexpr std::size_t at_once = 4;
    constexpr std::size_t kills = 30;
    const std::size_t quota = GENERATE(1000U, 9000U);
    const HttpServer server(bill_three);
    const Workspace here;
    here.write("ids.txt", numbered_lines(900));
    const std::string pipeline = asking(
        server,
        fmt::format("state: s\nlimits: {{api: {{quota: {}, cost: 4, actual: data.cost, rate: 4000/s}}}}",
                    quota),
        "url: 'URL/{{id}}', cache: c.db", fmt::format("limit: api, concurrency: {}", at_once));
    Dice dice(quota);
    for (std::size_t round = 0; round < kills; ++round) {
        const std::size_t moment =
            std::min<std::size_t>(server.request_count() + 1 + dice.below(quota / 100 % 19), 800);
        const auto process = here.start(pipeline);
        REQUIRE(eventually([&] { return server.request_count() >= moment || here.has("report.json"); }));
        kill(*process);
    }
    CHECK_THAT(here.run(pipeline), Exits(quota == 1000 ? 75 : 0));
    CHECK(3 * server.request_count() <= quota);
    CHECK(server.request_count() <= lines_of(here.read("out.jsonl")).size() + kills * at_once);
}

}  // namespace weirline::testing::runs::paid
