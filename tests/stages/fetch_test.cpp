#include "support/nginx.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

Finished fetch(const Workspace& here, const std::string& url, const std::string& options = "",
               const std::string& keys = "") {
    return here.run_stages({"read: {records: [{url: '" + url + "'}]}", "fetch: {" + options + "}\n  " + keys,
                            "decode: {type: text/plain}"});
}

void answer_ok(Exchange& exchange) { exchange.respond(200, "ok"); }

std::string gzipped(const std::string& command) { return Workspace().shell(command + " | gzip").out; }

}  // namespace

TEST_CASE("a response's facts go under http, and connections are kept alive") {
    const HttpServer server([](Exchange& exchange) {
        exchange.respond(200, "hello", "Content-Type: Text/Plain; charset=utf-8\r\nETag: x\r\nOther: y\r\n");
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(50));
    const Finished run =
        here.run_stages({"read: {path: ids.txt}", "fetch: {url: '" + server.url("/{{line}}") +
                                                      "', keep_headers: [ETag]}\n  concurrency: 1"});
    CHECK(lines_of(run.out).at(7) == R"({"line":"7","http":{"status":200,"url":")" + server.url("/7") +
                                         R"(","type":"text/plain","headers":{"etag":"x"}}})");
    CHECK(server.connections() == 1);
}

TEST_CASE("fields stay text in a URL, a header and a body") {
    const HttpServer server(answer_ok);
    const Workspace here;
    const std::string source =
        R"(read: {records: [{q: "a/b?c=d#e f", n: [1.10], h: fine}, {q: x, n: 1, h: "a\r\nX-Evil: 1"}]})";
    here.run_stages(
        {source, "fetch: {url: '" + server.url("/é {{q}}") +
                     "', headers: {X-Note: '{{h}}'}, json: {n: '{{n}}', s: 'q={{q}}', k: [5, '5']}}"});
    CHECK(field(here.failures(), "error.kind") == "header");
    REQUIRE(server.request_count() == 1);
    const HttpRequest request = server.requests().front();
    CHECK(request.method == "POST");
    CHECK(request.target == "/%C3%A9%20a%2Fb%3Fc%3Dd%23e%20f");
    CHECK(request.header("x-note") == "fine");
    CHECK(request.header("content-type") == "application/json");
    CHECK(request.body == R"({"n":[1.10],"s":"q=a/b?c=d#e f","k":[5,"5"]})");

    here.run_stages(
        {"read: {records: [{q: a&b}]}",
         "fetch: {url: '" + server.url() +
             "', method: put, body: 'q={{q}}', headers: {Content-Type: application/x-www-form-urlencoded}}"});
    CHECK(server.requests().back().method == "PUT");
    CHECK(server.requests().back().body == "q=a%26b");
}

TEST_CASE("a status that is not accepted fails after one attempt") {
    const int status = GENERATE(400, 401, 404);
    const HttpServer server([&](Exchange& exchange) { exchange.respond(status, "no such id"); });
    const Workspace here;
    CHECK(fetch(here, server.url()).exit_code == 1);
    CHECK_THAT(field(here.failures(), "error.message"),
               Contains(std::to_string(status)) && Contains("no such id"));
    CHECK(server.request_count() == 1);
    CHECK(field(fetch(here, server.url(), "accept: [2xx, 4xx]").out, "text") == "no such id");
    CHECK(field(fetch(here, server.url(), "accept: 4xx, method: HEAD").out, "text").empty());
}

TEST_CASE("a gzip body is inflated") {
    const std::string body = gzipped("seq 0 99999");
    const HttpServer server(
        [&](Exchange& exchange) { exchange.respond(200, body, "Content-Encoding: gzip\r\n"); });
    CHECK((field(fetch(Workspace(), server.url()).out, "text") == numbered_lines(100'000)));
    CHECK_THAT(server.requests().front().header("accept-encoding"), Contains("gzip"));
}

TEST_CASE("a broken, endless or slow body is a failure and never a short document") {
    const std::string cut = gzipped("seq 100000").substr(0, 5000);
    const std::string bomb = gzipped("head -c 50000000 /dev/zero");
    const HttpServer server([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (target == "/cut" || target == "/bomb")
            return exchange.respond(200, target == "/cut" ? cut : bomb, "Content-Encoding: gzip\r\n");
        exchange.send(target == "/short" ? "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nabc"
                                         : "HTTP/1.1 200 OK\r\n\r\n");
        for (int left = 3000; left > 0 && target == "/endless" && exchange.send(repeated("x", 65536)); --left)
            continue;
        for (int left = 3000; left > 0 && target == "/drip" && exchange.send("x"); --left)
            std::this_thread::sleep_for(10ms);
    });
    const auto [path, kind] = GENERATE(table<std::string, std::string>({{"/short", "network"},
                                                                        {"/cut", "corrupt"},
                                                                        {"/bomb", "too_large"},
                                                                        {"/endless", "too_large"},
                                                                        {"/drip", "timeout"}}));
    const Workspace here;
    CHECK(
        fetch(here, server.url(path), "max_size: 1MiB", path == "/drip" ? "timeout: 100ms" : "").out.empty());
    CHECK(field(here.failures(), "error.kind") == kind);
}

TEST_CASE("redirects are followed, and another origin gets no credentials") {
    const HttpServer other(answer_ok);
    const HttpServer first([&](Exchange& exchange) {
        const bool hops = exchange.request.target == "/a/start";
        exchange.respond(hops ? 307 : 302, "moved",
                         "Location: " + (hops ? "../next?x=1" : other.url("/end")) + "\r\n");
    });
    const Workspace here;
    const Finished run = fetch(here, first.url("/a/start"),
                               "headers: {X-Api-Key: k, Authorization: a}, body: data, hosts: ['*']");
    CHECK(field(run.out, "http.url") == other.url("/end"));
    const HttpRequest same_origin = first.requests().at(1);
    CHECK(same_origin.target == "/next?x=1");
    CHECK(same_origin.body == "data");
    CHECK(same_origin.header("x-api-key") == "k");
    const HttpRequest elsewhere = other.requests().at(0);
    CHECK(elsewhere.method == "GET");
    CHECK((elsewhere.header("x-api-key") + elsewhere.header("authorization") + elsewhere.body).empty());

    fetch(here, first.url("/next"), "hosts: ['127.0.0.1:" + std::to_string(first.port()) + "']");
    CHECK(field(here.failures(), "error.kind") == "host");
    fetch(here, other.url(), "hosts: ['*.example.com']");
    CHECK(field(here.failures(), "error.kind") == "host");
    CHECK(other.request_count() == 1);
}

TEST_CASE("a redirect to a file or in a circle fails") {
    const Workspace here;
    here.write("private.txt", "private");
    const bool circles = GENERATE(true, false);
    const std::string location = circles ? "#again" : "file://" + (here.folder() / "private.txt").string();
    const HttpServer server(
        [&](Exchange& exchange) { exchange.respond(301, "", "Location: " + location + "\r\n"); });
    CHECK(fetch(here, server.url("/a/b")).out.empty());
    CHECK(field(here.failures(), "error.kind") == "redirect");
    CHECK(server.request_count() == (circles ? 11 : 1));
    CHECK(server.requests().back().target == "/a/b");
}

TEST_CASE("a POST whose reused connection closes is sent again only if it is idempotent") {
    const bool idempotent = GENERATE(false, true);
    std::atomic<int> seen = 0;
    const HttpServer server([&](Exchange& exchange) {
        if (++seen != 2) exchange.respond(200);
    });
    const Finished run = Workspace().run_stages(
        {"read: {records: [a, b]}", "fetch: {url: '" + server.url() + "', body: '{{line}}', idempotent: " +
                                        (idempotent ? "true" : "false") + "}\n  concurrency: 1"});
    CHECK(run.exit_code == (idempotent ? 0 : 2));
    CHECK(seen == (idempotent ? 3 : 2));
}

TEST_CASE("a certificate is verified") {
    const Nginx server({.server = "return 200 $server_protocol;", .tls = true});
    Workspace here;
    CHECK(fetch(here, server.url()).exit_code == 1);
    CHECK(field(here.failures(), "error.kind") == "tls");
    CHECK(field(fetch(here, server.url(), "ca_file: " + server.certificate()).out, "text") == "HTTP/2.0");
    here.environment = {"SSL_CERT_FILE=" + server.certificate()};
    CHECK(fetch(here, server.url()).exit_code == 0);
}

TEST_CASE("a proxy in the environment is used") {
    const HttpServer proxy(answer_ok);
    const HttpServer origin(answer_ok);
    Workspace here;
    here.environment = {"http_proxy=" + proxy.url()};
    CHECK(fetch(here, origin.url("/page")).exit_code == 0);
    CHECK(proxy.requests().at(0).target == origin.url("/page"));
    CHECK(origin.request_count() == 0);
}

TEST_CASE("calls to a named host reach their cap, though look-ups are fewer") {
    const HttpServer* self = nullptr;
    const HttpServer server([&](Exchange& exchange) {
        exchange.respond(eventually([&] { return self->in_flight().peak() >= 100; }) ? 200 : 400);
    });
    self = &server;
    const Workspace here;
    here.write("ids.txt", numbered_lines(100));
    const std::string url = "http://localhost:" + std::to_string(server.port());
    CHECK(here.run_stages({"read: {path: ids.txt}", "fetch: {url: '" + url + "'}\n  concurrency: 100"})
              .exit_code == 0);
}

TEST_CASE("a secret reaches the server and nothing else") {
    const HttpServer server([](Exchange& exchange) {
        const std::string echo = exchange.request.target + " " + exchange.request.header("authorization");
        exchange.respond(exchange.request.target.starts_with("/good") ? 200 : 403, echo,
                         "Echo: " + echo + "\r\n");
    });
    Workspace here;
    here.environment = {"API_KEY=hunter2-header", "QUERY_KEY=hunter2+query", "PASSWORD=hunter2-password"};
    const Finished run =
        here.run_stages({"read: {records: [good, bad]}",
                         "fetch: {url: 'http://me:${PASSWORD}@127.0.0.1:" + std::to_string(server.port()) +
                             "/{{line}}?key=${QUERY_KEY}', keep_headers: '*', headers: {Authorization: "
                             "'Bearer ${API_KEY}'}}"});
    CHECK(server.requests().at(0).header("authorization") == "Bearer hunter2-header");
    CHECK(field(run.out, "http.url") == server.url("/good?key=${QUERY_KEY}"));
    CHECK_THAT(here.failures(), Contains("${API_KEY}"));
    CHECK_THAT(run.out + run.err + here.failures() + here.report() + here.weirline({"check", "job.yaml"}).out,
               !Contains("hunter2"));
}

TEST_CASE("a cap above the limit on open files raises it, or is refused before the run") {
    const HttpServer server(answer_ok);
    const Workspace here;
    here.write("job.yaml", "stages: [read: {records: [a]}, {fetch: {url: '" + server.url() +
                               "'}, concurrency: 300}, write: {path: '-'}]");
    CHECK_THAT(here.shell("ulimit -n 100; $WEIRLINE run job.yaml").err, Contains("ulimit -n"));
    CHECK(server.request_count() == 0);
    CHECK(here.shell("ulimit -Sn 100; $WEIRLINE run job.yaml").exit_code == 0);
}
