// What RFC 9110, RFC 9112 and RFC 8288 ask of a client.

#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;

namespace {

Finished call_once(const Workspace& here, const HttpServer& server, const std::string& options) {
    return here.run_stages(
        {R"(read: {records: [{odd: "a\x7Fb"}]})",
         "fetch: {url: '" + server.url("/") + "', " + options + "}\n  retry: {backoff: 1ms}",
         "decode: {type: text/plain}"});
}

}  // namespace

TEST_CASE("a redirect keeps or drops the method, the body and its headers together") {
    const auto [status, method, becomes] =
        GENERATE(table<int, std::string, std::string>({{301, "POST", "GET"},
                                                       {302, "POST", "GET"},
                                                       {302, "PUT", "PUT"},
                                                       {303, "PUT", "GET"},
                                                       {307, "POST", "POST"},
                                                       {308, "POST", "POST"}}));
    const HttpServer server([status = status](Exchange& exchange) {
        exchange.respond(exchange.request.target == "/" ? status : 200, "", "Location: /next\r\n");
    });
    call_once(Workspace(), server,
              "method: " + method + ", body: hi, headers: {Content-Language: en, X-Own: kept}");
    const HttpRequest second = server.requests().at(1);
    CHECK(second.method == becomes);
    CHECK(second.body == (becomes == "GET" ? "" : "hi"));
    CHECK(second.header("content-language") == (becomes == "GET" ? "" : "en"));
    CHECK(second.header("x-own") == "kept");
}

TEST_CASE("headers are those of the final head, without interim ones and trailers") {
    const HttpServer server([](Exchange& exchange) {
        exchange.send(
            "HTTP/1.1 103 Early Hints\r\nEarly: 1\r\n\r\nHTTP/1.1 200 OK\r\nA: 1\r\nTransfer-Encoding: "
            "chunked\r\n"
            "A: 2\r\n folded\r\n\r\n2\r\nok\r\n0\r\nA: 3\r\nLate: 1\r\n\r\n");
    });
    CHECK(field(call_once(Workspace(), server, "keep_headers: '*'").out, "http.headers") ==
          R"({"a":"1, 2 folded","transfer-encoding":"chunked"})");
}

TEST_CASE("a response without content is empty, whatever length and coding it names") {
    const auto [method, head] = GENERATE(table<std::string, std::string>({
        {"HEAD", "200 OK\r\nContent-Length: 999999999999"},
        {"GET", "304 Not Modified\r\nContent-Length: 999999999999"},
        {"GET", "204 No Content"},
        {"GET", "200 OK\r\nContent-Length: 0"},
    }));
    const HttpServer server([head = head](Exchange& exchange) {
        exchange.send("HTTP/1.1 " + head + "\r\nContent-Encoding: gzip\r\n\r\n");
        exchange.hang();
    });
    CHECK(field(call_once(Workspace(), server, "accept: [2xx, 304], method: " + method).out, "text").empty());
}

TEST_CASE("a range is asked for unpacked") {
    const HttpServer server([](Exchange& exchange) { exchange.respond(206, "ab"); });
    call_once(Workspace(), server, "headers: {Range: bytes=0-1}");
    CHECK(server.requests().at(0).header("accept-encoding").empty());
}

TEST_CASE("DEL is a control character, and fits in no header") {
    const HttpServer server([](Exchange& exchange) { exchange.respond(200); });
    const Workspace here;
    call_once(here, server, "headers: {X-Own: '{{odd}}'}");
    CHECK(field(here.failures(), "error.kind") == "header");
}

TEST_CASE("a 413 with Retry-After is repeated, and so is a TRACE") {
    const auto [method, status, headers, calls] = GENERATE(table<std::string, int, std::string, std::size_t>(
        {{"PUT", 413, "", 1}, {"PUT", 413, "Retry-After: 0\r\n", 3}, {"TRACE", 503, "", 3}}));
    const HttpServer server(
        [status = status, headers = headers](Exchange& exchange) { exchange.respond(status, "", headers); });
    call_once(Workspace(), server, "method: " + method);
    CHECK(server.request_count() == calls);
}

TEST_CASE("a link's second rel, and a link of another resource, lead to no page") {
    const HttpServer server([](Exchange& exchange) {
        exchange.respond(
            200, "",
            exchange.request.target != "/"
                ? ""
                : "Link: </a>; rel=prev; rel=next, </b>; rel=next; anchor=\"/other\", </c>; rel=next\r\n");
    });
    call_once(Workspace(), server, "pages: {next: link}");
    CHECK(server.requests().at(1).target == "/c");
}
