// How fetch obeys a service's rate limit.

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

// The server's clock is years off: this is 784111777.
constexpr auto server_date = "\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT\r\n";

Finished fetch_lines(const Workspace& here, const HttpServer& server, std::size_t count,
                     const std::string& keys, const std::string& options = "") {
    here.write("ids.txt", numbered_lines(count));
    return here.run_stages({"read: {path: ids.txt}", fmt::format("fetch: {{url: '{}', {}}}\n  {}",
                                                                 server.url("/{{line}}"), options, keys)});
}

}  // namespace

TEST_CASE("a rate limit's reset is understood in each form that services send") {
    const std::string spent = "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: ";
    const auto [status, headers] = GENERATE_COPY(table<int, std::string>({
        {403, spent + "784118977"},
        {429, spent + "784118977000"},
        {429, spent + "7200"},
        {429, spent + "1994-11-06T12:49:37+02:00"},
        {429, spent + "Sun, 06 Nov 1994 10:49:37 GMT"},
        {429, spent + "7200\r\nRetry-After: 0"},
        {429, "RateLimit-Remaining: 0\r\nRateLimit-Reset: 7200"},
        {429, "X-Rate-Limit-Reset: 784118977"},
        {429, "RateLimit: limit=10, remaining=0, reset=7200"},
        {429, "RateLimit: \"day\";r=5;t=80000, \"hours\";t=7200;r=0"},
        {429, "X-RateLimit-Remaining: 0, 90\r\nX-RateLimit-Reset: 7200, 900000"},
        {429,
         "x-ratelimit-remaining-requests: 9\r\nx-ratelimit-reset-requests: 5h\r\n"
         "x-ratelimit-remaining-tokens: 12\r\nx-ratelimit-reset-tokens: 1h59m59.5s500ms"},
        {429, "retry-after-ms: 7200000\r\nRetry-After: 9000"},
    }));
    CAPTURE(headers);
    const HttpServer server([status = status, headers = headers](Exchange& exchange) {
        exchange.respond(status, "", headers + server_date);
    });
    const Workspace here;
    fetch_lines(here, server, 1, "");
    CHECK_THAT(here.failures(), Contains("Retry-After of 2h would pass"));
}

TEST_CASE("a 403 whose limit is not spent is a plain refusal") {
    const HttpServer server([](Exchange& exchange) {
        exchange.respond(403, "", "X-RateLimit-Remaining: 41\r\nX-RateLimit-Reset: 7200\r\n");
    });
    const Workspace here;
    fetch_lines(here, server, 5, "");
    CHECK(server.request_count() == 5);
    CHECK(column(here.failures(), "error.kind") == Strings(5, "http"));
}

TEST_CASE("waits that were obeyed spend no attempt, also for a POST") {
    const auto [status, headers] = GENERATE(table<int, std::string>(
        {{429, "retry-after-ms: 5\r\n"}, {403, "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 0.005\r\n"}}));
    std::atomic<int> calls = 0;
    const HttpServer server([&, status = status, headers = headers](Exchange& exchange) {
        exchange.respond(++calls <= 12 ? status : 200, "", headers);
    });
    CHECK(
        fetch_lines(Workspace(), server, 1, "retry: {attempts: 2, backoff: 1ms}", "json: {a: 1}").exit_code ==
        0);
    CHECK(calls == 13);
}

TEST_CASE("a service that asks for waits for ever is given up on") {
    const HttpServer server([](Exchange& exchange) { exchange.respond(429, "", "retry-after-ms: 20\r\n"); });
    const Workspace here;
    fetch_lines(here, server, 2000, "retry: {within: 300ms, backoff: 1ms}\n  concurrency: 2");
    CHECK(column(here.failures(), "error.transient") == Strings(2000, "true"));
    CHECK(server.request_count() < 1000);
}

TEST_CASE("a wait that is too long stops the calls to that host alone, and the next run mends its items") {
    const std::string limit = GENERATE("concurrency: 1", "limit: all", "limit: each");
    std::atomic<bool> is_spent = true;
    const HttpServer spent([&](Exchange& exchange) {
        exchange.respond(is_spent ? 403 : 200, "", "X-RateLimit-Remaining: 0\r\nX-RateLimit-Reset: 3600\r\n");
    });
    const HttpServer other([](Exchange& exchange) { exchange.respond(200); });
    const Workspace here;
    std::string urls;
    for (int page = 0; page < 20; ++page)
        urls += fmt::format("{0}/{2}\n{1}/{2}\n", spent.url(), other.url(), page);
    here.write("urls.txt", urls);
    const std::string job = fmt::format(
        "state: s\nlimits: {{all: {{concurrency: 1}}, each: {{concurrency: 1, per: host}}}}\n"
        "stages: [read: {{path: urls.txt, field: url}}, {{fetch: {{}}, {}}}, write: {{path: out.jsonl}}]",
        limit);
    CHECK(here.run(job).exit_code == 2);
    CHECK(spent.request_count() == 1);
    CHECK(lines_of(here.read("out.jsonl")).size() == 20);
    is_spent = false;
    CHECK(here.run(job).exit_code == 0);
    CHECK(lines_of(here.read("out.jsonl")).size() == 40);
}
