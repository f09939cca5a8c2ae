// How embed gets on with local servers, and with the fields that other providers want.

#include "stages/embed_job.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

EmbeddingsBehaviour failing_on_bad(int status, const std::string& message) {
    return {.intercept = [=](Exchange& exchange, const Strings& inputs) {
        if (std::ranges::none_of(inputs, [](const std::string& one) { return one.starts_with("bad"); }))
            return false;
        EmbeddingsServer::respond_with_error(exchange, status, message);
        return true;
    }};
}

void give_one_vector(Exchange& exchange) { exchange.respond(200, R"({"data": [{"embedding": [1, 2]}]})"); }

}  // namespace

TEST_CASE("a text that draws a 500, or a 429 for its size, fails alone") {
    const auto [status, message, most_calls] = GENERATE(table<int, std::string, std::size_t>(
        {{500, "input is too large to process. increase the physical batch size", 14},
         {429, "Request too large for small on tokens per min (TPM)", 14},
         {500, "unsupported value: NaN", 22}}));
    const std::string retry = GENERATE("retry: {backoff: 1ms}", "retry: 1");
    const EmbeddingsServer server(failing_on_bad(status, message));
    const Workspace here;
    Strings all = texts(63);
    all.insert(all.begin() + GENERATE(0, 41), "bad");
    CHECK(embed(here, all, pipeline(server.options(), "items: 64", retry)).out == embedded(texts(63)));
    CHECK(field(here.failures(), "record.text") == "bad");
    CHECK_THAT(field(here.failures(), "error.message"), Contains(message));
    CHECK(server.request_count() <= most_calls);
}

TEST_CASE("several texts that draw a bare 500 each fail alone") {
    const EmbeddingsServer server(failing_on_bad(500, "oops"));
    const Workspace here;
    CHECK(embed(here, {"bad 1", "bad 2", "good", "bad 3", "bad 4"}, pipeline(server.options(), "items: 4"))
              .out == embedded({"good"}));
    CHECK(lines_of(here.failures()).size() == 4);
}

TEST_CASE("an outage costs each batch its attempts and no more, and its failures are transient") {
    const EmbeddingsServer server(answering(GENERATE(500, 503), "down"));
    const Workspace here;
    embed(here, texts(160), pipeline(server.options()));
    CHECK(server.request_count() == 10 * 3);
    CHECK(column(here.failures(), "error.transient") == Strings(160, "true"));
}

TEST_CASE("a short run of 500s fails no text") {
    std::atomic<int> calls = 0;
    const EmbeddingsServer server({.intercept = [&](Exchange& exchange, const Strings&) {
        if (++calls > 2) return false;
        exchange.respond(500);
        return true;
    }});
    const Strings all = texts(GENERATE(1, 8));
    CHECK(embed(Workspace(), all, pipeline(server.options())).out == embedded(all));
}

TEST_CASE("a token limit that is met again and again fails no text") {
    std::atomic<int> calls = 0;
    const EmbeddingsServer server({.intercept = [&](Exchange& exchange, const Strings&) {
        if (++calls % 6 == 0) return false;
        exchange.respond(429, "", "x-ratelimit-remaining-tokens: 0\r\nx-ratelimit-reset-tokens: 5ms\r\n");
        return true;
    }});
    CHECK(embed(Workspace(), texts(80), pipeline(server.options())).out == embedded(texts(80)));
}

TEST_CASE("a server that takes one request at a time is sent no more than it can answer in time") {
    std::mutex one_at_a_time;
    const EmbeddingsServer server({.dimensions = 2, .intercept = [&](Exchange&, const Strings&) {
                                       const std::lock_guard lock(one_at_a_time);
                                       std::this_thread::sleep_for(150ms);
                                       return false;
                                   }});
    const Workspace here;
    CHECK(embed(here, texts(16 * 16), pipeline(server.options(), "items: 16", "timeout: 1500ms")).exit_code ==
          0);
    CHECK(server.http().in_flight().peak() < 10);
}

TEST_CASE("a quick server soon gets many requests at once") {
    std::atomic<int> calls = 0;
    const EmbeddingsServer server({.dimensions = 2, .intercept = [&](Exchange&, const Strings&) {
                                       if (++calls > 1) eventually([&] { return calls > 8; });
                                       return false;
                                   }});
    CHECK(embed(Workspace(), texts(9), pipeline(server.options(), "items: 1", "timeout: 1h")).exit_code == 0);
    CHECK(server.http().in_flight().peak() == 8);
}

TEST_CASE("a request that keeps timing out is made smaller") {
    const EmbeddingsServer server({.intercept = [&](Exchange& exchange, const Strings& inputs) {
        if (inputs.size() > 8) exchange.hang();
        return inputs.size() > 8;
    }});
    const std::string keys = quick_retries + std::string("\n  timeout: 1s");
    CHECK(embed(Workspace(), texts(16), pipeline(server.options(), "items: 16", keys)).out ==
          embedded(texts(16)));
}

TEST_CASE("embed sends params and the text that input makes, and keeps their vectors apart in the cache") {
    const HttpServer server(give_one_vector);
    const Workspace here;
    const auto calls_after = [&](const std::string& options) {
        here.run_stages({"read: {records: [{title: T, text: a}]}",
                         "embed: {url: '" + server.url() + "', model: m, cache: c.db, " + options + "}"});
        return server.request_count();
    };
    CHECK(calls_after("") == 1);
    CHECK(calls_after("input: '{{text}}', params: {user: me}") == 1);
    CHECK(calls_after("input: '{{title}}: {{text}}'") == 2);
    CHECK(server.requests().back().body == R"({"model":"m","input":["T: a"]})");
    CHECK(calls_after("params: {task: query, truncate: true}") == 3);
    CHECK(server.requests().back().body == R"({"model":"m","task":"query","truncate":true,"input":["a"]})");
    CHECK(calls_after("params: {truncate: true, task: query}") == 3);
    CHECK(calls_after("params: {truncate: true, task: passage}") == 4);
}

TEST_CASE("params and input that cannot work are errors of the file") {
    const std::string options =
        GENERATE("params: {model: x}", "params: {input: x}", "params: {encoding_format: base64}",
                 "input: text", "input: '{{a}}', field: b");
    const Workspace here;
    here.write("job.yaml", pipeline("url: 'http://127.0.0.1/', model: m, " + options));
    CHECK(here.weirline({"check", "job.yaml"}).exit_code == 78);
}
