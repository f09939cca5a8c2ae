#include "support/nginx.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;
using Clock = std::chrono::steady_clock;

namespace {

constexpr auto three_quick_attempts = "retry: {attempts: 3, backoff: 1ms}";

Finished fetch_retrying(const Workspace& here, const std::string& url, const std::string& options = "",
                        const std::string& keys = three_quick_attempts) {
    return here.run_stages({"read: {records: [{url: '" + url + "'}]}", "fetch: {" + options + "}\n  " + keys,
                            "decode: {type: text/plain}"});
}

}  // namespace

TEST_CASE("only a status that may pass is retried") {
    const auto [status, attempts] = GENERATE(table<int, std::size_t>({{400, 1},
                                                                      {401, 1},
                                                                      {403, 1},
                                                                      {404, 1},
                                                                      {501, 1},
                                                                      {408, 3},
                                                                      {429, 3},
                                                                      {500, 3},
                                                                      {502, 3},
                                                                      {503, 3}}));
    const HttpServer server([status = status](Exchange& exchange) { exchange.respond(status); });
    const Workspace here;
    fetch_retrying(here, server.url());
    CHECK(server.request_count() == attempts);
    CHECK(number(here.failures(), "attempts") == attempts);
    CHECK(number(here.report(), "stages.1.retries") == attempts - 1);
}

TEST_CASE("a cut body is a failed attempt, and by default there are three") {
    const std::string packed = Workspace().shell("seq 1000 | gzip | head -c 500").out;
    std::atomic<int> calls = 0;
    const HttpServer server([&](Exchange& exchange) {
        const int call = ++calls;
        if (call == 1) exchange.send("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nshort");
        if (call == 2) exchange.respond(200, packed, "Content-Encoding: gzip\r\n");
        if (call == 3) exchange.respond(200, "whole");
    });
    CHECK(field(fetch_retrying(Workspace(), server.url(), "", "").out, "text") == "whole");
}

TEST_CASE("a POST is repeated only if it is idempotent, or was certainly not processed") {
    const HttpServer server([](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (target == "/hang") return exchange.hang();
        if (target == "/done") return exchange.respond(303, "", "Location: /429\r\n");
        if (target != "/close") exchange.respond(std::stoi(target.substr(1)));
    });
    const ReservedPort closed;
    const Workspace here;
    const auto attempts = [&](const std::string& url, const std::string& options = "") {
        fetch_retrying(
            here, url, "json: {a: 1}" + options,
            std::string(three_quick_attempts) + (url.ends_with("hang") ? "\n  timeout: 500ms" : ""));
        return number(here.failures(), "attempts");
    };
    for (const char* target : {"/hang", "/close", "/503", "/done"}) {
        CHECK(attempts(server.url(target)) == 1);
        CHECK_THAT(here.failures(), Contains("may have taken effect"));
    }
    CHECK(attempts(server.url("/503"), ", idempotent: true") == 3);
    CHECK(attempts(server.url("/hang"), ", idempotent: true") == 3);
    CHECK(attempts(server.url("/429")) == 3);
    CHECK(attempts("http://127.0.0.1:" + std::to_string(closed.number())) == 3);
}

TEST_CASE("after a Retry-After, in seconds or as a date, no call to that host starts until then") {
    const bool as_date = GENERATE(false, true);
    std::vector<Clock::time_point> times;
    const HttpServer server([&](Exchange& exchange) {
        times.push_back(Clock::now());
        // The server's clock is years off.
        const std::string wait =
            as_date ? "Sun, 06 Nov 1994 08:49:38 GMT\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT" : "1";
        exchange.respond(times.size() == 1 ? 429 : 200, "", "Retry-After: " + wait + "\r\n");
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(5));
    CHECK(here.run_stages({"read: {path: ids.txt}",
                           "fetch: {url: '" + server.url("/{{line}}") + "'}\n  concurrency: 1"})
              .exit_code == 0);
    REQUIRE(times.size() == 6);
    CHECK(times[1] - times[0] >= 1s);
}

TEST_CASE("a Retry-After beyond the deadline fails its record, and says why") {
    const HttpServer server([](Exchange& exchange) { exchange.respond(429, "", "Retry-After: 86400\r\n"); });
    const Workspace here;
    here.run("deadline: 1m\nstages: [read: {records: [{url: '" + server.url() +
             "'}]}, fetch, write: {path: out.jsonl}]");
    CHECK_THAT(here.failures(), Contains("Retry-After of 24h would pass the deadline"));
    CHECK(server.request_count() == 1);
}
