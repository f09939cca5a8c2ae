#include "stages/embed_job.hpp"

#include <weirline/database.hpp>

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("with a cache, only new text is paid for, and the output is the same") {
    const EmbeddingsServer server;
    const Workspace here;
    const std::string job = pipeline(server.options() + ", cache: {path: kept/vectors.db}");
    Strings all = texts(20);
    all.push_back(all.back());
    CHECK(embed(here, all, job).out == embedded(all));
    CHECK(embed(here, all, job, {"--fresh"}).out == embedded(all));
    CHECK(sorted(server.inputs()) == sorted(texts(20)));

    all[3] = "changed";
    CHECK(embed(here, all, job).out == embedded(all));
    CHECK(server.request_count() == 3);
    CHECK(server.batches().back() == Strings{"changed"});
}

TEST_CASE("the cache keeps endpoints, models and dimensions apart, but not API keys") {
    const HttpServer server(
        [](Exchange& exchange) { exchange.respond(200, R"({"data": [{"embedding": [1, 2]}]})"); });
    const Workspace here;
    const auto calls_after = [&](const std::string& path, const std::string& options) {
        embed(here, texts(1), pipeline("cache: c.db, url: '" + server.url(path) + "', " + options));
        return server.request_count();
    };
    CHECK(calls_after("/a", "model: m") == 1);
    CHECK(calls_after("/b", "model: m") == 2);
    CHECK(calls_after("/a", "model: n") == 3);
    CHECK(calls_after("/a", "model: m, dimensions: 2") == 4);
    CHECK(calls_after("/a", "model: m, api_key: another") == 4);
    CHECK(calls_after("/a", "model: m, headers: {X-Team: a}") == 4);
    CHECK(calls_after("/a", "model: m, headers: {X-Model: a}") == 5);
}

TEST_CASE("cached records get through while the service is down") {
    std::atomic<bool> is_down = false;
    const EmbeddingsServer server({.intercept = [&](Exchange& exchange, const Strings&) {
        if (is_down) exchange.respond(503);
        return is_down.load();
    }});
    const Workspace here;
    const std::string job = pipeline(server.options() + ", cache: c.db");
    embed(here, texts(4), job);
    is_down = true;
    CHECK(embed(here, texts(5), job).out == embedded(texts(4)));
    CHECK(field(here.failures(), "record.text") == "text 4");
    CHECK(number(here.failures(), "attempts") == 3);
}

TEST_CASE("the cache stays within max_size, and drops what was used least recently") {
    const EmbeddingsServer server;
    const Workspace here;
    const auto paid_for = [&](const Strings& all, const std::string& size = "256KiB") {
        const std::size_t before = server.inputs().size();
        embed(here, all, pipeline(server.options() + ", cache: {path: c.db, max_size: " + size + "}"));
        return server.inputs().size() - before;
    };
    CHECK(paid_for(texts(10)) == 10);
    CHECK(paid_for(texts(30, 100)) == 30);
    CHECK(paid_for(texts(10)) == 0);
    CHECK(paid_for(texts(40, 200)) == 40);
    CHECK(here.read("c.db").size() <= 256 * 1024);
    CHECK(paid_for(texts(10)) == 0);
    CHECK(paid_for(texts(30, 100)) > 0);
    paid_for({}, "64KiB");
    CHECK(here.read("c.db").size() <= 64 * 1024);
}

TEST_CASE("two runs at once, and two stages of each, share a new cache") {
    const EmbeddingsServer server({.dimensions = 8});
    const Workspace here;
    const std::string stage = "- embed: {" + server.options() + ", cache: c.db, batch: 8}\n";
    here.write("in.jsonl", text_records(texts(200)));
    here.write("job.yaml", "stages:\n- read: {path: in.jsonl}\n" + stage + stage + "- write: {path: '-'}\n");
    const Finished both = here.shell("$WEIRLINE run job.yaml >a & $WEIRLINE run job.yaml >b && wait $!");
    CHECK(both.exit_code == 0);
    CHECK_THAT(both.err, !Contains("without its cache"));
    const std::size_t calls = server.request_count();
    const Strings third = sorted(lines_of(here.weirline({"run", "job.yaml"}).out));
    CHECK(third.size() == 200);
    CHECK(sorted(lines_of(here.read("a"))) == third);
    CHECK(sorted(lines_of(here.read("b"))) == third);
    CHECK(server.request_count() == calls);
}

TEST_CASE("a file that is no cache of this format is refused and left as it is") {
    const EmbeddingsServer server;
    const Workspace here;
    const std::string job = pipeline(server.options() + ", cache: c.db");
    const auto alter = [&](const std::string& sql) {
        weirline::Database(here.folder() / "c.db").script(sql);
    };
    std::string message;
    SECTION("text") {
        here.write("c.db", repeated("notes\n", 100));
        message = "not a database";
    }
    SECTION("another database") {
        alter("CREATE TABLE mine (a)");
        message = "not a cache of embeddings";
    }
    SECTION("a later format") {
        embed(here, texts(1), job);
        alter("PRAGMA user_version = 2");
        message = "format 2";
    }
    const std::string before = here.read("c.db");
    const Finished run = embed(here, texts(1), job);
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains(message));
    CHECK((here.read("c.db") == before));
}

TEST_CASE("a damaged cache costs calls, and no record") {
    const EmbeddingsServer server;
    const Workspace here;
    const std::string job = pipeline(server.options() + ", cache: c.db");
    embed(here, texts(3), job);
    const std::string damage = GENERATE("UPDATE vectors SET numbers = '[1,'", "DROP TABLE vectors");
    weirline::Database(here.folder() / "c.db").script(damage);
    const Finished run = embed(here, texts(3), job);
    CHECK(run.out == embedded(texts(3)));
    CHECK(server.request_count() == 2);
    CHECK((run.err.find("without its cache") != std::string::npos) == damage.starts_with("DROP"));
}

TEST_CASE("a batch that is all in the cache costs nothing against the rate") {
    const EmbeddingsServer server;
    const Workspace here;
    here.write("in.txt", numbered_lines(5));
    const std::string pipeline = "{deadline: 60s, stages: [read: {path: in.txt, field: text}, {embed: {" +
                                 server.options() +
                                 ", batch: 1, cache: c}, rate: '${rate}'}, write: {path: out.jsonl}]}";
    CHECK(here.run(pipeline, {"--set", "rate=none"}).exit_code == 0);
    CHECK(here.run(pipeline, {"--set", "rate=1/h"}).exit_code == 0);
    CHECK(server.request_count() == 5);
}
