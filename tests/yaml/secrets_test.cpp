#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

namespace weirline::testing {
namespace {

using Catch::Contains;

// A pipeline with a state, whose server quotes each request and refuses those for the record "bad".
struct EchoJob {
    Finished run(const std::string& options, const Strings& settings = {}, const std::string& top = "") {
        Strings flags{"--set", "site=" + server.url()};
        for (const std::string& setting : settings) flags.insert(flags.end(), {"--set", setting});
        return here.run(
            fmt::format("{}\nstate: state\nparams: {{site: }}\nstages:\n- read: {{records: [{}]}}\n"
                        "- fetch: {{{}}}\n- write: {{path: out.jsonl}}\n",
                        top, records, options),
            flags);
    }

    std::string all_shown(const Finished& run) const {
        return run.out + run.err + here.shell("cat job.failed.jsonl report.json out.jsonl state/*").out;
    }

    HttpServer server{[](Exchange& exchange) {
        const HttpRequest& request = exchange.request;
        const std::string echo = request.target + " " + request.header("x-note") + " " +
                                 request.header("authorization") + " " + request.body;
        exchange.respond(request.header("x-line") == "bad" ? 403 : 200, echo);
    }};
    Workspace here;
    std::string records = "good";
};

}  // namespace

TEST_CASE("a changed param in a query is refused, until secrets lists it") {
    EchoJob job;
    const std::string options = "url: '${site}/?year=${year}&month=${month}'";
    CHECK(job.run(options, {"year=2023", "month=1"}).exit_code == 0);
    CHECK_THAT(job.here.read("out.jsonl"), Contains("year=2023"));

    const Finished refused = job.run(options, {"year=2024", "month=1"});
    CHECK(refused.exit_code == 1);
    CHECK_THAT(refused.err, Contains("\"fetch.url\" was changed") && Contains("${year}") &&
                                !Contains("${month}") && Contains("\"secrets\""));
    CHECK(job.run(options, {"year=2024", "month=2"}, "secrets: [year]").exit_code == 1);
    CHECK(job.run(options, {"year=2024", "month=1"}, "secrets: [year]").exit_code == 0);
    CHECK(job.run(options, {"year=2024", "month=1"}).exit_code == 0);
    CHECK(job.run(options, {"year=2025", "month=1"}).exit_code == 1);
}

TEST_CASE("a name may join secrets when it was empty, or stands in a param's default") {
    EchoJob job;
    CHECK(job.run("url: '${site}/${a:-}${b}/x'", {"b=1"}).exit_code == 0);
    CHECK(job.run("url: '${site}/${a:-}${b}/x'", {"a=22", "b=1"}, "secrets: [a]").exit_code == 0);

    const Workspace here;
    const std::string pipeline =
        "state: state\nparams: {name: 'out-${a}'}\n"
        "stages: [read: {records: [x]}, transform: {set: {n: 'len(\"${name}\")'}}, write: {path: out}]";
    CHECK(here.run(pipeline, {"--set", "a=1"}).exit_code == 0);
    CHECK_THAT(here.run(pipeline, {"--set", "a=2"}).err, Contains("(by ${a};"));
    CHECK(here.run("secrets: [a]\n" + pipeline, {"--set", "a=2"}).exit_code == 0);
}

TEST_CASE("a literal may become a param with the same value, but the text around a secret may not change") {
    EchoJob job;
    CHECK(job.run("url: '${site}/bot1234/2023?key=abc'").exit_code == 0);
    const std::string url = "url: '${site}/bot${TOKEN}/${year}?key=${k}";
    CHECK(job.run(url + "'", {"TOKEN=1234", "year=2023", "k=abc"}).exit_code == 0);
    CHECK(job.run(url + "'", {"TOKEN=56", "year=2023", "k=d&f"}).exit_code == 0);

    const Finished refused = job.run(url + "&all=1'", {"TOKEN=56", "year=2023", "k=d&f"});
    CHECK(refused.exit_code == 1);
    CHECK_THAT(refused.err, Contains("\"fetch.url\" was changed") && !Contains("\"secrets\""));
}

TEST_CASE("a secret is hidden wherever it stands, and is free to change") {
    const auto [options, name, top] = GENERATE(table<std::string, std::string, std::string>({
        {"url: '${site}/bot${BOT_TOKEN}/send', headers: {", "BOT_TOKEN", ""},
        {"url: '${site}/${apiKey}', headers: {", "apiKey", ""},
        {"url: '${site}/${room}', headers: {", "room", "secrets: [room]"},
        {"url: '${WEBHOOK_URL}', headers: {", "WEBHOOK_URL", ""},
        {"url: '${site}', json: {login: '${CLIENT_SECRET}'}, headers: {", "CLIENT_SECRET", ""},
        {"url: '${site}', json: {client_secret: '${a}'}, headers: {", "a", ""},
        {"url: '${site}', body: 'id=app&client_secret=${a}', headers: {", "a", ""},
        {"url: '${site}/?access_token=${a}', headers: {", "a", ""},
        {"url: '${site}/${a}', headers: {Authorization: 'Bearer ${a}', ", "a", ""},
        {"url: '${site}', headers: {X-Api-Key: '${a}', X-Note: '${a}', ", "a", ""},
    }));
    CAPTURE(options);
    EchoJob job;
    for (const std::string& value : Strings{"sesame-one", "sesame-2"}) {
        job.records = value == "sesame-one" ? "good, bad" : "good, bad, more";
        const std::string whole = name == "WEBHOOK_URL" ? job.server.url("/hooks/" + value) : value;
        const Finished run = job.run(options + "X-Line: '{{line}}'}", {name + "=" + whole}, top);
        CHECK(run.exit_code == 2);
        CHECK_THAT(job.here.failures(), Contains("${" + name + "}"));
        CHECK_THAT(job.all_shown(run), !Contains("sesame"));
        const HttpRequest last = job.server.requests().back();
        CHECK_THAT(last.target + last.body + last.header("x-note"), Contains(value));
    }
}

TEST_CASE("a secret that is typed into its place, or is short, is hidden too") {
    EchoJob job;
    job.records = "bad";
    const Finished run = job.run(
        "url: '${site}/${pin}/x?key=sesame-1', headers: {X-Line: bad, Authorization: Bearer sesame-2}",
        {"pin=q7z"}, "secrets: [pin]");
    CHECK_THAT(job.here.failures(), Contains("/${pin}/x?key=${key}"));
    CHECK_THAT(job.all_shown(run), !Contains("sesame") && !Contains("q7z"));
}

TEST_CASE("a name is no secret if its word is only part of another, or if it has a default") {
    const std::string reference = GENERATE("keyword", "max_tokens", "sort_key:-date");
    const std::string name = reference.substr(0, reference.find(':'));
    EchoJob job;
    CHECK(job.run("url: '${site}/?q=${" + reference + "}'", {name + "=first-value"}).exit_code == 0);
    CHECK_THAT(job.here.read("out.jsonl"), Contains("first-value"));
    CHECK(job.run("url: '${site}/?q=${" + reference + "}'", {name + "=other-value"}).exit_code == 1);
}

TEST_CASE("a param's default keeps it from being a secret, unless that only passes another name on") {
    const Workspace here;
    const Finished run = here.run(R"(
params: {sort_key: date, token: "${T:-}"}
stages: [read: {records: [x]}, transform: {where: 'error("${sort_key} ${token}")'}, write: {path: out}]
)",
                                  {"--set", "sort_key=by-title", "--set", "token=open-sesame"});
    CHECK_THAT(here.failures(), Contains("by-title ${token}"));
    CHECK_THAT(run.err, !Contains("sesame"));
}

TEST_CASE("a value from the environment in a header or a query is hidden, but counts as the pipeline") {
    const std::string options = GENERATE("url: '${site}/?q=${NOTE}', headers: {X-Line: '{{line}}'}",
                                         "url: '${site}', headers: {X-Line: '{{line}}', X-Note: '${NOTE}'}");
    EchoJob job;
    job.records = "good, bad";
    job.here.environment = {"NOTE=sesame-1"};
    CHECK_THAT(job.all_shown(job.run(options)), Contains("${NOTE}") && !Contains("sesame"));
    job.here.environment = {"NOTE=sesame-2"};
    CHECK(job.run(options).exit_code == 1);
}

TEST_CASE("hiding leaves a document's text and links as they came") {
    const HttpServer server([](Exchange& exchange) {
        exchange.respond(200, "<p>In english: <a href='next.html'>next</a>", "Content-Type: text/html\r\n");
    });
    const bool is_secret = GENERATE(false, true);
    Workspace here;
    here.environment = {"lang=english"};
    const Finished run =
        here.run_stages({"read: {records: [{}]}",
                         fmt::format("fetch: {{url: '{}', headers: {{{}: '${{lang}}'}}}}",
                                     server.url("/english/"), is_secret ? "Cookie" : "Accept-Language"),
                         "decode: {markdown: true}"});
    CHECK(field(run.out, "text") ==
          "In english: [next](" + (is_secret ? "" : server.url("/english/")) + "next.html)");
}

TEST_CASE("an error in the file shows no part of a long secret") {
    Workspace here;
    here.environment = {"TOKEN=" + repeated("sesame-", 100)};
    const Finished run =
        here.run("stages: [read: {records: [x]}, chunk: {size: '${TOKEN}'}, write: {path: out}]");
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains("${TOKEN}") && !Contains("sesame"));
}

TEST_CASE("secrets lists only names that the file uses") {
    EchoJob job;
    CHECK_THAT(job.run("url: '${site}/${room}'", {"room=sesame"}, "secrets: [rooom]").err,
               Contains("did you mean \"room\""));
    CHECK_THAT(job.run("url: '${site}/${room}'", {"room=sesame"}, "secrets: ['${room}']").err,
               Contains("a name without ${}") && !Contains("sesame"));
    CHECK(job.server.request_count() == 0);
}

}  // namespace weirline::testing
