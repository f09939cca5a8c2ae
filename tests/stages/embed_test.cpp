#include "stages/embed_job.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::vector<std::size_t> batch_sizes(const EmbeddingsServer& server) {
    std::vector<std::size_t> sizes;
    for (const Strings& batch : server.batches()) sizes.push_back(batch.size());
    std::ranges::sort(sizes, std::greater());
    return sizes;
}

}  // namespace

TEST_CASE("each vector reaches its own record, with its digits, however the answer is ordered") {
    const auto behaviour = GENERATE(EmbeddingsBehaviour{}, EmbeddingsBehaviour{.shuffles = true},
                                    EmbeddingsBehaviour{.omits_index = true});
    const EmbeddingsServer server(behaviour);
    const Workspace here;
    Strings all = texts(39);
    all.emplace_back("\"quoted\"\n\\ naïve {{text}} \x01");
    const Finished run = embed(here, all, pipeline(server.options()));
    CHECK(run.exit_code == 0);
    CHECK(run.out == embedded(all));
    CHECK(batch_sizes(server) == std::vector<std::size_t>{16, 16, 8});
}

TEST_CASE("embed sends its key, headers and dimensions, and takes other fields") {
    const EmbeddingsServer server({.api_key = "sk-right"});
    const Finished run = Workspace().run_stages(
        {"read: {records: [{title: a b}]}",
         "embed: {" + server.options() +
             ", api_key: sk-right, dimensions: 3, headers: {X-Team: red}, field: title, into: v}"});
    CHECK(run.out == R"({"title":"a b","v":)" + EmbeddingsServer::vector_of("a b", 3) + "}\n");
    CHECK(server.http().requests().at(0).header("x-team") == "red");
}

TEST_CASE("a request keeps within batch.tokens, by chunk.tokens or else by an estimate") {
    const EmbeddingsServer server;
    const Workspace here;
    const std::string job = pipeline(server.options(), "items: 16, tokens: 100");
    SECTION("counted") {
        here.write("in.jsonl", repeated("{\"text\":\"a\",\"chunk\":{\"tokens\":30}}\n", 7));
        CHECK(lines_of(here.run(job).out).size() == 7);
        CHECK(batch_sizes(server) == std::vector<std::size_t>{3, 3, 1});
    }
    SECTION("estimated, and a longer text goes alone") {
        Strings all(4, std::string(100, 'a'));
        all.emplace_back(1000, 'b');
        CHECK(embed(here, all, job).out == embedded(all));
        CHECK(batch_sizes(server) == std::vector<std::size_t>{2, 2, 1});
    }
}

TEST_CASE("no request passes the limits of the API, whatever batch.items says") {
    const EmbeddingsServer server({.dimensions = 2});
    const Workspace here;
    const Strings all = GENERATE(texts(2100), Strings(50, std::string(30'000, 'a')));
    CHECK(embed(here, all, pipeline(server.options(), "items: 5000")).exit_code == 0);
    CHECK(server.inputs().size() == all.size());
    CHECK(server.batches().size() == server.request_count());
}

TEST_CASE("a batch that does not fill is sent after batch.wait") {
    const EmbeddingsServer server;
    const Workspace here;
    const auto process = here.start("stages:\n- read: {path: '-', field: text}\n- embed: {" +
                                    server.options() + ", batch: {wait: 10ms}}\n- write: {path: '-'}\n");
    process->send("alone\n");
    CHECK(process->read_line() + "\n" == embedded({"alone"}));
}

TEST_CASE("when the service rejects one input of a batch, only that record fails") {
    const int status = GENERATE(400, 413, 422);
    const EmbeddingsServer server({.rejects = "bad", .rejection_status = status, .shuffles = true});
    const Workspace here;
    Strings all = texts(15);
    all.insert(all.begin() + status % 16, "bad");
    const Finished run = embed(here, all, pipeline(server.options()));
    CHECK(run.exit_code == 2);
    CHECK(run.out == embedded(texts(15)));
    CHECK(column(here.failures(), "record.text") == Strings{"bad"});
    CHECK_THAT(field(here.failures(), "error.message"), Contains("an input is not allowed"));
    CHECK(server.request_count() == 1 + 2 * 4);
}

TEST_CASE("bad inputs in both halves of the first batch do not condemn the good ones") {
    const EmbeddingsServer server({.rejects = "bad"});
    const Workspace here;
    CHECK(embed(here, {"bad 1", "bad 2", "good", "bad 3"}, pipeline(server.options())).out ==
          embedded({"good"}));
    CHECK(lines_of(here.failures()).size() == 3);
}

TEST_CASE("an error that any input would get is neither split nor retried") {
    const auto [status, body] = GENERATE(table<int, std::string>(
        {{401, "no"},
         {403, "no"},
         {404, "no"},
         {400, R"({"error": {"message": "no", "param": "dimensions"}})"},
         {429,
          R"({"error": {"message": "no", "type": "insufficient_quota", "code": "insufficient_quota"}})"}}));
    const EmbeddingsServer server(answering(status, body));
    const Workspace here;
    CHECK(embed(here, texts(16), pipeline(server.options())).exit_code == 1);
    CHECK(server.request_count() == 1);
    CHECK(lines_of(here.failures()).size() == 16);
    CHECK_THAT(here.failures(), Contains(std::to_string(status) + R"(: \"no\")"));
}

TEST_CASE("a rejection that does not name its cause is split only until a probe is rejected too") {
    const EmbeddingsServer server;
    const Workspace here;
    embed(here, texts(48), pipeline(server.options() + ", dimensions: 999", "items: 16", "concurrency: 1"));
    CHECK(server.request_count() == 3 + 1 + 2);
    CHECK(lines_of(here.failures()).size() == 48);
}

TEST_CASE("a record without text fails without a call") {
    const EmbeddingsServer server;
    const Workspace here;
    here.write("in.jsonl", "{\"text\":\"\"}\n{\"text\":7}\n{\"other\":1}\n");
    here.run(pipeline(server.options()));
    CHECK(column(here.failures(), "error.kind") == Strings{"empty", "type", "missing_field"});
    CHECK(server.request_count() == 0);
}

TEST_CASE("an answer that cannot be matched to its inputs gives no record a vector") {
    const auto [body, message] = GENERATE(table<std::string, std::string>(
        {{"<html>", "not valid JSON"},
         {R"({"embeddings": [[1], [2]]})", "has no list"},
         {R"({"data": [{"index": 0, "embedding": [1]}]})", "1 vectors for 2 inputs"},
         {R"({"data": [{"index": 0, "embedding": [1]}, {"index": 0, "embedding": [2]}]})", "two vectors"},
         {R"({"data": [{"index": 1, "embedding": [1]}, {"index": 2, "embedding": [2]}]})", "no input's"},
         {R"({"data": [{"index": -1, "embedding": [1]}, {"index": 0, "embedding": [2]}]})", "no input's"}}));
    const EmbeddingsServer server(answering(200, body));
    const Workspace here;
    CHECK(embed(here, texts(2), pipeline(server.options())).out.empty());
    CHECK(lines_of(here.failures()).size() == 2);
    CHECK_THAT(here.failures(), Contains(message));
}

TEST_CASE("a vector of the wrong shape fails alone") {
    const std::string odd = GENERATE("[1]", "[1,2,3]", "[]", "[1,null]", "\"AAAA\"", "null");
    const EmbeddingsServer server(answering(200, R"({"data": [{"embedding": [1.10,2e-3]}, {"embedding": )" +
                                                     odd + R"(}, {"embedding": [3,4]}]})"));
    const Workspace here;
    CHECK(column(embed(here, texts(3), pipeline(server.options())).out, "embedding") ==
          Strings{"[1.1,0.002]", "[3,4]"});
    CHECK(field(here.failures(), "record.text") == "text 1");
}

TEST_CASE("a transient error repeats only the latest request, in a split batch too") {
    const int unlucky = GENERATE(1, 3);
    const std::string trouble = GENERATE("busy", "closed", "silent");
    std::atomic<int> calls = 0;
    const EmbeddingsServer server({.rejects = "bad", .intercept = [&](Exchange& exchange, const Strings&) {
                                       if (++calls != unlucky) return false;
                                       if (trouble == "busy")
                                           exchange.respond(429, "", "Retry-After: 0.01\r\n");
                                       if (trouble == "silent") exchange.hang();
                                       return true;
                                   }});
    const Workspace here;
    const Finished run =
        embed(here, {"a", "b", "c", "bad"},
              pipeline(server.options(), "items: 4", quick_retries + std::string("\n  timeout: 1s")));
    CHECK(run.out == embedded({"a", "b", "c"}));
    CHECK(column(here.failures(), "record.text") == Strings{"bad"});
    CHECK(server.request_count() == 5 + 1);
}

TEST_CASE("the halves of a split batch wait for the stage's rates") {
    const std::string rate = GENERATE("rate: 1/h", R"(rate: {limit: 60/min, cost: "{{chunk.tokens}}"})");
    const EmbeddingsServer server({.rejects = "bad"});
    const Workspace here;
    here.write("in.jsonl", repeated("{\"text\":\"bad\",\"chunk\":{\"tokens\":500}}\n", 4));
    const auto running = here.start("grace: 1ms\n" + pipeline(server.options(), "items: 4", rate));
    REQUIRE(eventually([&] { return server.request_count() > 0; }));
    std::this_thread::sleep_for(1s);
    running->signal(SIGTERM);
    CHECK(running->wait().exit_code == 143);
    CHECK(server.request_count() == 1);
}

TEST_CASE("an API key is never shown, even when it is typed into the file") {
    const EmbeddingsServer server({.api_key = "sk-right"});
    Workspace here;
    here.environment = {"KEY=sk-mistaken"};
    const std::string key = GENERATE("sk-mistaken", "'${KEY}'");
    const Finished run = embed(here, texts(1), pipeline(server.options() + ", api_key: " + key));
    const Finished check = here.weirline({"check", "job.yaml"});
    CHECK_THAT(here.failures(), Contains("wrong key: Bearer ${"));
    CHECK_THAT(run.err + here.failures() + here.report() + check.out + check.err, !Contains("mistaken"));
}

TEST_CASE("embed's wrong options are errors of the file") {
    const auto [options, message] = GENERATE(table<std::string, std::string>(
        {{"model: m", "url"},
         {"url: 'ftp://127.0.0.1/', model: m", "must start with http"},
         {"url: 'http://127.0.0.1/{{id}}', model: m", "no placeholder"},
         {"url: 'http://127.0.0.1/', model: m, api_key: \"a\\nb\"", "line break"},
         {"url: 'http://127.0.0.1/', model: m, cache: {max_size: 1MiB}", "path"},
         {"url: 'http://127.0.0.1/', model: m, cache: in.jsonl", "both an input and an output"}}));
    const Workspace here;
    here.write("job.yaml", pipeline(options));
    const Finished check = here.weirline({"check", "job.yaml"});
    CHECK(check.exit_code == 78);
    CHECK_THAT(check.err, Contains(message));
}

TEST_CASE("vectors larger than the memory budget still pass") {
    const EmbeddingsServer server;
    const Workspace here;
    const std::string job = "memory: 64KiB\n" + pipeline(server.options() + ", cache: c.db");
    for (int run = 0; run < 2; ++run) CHECK(embed(here, texts(100), job).out == embedded(texts(100)));
    CHECK(server.inputs().size() == 100);
}
