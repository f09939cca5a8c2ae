// What the web sends and browsers take: international names, content codings and redirects.

#include "stages/decode_files.hpp"
#include "support/http_server.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

const std::string weirs = repeated("weir ", 20'000);
const std::string weirs_in_brotli =
    "\x5B\x9F\x86\x01\x40\x60\x03\x8E\x34\x97\x20\x5D\x8E\xD7\xA2\xA8\xF2\x0B\xB8\x0D";

// Without the wrapper, whose header has no name here.
std::string raw_deflate(const std::string& bytes) { return without_last(gzip(bytes), 8).substr(10); }

Finished fetch_text(const Workspace& here, const std::string& url, const std::string& options = "") {
    return here.run_stages({"read: {records: [{url: '" + url + "'}]}", "fetch: {" + options + "}\n  retry: 1",
                            "decode: {type: text/plain}"});
}

// The proxy sees each name as it would be looked up, and no name resolves without it.
void use_proxy(Workspace& here, const HttpServer& proxy) {
    here.environment = {"LD_PRELOAD=" WEIRLINE_STAND_IN_RESOLVER, "ASAN_OPTIONS=verify_asan_link_order=0",
                        "http_proxy=" + proxy.url(), "no_proxy=none.test", "LC_ALL=C"};
}

}  // namespace

TEST_CASE("an international host name is called in its ASCII form") {
    const auto [name, ascii] =
        GENERATE(table<std::string, std::string>({{"bücher.test", "xn--bcher-kva.test"},
                                                  {"BÜCHER。test", "xn--bcher-kva.test"},
                                                  {"b%C3%BCcher.test", "xn--bcher-kva.test"},
                                                  {"faß.test", "xn--fa-hia.test"},
                                                  {"☃.test", "xn--n3h.test"}}));
    const HttpServer proxy([](Exchange& exchange) { exchange.respond(200, "ok"); });
    Workspace here;
    use_proxy(here, proxy);
    CHECK(field(fetch_text(here, "http://" + name + "/é").out, "http.url") == "http://" + ascii + "/%C3%A9");
    CHECK(proxy.requests().at(0).header("host") == ascii);
}

TEST_CASE("both forms of an international name are one host, in hosts and in redirects") {
    const std::string hosts = GENERATE("'*.Bücher.test'", "'*.xn--bcher-kva.test'", "'www.bücher.test:80'");
    const HttpServer proxy([](Exchange& exchange) {
        const bool is_first = exchange.request.target.ends_with("/1");
        exchange.respond(is_first ? 302 : 200, "ok", "Location: //www.bücher.test/2\r\n");
    });
    Workspace here;
    use_proxy(here, proxy);
    CHECK(fetch_text(here, "http://www.xn--bcher-kva.test/1", "headers: {X-Key: k}, hosts: [" + hosts + "]")
              .exit_code == 0);
    CHECK(proxy.requests().at(1).header("x-key") == "k");
}

TEST_CASE("a name that is mapped to another URL is refused") {
    const HttpServer proxy([](Exchange& exchange) { exchange.respond(200); });
    Workspace here;
    use_proxy(here, proxy);
    fetch_text(here, "http://a.test／ü.b.test/");
    CHECK(field(here.failures(), "error.kind") == "url");
}

TEST_CASE("content codings are undone, and a label that names none is ignored") {
    const auto [codings, body] = GENERATE(table<std::string, std::string>({
        {"br", weirs_in_brotli},
        {"zstd", zstd(weirs)},
        {"deflate", raw_deflate(weirs)},
        {"UTF-8", weirs},
        {"none, identity", weirs},
        {"utf-8, GZIP", gzip(weirs)},
        {"br,gzip, zstd", zstd(gzip(weirs_in_brotli))},
        {"gzip, gzip", gzip(gzip(weirs))},
        {"gzip, gzip", gzip(weirs)},
    }));
    CAPTURE(codings);
    const std::string header = "Content-Type: text/plain\r\nContent-Encoding: " + codings;
    const HttpServer server(
        [&, body = body](Exchange& exchange) { exchange.respond(200, body, header + "\r\n"); });
    const Workspace here;
    CHECK(bool(field(fetch_text(here, server.url()).out, "text") == weirs));
    CHECK(bool(field(decode(here, "a.warc", warc_response("http://a.test/", header, body)).out, "text") ==
               weirs));
}

TEST_CASE("a body whose codings cannot be undone within bounds fails") {
    const auto [codings, body, message] = GENERATE(table<std::string, std::string, std::string>({
        {"br", weirs_in_brotli, "larger than max_size"},
        {"br, gzip", gzip(weirs_in_brotli), "larger than max_size"},
        {"br", weirs_in_brotli.substr(0, 6), "cut short"},
        {"br", "\xFF\xFF\xFF\xFF\xFF\xFF", "Brotli"},
        {"compress", "x", "cannot undo"},
        {repeated("gzip,", 6), "x", "more than 5"},
    }));
    const HttpServer server([codings = codings, body = body](Exchange& exchange) {
        exchange.respond(200, body, "Content-Encoding: " + codings + "\r\n");
    });
    const Workspace here;
    fetch_text(here, server.url(), "max_size: 10KiB");
    CHECK_THAT(field(here.failures(), "error.message"), Contains(message));
}

TEST_CASE("a redirect to another origin keeps the harmless headers that hold no secret") {
    const HttpServer other([](Exchange& exchange) { exchange.respond(200); });
    const HttpServer first(
        [&](Exchange& exchange) { exchange.respond(301, "", "Location: " + other.url() + "\r\n"); });
    Workspace here;
    here.environment = {"API_KEY=open-sesame"};
    fetch_text(here, first.url(),
               "hosts: ['*'], headers: {User-Agent: ours, accept: text/csv, Prefer: '${API_KEY}', "
               "Authorization: a, X-Own: b}");
    const HttpRequest second = other.requests().at(0);
    CHECK(second.header("user-agent") == "ours");
    CHECK(second.header("accept") == "text/csv");
    CHECK((second.header("prefer") + second.header("authorization") + second.header("x-own")).empty());
}

TEST_CASE("a cursor that is a URL is followed, though param is set") {
    const auto [cursor, target] = GENERATE(table<std::string, std::string>(
        {{"whole", "/list?p=2"}, {"/list?p=2", "/list?p=2"}, {"/9j+A==", "/?c=%2F9j%2BA%3D%3D"}}));
    const HttpServer server([cursor = cursor](Exchange& exchange) {
        const std::string next =
            cursor == "whole" ? "http://" + exchange.request.header("host") + "/list?p=2" : cursor;
        exchange.respond(200, exchange.request.target == "/" ? R"({"next": ")" + next + "\"}" : "{}");
    });
    fetch_text(Workspace(), server.url("/"), "pages: {next: next, param: c}");
    CHECK(server.requests().at(1).target == target);
}
