#include "lib/http/private_address.hpp"
#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

namespace weirline::testing {
namespace {

using Catch::Contains;

void answer_plainly(Exchange& exchange) { exchange.respond(200, "{}"); }

std::string url_at(std::string_view host, const HttpServer& server, std::string_view path = "/") {
    return fmt::format("http://{}:{}{}", host, server.port(), path);
}

void use_stand_in_resolver(Workspace& here) {
    REQUIRE(std::filesystem::exists(WEIRLINE_STAND_IN_RESOLVER));
    here.environment = {"LD_PRELOAD=" WEIRLINE_STAND_IN_RESOLVER, "ASAN_OPTIONS=verify_asan_link_order=0",
                        "http_proxy=", "all_proxy=", "no_proxy=none.test"};
}

Finished fetch_one(const Workspace& here, const std::string& url, const std::string& options = "") {
    return here.run_stages({"read: {records: [{}]}", fmt::format("fetch: {{url: '{}', {}}}", url, options)});
}

void check_refused(const Workspace& here) {
    CHECK(field(here.failures(), "error.kind") == "host");
    CHECK_THAT(field(here.failures(), "error.message"), Contains("\"hosts\""));
}

}  // namespace

TEST_CASE("a request with a secret needs hosts if a field gives its host") {
    const std::string options = GENERATE(
        "url: '{{data.next}}', headers: {Authorization: 'Bearer ${API_KEY}'}",
        "url: '{{data.next}}', headers: {Authorization: 'Bearer typed-in'}",
        "url: '{{data.next}}', headers: {Authorization: 'Bearer {{login}}'}",
        "url: '{{data.next}}', headers: {X-Login: '${UNSET_KEY:-}'}", "headers: {Cookie: 'a=b'}",
        "url: '{{data.next}}?key=typed-in'", "url: 'http://{{tenant}}.test/${API_KEY}'",
        "url: 'http://api.test{{path}}', json: {login: ['${API_KEY}']}", "body: 'client_secret=${PLAIN}'");
    CAPTURE(options);
    Workspace here;
    here.environment = {"API_KEY=open-sesame", "PLAIN=plain-value"};
    const auto check = [&](const std::string& hosts) {
        here.write("job.yaml",
                   "stages: [read: {records: [{}]}, fetch: {" + options + hosts + "}, write: {path: '-'}]");
        return here.weirline({"check", "job.yaml"});
    };
    CHECK(check("").exit_code == 78);
    CHECK_THAT(check("").err, Contains("job.yaml:1:") && Contains("\"hosts\""));
    CHECK(check(", hosts: ['*']").exit_code == 0);
}

TEST_CASE("a request needs no hosts if its host is fixed or it holds no secret") {
    const std::string options =
        GENERATE("url: 'http://api.test/{{path|raw}}', headers: {Authorization: 'Bearer abc'}",
                 "headers: {Accept-Language: '${lang:-en}', Idempotency-Key: '{{@key}}'}");
    const Workspace here;
    here.write("job.yaml", "stages: [read: {records: [{}]}, fetch: {" + options + "}, write: {path: '-'}]");
    CHECK(here.weirline({"check", "job.yaml"}).exit_code == 0);
}

TEST_CASE("a host outside hosts fails its record alone, and a star allows it") {
    const HttpServer listed(answer_plainly);
    const HttpServer other(answer_plainly);
    const Workspace here;
    const auto run = [&](const std::string& hosts) {
        return here.run_stages(
            {fmt::format("read: {{records: [{{url: '{}'}}, {{url: '{}'}}]}}", listed.url(), other.url()),
             "fetch: {headers: {Authorization: 'Bearer open-sesame'}, hosts: ['" + hosts + "']}"});
    };
    CHECK(run(fmt::format("127.0.0.1:{}", listed.port())).exit_code == 2);
    check_refused(here);
    CHECK(listed.request_count() == 1);
    CHECK(other.connections() == 0);
    CHECK(run("*").exit_code == 0);
    CHECK(other.requests().at(0).header("authorization") == "Bearer open-sesame");
}

TEST_CASE("a body with a secret follows a redirect or a next page to another origin only with hosts") {
    const int status = GENERATE(307, 200);
    const HttpServer other(answer_plainly);
    const HttpServer first([&](Exchange& exchange) {
        exchange.respond(status, "",
                         fmt::format("Location: {0}\r\nLink: <{0}>; rel=next\r\n", other.url("/")));
    });
    Workspace here;
    here.environment = {"CLIENT_SECRET=open-sesame"};
    const std::string options = "json: {login: '${CLIENT_SECRET}'}, pages: {next: link}";
    fetch_one(here, first.url(), options);
    check_refused(here);
    CHECK(other.connections() == 0);
    CHECK(fetch_one(here, first.url(), options + ", hosts: [127.0.0.1]").exit_code == 0);
    CHECK_THAT(other.requests().at(0).body, Contains("open-sesame"));
}

TEST_CASE("a redirect or a next page from a public address leads to a private one only if hosts names it") {
    const int status = GENERATE(302, 200);
    const std::string host = GENERATE("inside.test", "127.0.0.1");
    CAPTURE(status, host);
    const HttpServer inside(answer_plainly);
    const HttpServer site([&](Exchange& exchange) {
        exchange.respond(status, "",
                         fmt::format("Location: {0}\r\nLink: <{0}>; rel=next\r\n", url_at(host, inside)));
    });
    Workspace here;
    use_stand_in_resolver(here);
    for (const std::string hosts : {"", ", hosts: ['*']"}) {
        CHECK(fetch_one(here, url_at("public.test", site), "pages: {next: link}" + hosts).exit_code != 0);
        check_refused(here);
        here.weirline({"retry", "job.yaml"});
        check_refused(here);
    }
    CHECK(inside.connections() == 0);

    CHECK(fetch_one(here, url_at("public.test", site), "pages: {next: link}, hosts: ['*', " + host + "]")
              .exit_code == 0);
    CHECK(fetch_one(here, url_at("inside.test", site), "pages: {next: link}").exit_code == 0);
    CHECK(inside.request_count() == 2);
}

TEST_CASE("a redirect from a public address takes any public connection, but no open private one") {
    const HttpServer inside(answer_plainly);
    const HttpServer site([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (target == "/end") return exchange.respond(200);
        exchange.respond(302, "",
                         "Location: " + (target == "/in" ? url_at("inside.test", inside) : "/end") + "\r\n");
    });
    Workspace here;
    use_stand_in_resolver(here);
    here.write("urls.txt", url_at("inside.test", inside) + "\n" + url_at("public.test", site, "/out") + "\n" +
                               url_at("public.test", site, "/in") + "\n");
    const Finished run = here.run(
        "stages: [read: {path: urls.txt, field: url}, {fetch: {connections: 4}, concurrency: 1}, write: "
        "{path: '-'}]");
    CHECK(lines_of(run.out).size() == 2);
    check_refused(here);
    CHECK(inside.request_count() == 1);
}

TEST_CASE("behind a private proxy, a redirect is judged by the host in its URL") {
    const HttpServer inside(answer_plainly);
    const HttpServer proxy([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (target.ends_with("/end")) return exchange.respond(200);
        exchange.respond(302, "",
                         "Location: " + (target.ends_with("/in") ? inside.url("/") : "/end") + "\r\n");
    });
    Workspace here;
    use_stand_in_resolver(here);
    std::ranges::replace(here.environment, std::string("http_proxy="), "http_proxy=" + proxy.url());
    CHECK(fetch_one(here, "http://public.test/out").exit_code == 0);
    fetch_one(here, "http://public.test/in");
    check_refused(here);
    CHECK(proxy.request_count() == 3);
}

TEST_CASE("an entry of a public sitemap leads to no private address") {
    const bool keeps_entry = GENERATE(true, false);
    const HttpServer inside(answer_plainly);
    const HttpServer pages(answer_plainly);
    const HttpServer site([&](Exchange& exchange) {
        exchange.respond(200,
                         fmt::format("<urlset><url><loc>{}</loc></url><url><loc>{}</loc></url></urlset>",
                                     url_at("inside.test", inside), url_at("public.test", pages)),
                         "Content-Type: application/xml\r\n");
    });
    Workspace here;
    use_stand_in_resolver(here);
    const auto run = [&](const std::string& host) {
        return here.run_stages({"read: {records: [{}]}", "fetch: {url: '" + url_at(host, site) + "'}",
                                "decode",
                                fmt::format("transform: {{set: {{url: sitemap.loc}}, keep: [url{}]}}",
                                            keeps_entry ? ", sitemap" : ""),
                                "fetch: {}"});
    };
    CHECK(run("public.test").exit_code == 2);
    check_refused(here);
    if (keeps_entry) CHECK_THAT(here.weirline({"retry", "job.yaml"}).err, Contains("a public address"));
    CHECK(pages.request_count() == 1);
    CHECK(inside.connections() == 0);
    CHECK(run("inside.test").exit_code == 0);
}

TEST_CASE("what a public address sent may go to a private host that the file gives") {
    const HttpServer server(answer_plainly);
    Workspace here;
    use_stand_in_resolver(here);
    CHECK(here.run_stages({"read: {records: [{}]}", "fetch: {url: '" + url_at("public.test", server) + "'}",
                           "fetch: {url: '" + url_at("inside.test", server, "/{{http.status}}") + "'}"})
              .exit_code == 0);
}

// Text only: nothing is looked up or sent.
TEST_CASE("loopback, private and link-local addresses are told from public ones") {
    for (const char* host : {"127.8.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "172.31.0.1", "192.168.1.1",
                             "169.254.0.1", "100.64.0.1", "[::1]", "::", "fd12::1", "fe80::1%lo",
                             "::ffff:10.0.0.1", "64:ff9b::a00:1", "localhost.", "app.localhost"}) {
        CAPTURE(host);
        CHECK(stages::is_private_host(host));
    }
    for (const char* host : {"203.0.113.7", "172.15.0.1", "172.32.0.1", "100.128.0.1", "[2001:db8::1]",
                             "::ffff:203.0.113.7", "example.com", "10.example.com"}) {
        CAPTURE(host);
        CHECK_FALSE(stages::is_private_host(host));
    }
}

}  // namespace weirline::testing
