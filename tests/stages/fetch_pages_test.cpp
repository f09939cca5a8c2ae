#include "support/nginx.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished walk(const Workspace& here, const std::string& url, const std::string& options) {
    return here.run_stages({"read: {records: [{url: '" + url + "'}]}",
                            "fetch: {" + options + "}\n  retry: {backoff: 1ms}", "decode: {type: json}"});
}

Strings targets(const HttpServer& server) {
    Strings all;
    for (const HttpRequest& request : server.requests()) all.push_back(request.target);
    return all;
}

int page_of(const Exchange& exchange) {
    const std::string& target = exchange.request.target;
    return target.find('=') == std::string::npos ? 1 : std::stoi(target.substr(target.rfind('=') + 1));
}

void count_on(Exchange& exchange) {
    exchange.respond(200, fmt::format(R"({{"next": {}}})", page_of(exchange) + 1));
}

}  // namespace

TEST_CASE("pages follow a Link header, and a failed page alone is fetched again") {
    std::atomic<bool> failed = false;
    const HttpServer server([&](Exchange& exchange) {
        const int page = page_of(exchange);
        if (page == 2 && !failed.exchange(true)) return exchange.respond(503);
        std::string links = "Link: </a,b?p=9>; title=\"x; rel=next, <y>\"; rel=last\r\n";
        if (page < 3) links += fmt::format("Link: <?p={}>; REL=\"other Next\"\r\n", page + 1);
        exchange.respond(200, std::to_string(page), links);
    });
    const Finished run = walk(Workspace(), server.url("/list"), "pages: {next: link}");
    CHECK(run.exit_code == 0);
    CHECK(sorted(column(run.out, "data")) == Strings{"1", "2", "3"});
    CHECK(sorted(column(run.out, "http.page")) == Strings{"1", "2", "3"});
    CHECK(targets(server) == Strings{"/list", "/list?p=2", "/list?p=2", "/list?p=3"});
}

TEST_CASE("a cursor is sent as a parameter, and stays text") {
    const std::string end = GENERATE("{}", R"({"meta": {"next": null}})", R"({"meta": {"next": ""}})");
    const HttpServer server([&](Exchange& exchange) {
        exchange.respond(200,
                         exchange.request.target.ends_with("n=5") ? R"({"meta": {"next": "a&b=c #"}})" : end);
    });
    CHECK(walk(Workspace(), server.url("/?after=&n=5"), "pages: {next: meta.next, param: after}").exit_code ==
          0);
    CHECK(targets(server) == Strings{"/?after=&n=5", "/?n=5&after=a%26b%3Dc%20%23"});
}

TEST_CASE("a next page on another origin gets no credentials, and must be among the hosts") {
    const HttpServer other([](Exchange& exchange) { exchange.respond(200, "{}"); });
    const HttpServer first(
        [&](Exchange& exchange) { exchange.respond(200, R"({"next": ")" + other.url("/2") + "\"}"); });
    const Workspace here;
    walk(here, first.url(), "pages: {next: next}, headers: {X-Key: secret}, hosts: ['*']");
    CHECK(other.requests().at(0).header("x-key").empty());
    walk(here, first.url(), fmt::format("pages: {{next: next}}, hosts: ['127.0.0.1:{}']", first.port()));
    CHECK(field(here.failures(), "error.kind") == "host");
    CHECK(other.request_count() == 1);
}

TEST_CASE("a cursor that repeats fails its record after the pages so far") {
    const HttpServer server([](Exchange& exchange) {
        exchange.respond(200, fmt::format(R"({{"next": {}}})", page_of(exchange) == 2 ? 3 : 2));
    });
    const Workspace here;
    CHECK(lines_of(walk(here, server.url(), "pages: {next: next, param: c}").out).size() == 3);
    CHECK_THAT(here.failures(), Contains("the cursor repeats"));
    CHECK(number(here.failures(), "emitted") == 3);
}

TEST_CASE("pages stop at max, and the run says so") {
    const HttpServer server(count_on);
    const Finished run = walk(Workspace(), server.url(), "pages: {next: next, param: c, max: 4}");
    CHECK(run.exit_code == 0);
    CHECK(server.request_count() == 4);
    CHECK_THAT(run.err, Contains("pages.max"));
}

TEST_CASE("a path that never leads to a second page is pointed out") {
    const HttpServer server(count_on);
    CHECK_THAT(walk(Workspace(), server.url(), "pages: {next: nxet, param: c}").err,
               Contains("check pages.next"));
}

TEST_CASE("pages are fetched only as there is room") {
    const HttpServer server(count_on);
    const Workspace here;
    const auto run = here.start(fmt::format(R"(stages:
      - read: {{records: [{{url: '{}'}}]}}
      - fetch: {{pages: {{next: next, param: c}}}}
      - {{write: {{path: out.jsonl}}, buffer: 4, rate: 1/h}})",
                                            server.url()));
    REQUIRE(eventually([&] { return server.request_count() >= 5; }));
    CHECK(settled_value([&] { return server.request_count(); }) <= 1 + 4 + 1);
}
