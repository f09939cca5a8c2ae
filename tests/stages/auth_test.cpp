#include "stages/provider.hpp"
#include "state/killing.hpp"

namespace weirline::testing::runs::auth {
namespace {

std::string pipeline(const HttpServer& server, const std::string& entry,
                     const std::string& keys = "concurrency: 1") {
    return fmt::format(R"(
state: s
auth: {{api: {{token_url: "{0}/token", client_id: app, client_secret: client-secret, {1}}}}}
stages:
  - read: {{path: ids.txt, field: id}}
  - {{fetch: {{url: "{0}/{{{{id}}}}", auth: api}}, {2}}}
  - decode
  - write: {{path: out.jsonl}}
)",
                       server.url(), entry, keys);
}

std::function<void(Exchange&)> guarded_by(Tokens& tokens, std::size_t most_uses = SIZE_MAX) {
    return [&tokens, most_uses](Exchange& exchange) {
        if (exchange.request.target == "/token") return tokens.grant(exchange);
        exchange.respond(tokens.accepts(exchange, most_uses) ? 200 : 401, "text");
    };
}

}  // namespace

TEST_CASE("when a token expires under 200 calls in flight, it is renewed once") {
    Tokens tokens;
    std::atomic<int> refused = 0;
    const HttpServer server([&](Exchange& exchange) {
        if (exchange.request.target == "/token") return tokens.grant(exchange);
        if (exchange.request.header("authorization") != "Bearer access-1")
            return exchange.respond(200, "text");
        ++refused;
        eventually([&] { return refused == 200; });
        exchange.respond(401);
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(400));
    CHECK_THAT(here.run(pipeline(server, "scope: [read, list]", "concurrency: 200, retry: 1")), Exits(0));
    CHECK(refused == 200);
    CHECK(tokens.granted() == 2);
    const HttpRequest asked = server.requests().front();
    CHECK(asked.body == "grant_type=client_credentials&scope=read%20list");
    CHECK(asked.header("authorization") == "Basic YXBwOmNsaWVudC1zZWNyZXQ=");
}

TEST_CASE("both grants work against Authlib, on two nights") {
    const std::string method = GENERATE("client_secret_basic", "client_secret_post");
    const Workspace here;
    Process server({"/usr/bin/python3", WEIRLINE_SOURCE "/tests/stages/authlib_server.py", method},
                   here.folder());
    const std::string url = "http://127.0.0.1:" + server.read_line();
    here.write("job.yaml", replaced(R"(
auth:
  own: &client {token_url: "URL/token", client_id: app, client_secret: a+secret/with=signs, scope: read}
  users: {<<: *client, refresh_token: first-refresh-token}
stages:
  - {read: {records: [{}, {}, {}, {}]}, rate: 2/s}
  - fetch: {url: "URL/data", auth: own}
  - fetch: {url: "URL/data", auth: users}
  - decode
  - write: {path: out.jsonl}
)",
                                    "URL", url));
    for (int night = 0; night < 2; ++night) {
        CHECK_THAT(command(here, "run"), Exits(0));
        CHECK(texts_in_jsonl(here) == Strings(4, "text"));
    }
}

TEST_CASE("a token is renewed before it expires") {
    Tokens tokens;
    const HttpServer server([&](Exchange& exchange) {
        exchange.request.target == "/token" ? tokens.grant(exchange, R"("expires_in": 1,)")
                                            : exchange.respond(200, "text");
    });
    const Workspace here;
    here.write("ids.txt", "1\n2\n");
    CHECK_THAT(here.run(pipeline(server, "", "rate: 1/s")), Exits(0));
    CHECK(server.requests().back().header("authorization") == "Bearer access-2");
}

TEST_CASE("a kill never loses a rotated refresh token whose access token was used") {
    at_each_moment([](Workspace& here, std::size_t moment) {
        Tokens tokens;
        const HttpServer server(guarded_by(tokens, 2));
        here.write("ids.txt", numbered_lines(4));
        here.write("job.yaml", pipeline(server, "refresh_token: refresh-0"));
        const bool was_killed = is_killed_at(moment, here, "run");
        const bool is_unused = server.request_count() > 0 && server.requests().back().target == "/token";
        const Finished next = command(here, "run");
        if (is_unused && next.exit_code != 0) {
            CHECK_THAT(next.err, Contains("invalid_grant"));
        } else {
            CHECK_THAT(next, Exits(0));
            CHECK(printed(here, "stat -c %a s/auth-* | sort -u") == Strings{"600"});
        }
        return was_killed;
    });
}

TEST_CASE("no token reaches a record, a message or the failure file") {
    Tokens tokens;
    const HttpServer server([&](Exchange& exchange) {
        if (exchange.request.target == "/token") return tokens.grant(exchange);
        exchange.respond(exchange.request.target == "/0" ? 200 : 400,
                         "you sent " + exchange.request.header("authorization"));
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(2));
    const Finished run = here.run(pipeline(server, "refresh_token: refresh-0"));
    CHECK_THAT(run, Exits(2));
    CHECK_THAT(run.err, Contains("you sent Bearer") && !Contains("access-1"));
    CHECK(printed(here, "grep -rlE 'access-1|client-secret' .") == Strings{"./job.yaml"});
}

TEST_CASE("a token that cannot be had fails the run by name, and loses nothing") {
    Tokens tokens;
    const HttpServer server(guarded_by(tokens));
    const Workspace here;
    here.write("ids.txt", numbered_lines(3));
    const Finished run = here.run(pipeline(server, "refresh_token: revoked-token"));
    CHECK_THAT(run, Exits(1));
    CHECK_THAT(run.err, Contains(R"(cannot get a token for "api")") && Contains("invalid_grant"));
    CHECK_THAT(here.run(pipeline(server, "refresh_token: refresh-0")), Exits(0));
    CHECK(lines_of(here.read("out.jsonl")).size() == 3);
}

TEST_CASE("requests that are refused with any token do not each renew it") {
    Tokens tokens;
    const HttpServer server(guarded_by(tokens, 0));
    const Workspace here;
    here.write("ids.txt", numbered_lines(20));
    CHECK_THAT(here.run(pipeline(server, "")), Exits(1));
    CHECK(tokens.granted() < 5);
}

TEST_CASE("a token does not follow a redirect to another origin") {
    const HttpServer other([](Exchange& exchange) { exchange.respond(200, "text"); });
    const HttpServer server(
        [&](Exchange& exchange) { exchange.respond(302, "", "Location: " + other.url("/") + "\r\n"); });
    CHECK_THAT(
        Workspace().run(
            "auth: {api: {command: [echo, own-token], header: X-Key}}\nstages: [read: {records: [{}]}, "
            "fetch: {url: '" +
            server.url("/") + "', auth: api}, decode, write: {path: '-'}]"),
        Exits(0));
    CHECK(server.requests().at(0).header("x-key") == "own-token");
    CHECK(other.requests().at(0).header("x-key").empty());
}

TEST_CASE("wrong options for a provider are errors in the file") {
    const auto [top, fetch, message] = GENERATE(table<std::string, std::string, std::string>({
        {"auth: {api: {command: [echo]}}", "url: 'http://127.0.0.1/', auth: apy", "did you mean"},
        {"auth: {api: {command: [echo]}}", "auth: api", "hosts"},
        {"auth: {api: {client_id: a}}", "", "token_url"},
        {"auth: {api: {command: [no-such-program]}}", "", "cannot find the program"},
        {"", "url: 'http://127.0.0.1/{{@page}}'", "needs \"pages\""},
        {"", "pages: {by: offset}", "no place in the request"},
        {"", "pages: {by: offset, next: a, param: p}", "needs one of"},
        {"", "url: 'http://127.0.0.1/{{id}}', batch: 5", "@batch.id"},
        {"", "url: 'http://127.0.0.1/{{@since}}'", "since"},
        {"", "expect: 'data.ok ~='", "expect"},
        {"limits: {a: {quota: lots}}", "", "10000/day"},
        {"limits: {a: {concurrency: 1, actual: data.cost}}", "", "needs a \"rate\" or a \"quota\""},
    }));
    const Finished run = Workspace().run(top + "\nstages: [read: {records: [{}]}, fetch: {" + fetch +
                                         "}, write: {path: '-'}]");
    CHECK_THAT(run, Exits(78));
    CHECK_THAT(run.err, Contains(message));
}

}  // namespace weirline::testing::runs::auth
