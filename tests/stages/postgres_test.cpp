#include "state/killing.hpp"
#include "support/cutting_proxy.hpp"
#include "support/embeddings_server.hpp"
#include "support/nats_server.hpp"
#include "support/postgres_server.hpp"

namespace weirline::testing::runs {
namespace {

struct InPostgres {
    std::string pipeline(const std::string& options, const std::string& source_keys = "") const {
        return fmt::format("{}stages:\n- {{read: {{path: {}}}{}}}\n- postgres: {{url: '{}'{}}}", head, input,
                           source_keys, url, options);
    }
    Finished load(const std::string& lines, const std::string& options = "",
                  const std::string& source_keys = "", const Strings& flags = {}) const {
        here.write(input, lines);
        return here.run(pipeline(options, source_keys), flags);
    }
    Strings column_types(const std::string& table = "records") const {
        return server.ask(
            "SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute WHERE attnum > 0 "
            "AND attrelid = '" +
            table + "'::regclass");
    }

    TestPostgres server;
    Workspace here;
    std::string url = server.url();
    std::string head = "state: s\n";
    std::string input = "in.jsonl";
};

constexpr const char* by_id_and_version = ", key: '{{id}}', version: '{{v}}'";

}  // namespace

TEST_CASE_METHOD(InPostgres, "postgres makes a table whose types follow the values, and loses no digit") {
    REQUIRE_THAT(
        load(
            R"({"n":1,"exact":-0.000120,"ok":true,"list":[1,{"a":"b"}],"embedding":[0.5,-1],"text":"ä\\\t'"})"),
        Exits(0));
    REQUIRE_THAT(load("{\"n\":123456789012345678901234567890.5,\"exact\":1.5e+9,\"late\":\"x\"}\n{\"exact\":"
                      "12345.6789e-10}"),
                 Exits(0));
    CHECK(column_types() == Strings{"embedding real[]", "exact numeric", "late text", "list jsonb",
                                    "n numeric", "ok boolean", "text text", "weirline_owner uuid"});
    CHECK(server.ask("SELECT n, exact, ok, list, embedding, text FROM records") ==
          Strings{"123456789012345678901234567890.5|1500000000||||",
                  "1|-0.000120|t|[1, {\"a\": \"b\"}]|{0.5,-1}|ä\\\t'", "|0.00000123456789||||"});
}

TEST_CASE_METHOD(InPostgres,
                 "a row gets a default whatever rows come with it, and a reserved name fails alone") {
    server.ask("CREATE TABLE records(id int, s text NOT NULL DEFAULT 'new')");
    CHECK_THAT(load("{\"id\":1}\n{\"id\":2,\"s\":\"x\"}\n{\"id\":3,\"xmin\":3}\n{\"id\":4}"), Exits(2));
    CHECK(server.ask("SELECT id, s FROM records") == Strings{"1|new", "2|x", "4|new"});
    CHECK(field(here.failures(), "record.id") == "3");
}

TEST_CASE_METHOD(InPostgres, "a value in a query stays text beside comments and every kind of quote") {
    const std::string value = R"(O'Neil\' -- /* $1)";
    const std::string job = fmt::format(R"(stages:
- postgres_read:
    url: '{}'
    query: |
      SELECT /* it's /* nested */ */ '${{who}}' AS a, E'\'${{who}}' AS b, -- isn't it?
      $q$-- '${{who}}$q$ AS c
- write: {{path: '-'}})",
                                        url);
    const std::string row = here.run(job, {"--set", "who=" + value}).out;
    CHECK(Strings{field(row, "a"), field(row, "b"), field(row, "c")} ==
          Strings{value, "'" + value, "-- '" + value});
    CHECK_THAT(here.run(job, {"--set", "who=$q$"}), Exits(78));
}

TEST_CASE_METHOD(InPostgres, "names and values never become SQL") {
    server.ask("CREATE TABLE victim()");
    const std::string options =
        R"(, table: "t\"'; DROP TABLE victim; -- tag {x}", replace_by: "a\"); --", search: ["a\"); --"], prune: true)";
    for (const char* value : {R"('); DROP TABLE victim; --)", "$1"})
        REQUIRE_THAT(load(fmt::format(R"({{"a\"); --": "{}"}})", value), options), Exits(0));
    CHECK(server.ask(
              R"(SELECT "a""); --" FROM "t""'; DROP TABLE victim; -- tag {x}" LEFT JOIN victim ON true)") ==
          Strings{"$1"});
}

TEST_CASE_METHOD(
    InPostgres,
    "a user's table keeps its columns, types and defaults, and a row that it refuses fails alone") {
    server.ask(
        "CREATE SCHEMA shop; CREATE TYPE size AS ENUM ('s', 'l'); CREATE TABLE shop.orders(id int PRIMARY "
        "KEY, total numeric(6,2) CHECK (total > 0), "
        "day date, size size, code varchar(2) NOT NULL, note text DEFAULT 'new'); INSERT INTO "
        "shop.orders(id, code) VALUES (99, 'me')");
    const Strings before = column_types("shop.orders");
    input = "in.csv";
    const std::string options = ", table: shop.Orders, prune: true";
    const Finished first = load(
        "ID,total,day,size,code\n1,2.5,2026-01-02,s,a\n2,-1,,s,b\nx,1,,s,c\n4,1,soon,s,d\n5,1,,xl,e\n6,1,,l,"
        "long\n99,1,,l,g\n8,,,,h\n",
        options);
    REQUIRE_THAT(first, Exits(2));
    CHECK(server.ask("SELECT * FROM shop.orders") ==
          Strings{"1|2.50|2026-01-02|s|a|new", "8||||h|new", "99||||me|new"});
    CHECK(sorted(column(here.failures(), "record.code")) == Strings{"b", "c", "d", "e", "g", "long"});
    CHECK(number(here.report(), "items.failed") == 6);
    CHECK_THAT(first.err, Contains("orders_total_check"));

    server.ask("ALTER TABLE shop.orders DROP CONSTRAINT orders_total_check");
    CHECK_THAT(command(here, "retry"), Exits(2));
    CHECK(lines_of(here.failures()).size() == 5);
    REQUIRE_THAT(load("ID,total,day,size,code\n1,3,,s,a\n2,-1,,s,b\n", options), Exits(0));
    CHECK(server.ask("SELECT id, total FROM shop.orders") == Strings{"1|3.00", "2|-1.00", "99|"});
    CHECK(column_types("shop.orders") == before);
}

TEST_CASE_METHOD(InPostgres, "an item whose new row is refused keeps its old one until it is mended") {
    server.ask(fmt::format("CREATE TABLE records(id int {}, v int CONSTRAINT small CHECK (v < 5))",
                           GENERATE("", "PRIMARY KEY")));
    const std::string options = GENERATE("", ", replace_by: id");
    REQUIRE_THAT(load("{\"id\":1,\"v\":1}\n{\"id\":2,\"v\":1}", options, by_id_and_version), Exits(0));
    for (int night = 0; night < 2; ++night) {
        REQUIRE_THAT(load("{\"id\":1,\"v\":9}\n{\"id\":2,\"v\":2}", options, by_id_and_version), Exits(2));
        CHECK(server.ask("SELECT id, v FROM records") == Strings{"1|1", "2|2"});
    }
    server.ask("ALTER TABLE records DROP CONSTRAINT small");
    REQUIRE_THAT(command(here, "retry"), Exits(0));
    CHECK(server.ask("SELECT id, v FROM records") == Strings{"1|9", "2|2"});
}

TEST_CASE_METHOD(InPostgres,
                 "a refusal survives a kill at any moment, and under all-or-nothing it writes nothing") {
    at_each_moment([&](Workspace& own, std::size_t moment) {
        server.ask("DROP TABLE IF EXISTS records; CREATE TABLE records(v int CHECK (v < 5))");
        own.write(input, "{\"v\":1}\n{\"v\":9}");
        own.write("job.yaml", pipeline(""));
        const bool is_killed = is_killed_at(moment, own, "run");
        REQUIRE_THAT(command(own, "run"), Exits(2));
        REQUIRE(column(own.failures(), "record.v") == Strings{"9"});
        REQUIRE(server.ask("SELECT v FROM records") == Strings{"1"});
        return is_killed;
    });
    head = "failures: {policy: all-or-nothing}\n";
    CHECK_THAT(load("{\"v\":2}\n{\"v\":9}"), Exits(1));
    CHECK(server.ask("SELECT v FROM records") == Strings{"1"});
}

TEST_CASE_METHOD(InPostgres, "under all-or-nothing, a --fresh with a refused row leaves the old state") {
    server.ask("CREATE TABLE records(id int, v int CHECK (v < 5))");
    head += "failures: {policy: all-or-nothing}\n";
    REQUIRE_THAT(load(R"({"id":1,"v":1})", "", ", key: '{{id}}'"), Exits(0));
    here.write(input, R"({"id":1,"v":9})");
    CHECK_THAT(here.weirline({"run", "job.yaml", "--fresh"}), Exits(1));
    CHECK_THAT(load("{\"id\":1,\"v\":2}\n{\"id\":2,\"v\":3,\"more\":1}", "", ", key: '{{id}}'"), Exits(0));
    CHECK(server.ask("SELECT id, v FROM records") == Strings{"1|1", "2|3"});
    CHECK_THAT(here.weirline({"run", "job.yaml", "--fresh"}), Exits(0));
    CHECK(server.ask("SELECT id, v FROM records") == Strings{"1|2", "2|3"});
}

TEST_CASE_METHOD(InPostgres, "a connection that is cut at any step loses and repeats no row") {
    CuttingProxy proxy(server.port());
    url = server.url(proxy.port());
    head = GENERATE("state: s\n", "");
    const std::string options = head.empty() ? "" : ", prune: true";
    std::size_t step = 0;
    do {
        CAPTURE(++step);
        proxy.cut_at(step);
        REQUIRE_THAT(load(fmt::format("{{\"n\":{}}}", step), options), Exits(0));
        REQUIRE(server.ask("SELECT count(*), max(n) FROM records") ==
                Strings{fmt::format("{}|{}", head.empty() ? step : 1, step)});
    } while (!proxy.cut_at(0));
    CHECK(step > 30);
}

TEST_CASE_METHOD(InPostgres,
                 "postgres waits out a restart, but not past its limits, and never for a wrong password") {
    server.stop();
    CHECK_THAT(load("{\"n\":1}", ", connect_within: 100ms").err, Contains("connect_within"));
    CHECK_THAT(here.run("deadline: 100ms\n" + pipeline("")), Exits(124));
    const auto waiting = here.start(pipeline(""));
    server.start();
    REQUIRE_THAT(waiting->wait(), Exits(0));
    CHECK(server.ask("SELECT n FROM records") == Strings{"1"});

    server.home.write("data/pg_hba.conf",
                      "host all weirline 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 password\n");
    server.restart();
    url = fmt::format(fmt::runtime(GENERATE("postgresql://me:hunter22@127.0.0.1:{}/postgres",
                                            "host=127.0.0.1 port={} user=me password=hunter22")),
                      server.port());
    const Finished refused = load("{\"n\":1}");
    CHECK_THAT(refused, Exits(1));
    CHECK_THAT(refused.err, Contains("password authentication failed"));
    CHECK_THAT(refused.err + here.report() + here.shell("cat s/*").out + command(here, "check").out,
               !Contains("hunter22"));
}

TEST_CASE_METHOD(InPostgres, "without a state, replace_by replaces and prunes documents") {
    head = "";
    REQUIRE_THAT(
        load("{\"id\":1,\"n\":1}\n{\"id\":1,\"n\":2}\n{\"id\":2,\"n\":3}", ", replace_by: id, prune: true"),
        Exits(0));
    server.ask("INSERT INTO records(id, n) VALUES (7, 7), (3, 0)");
    REQUIRE_THAT(load("{\"id\":1,\"n\":4}\n{\"id\":3,\"n\":5}", ", replace_by: id, prune: true"), Exits(0));
    CHECK(server.ask("SELECT n FROM records") == Strings{"4", "5", "7"});
}

TEST_CASE_METHOD(InPostgres, "shards share a table, and --fresh replaces only its own part") {
    head = "state: 's${shard}'\n";
    std::string lines;
    for (int n = 0; n < 40; ++n) lines += fmt::format("{{\"id\":{},\"n\":{}}}\n", n % 4, n);
    for (const Strings& flags :
         {Strings{"--shard", "0/2"}, {"--shard", "1/2"}, {"--shard", "0/2", "--fresh"}})
        REQUIRE_THAT(load(lines, ", replace_by: id, prune: true", "", flags), Exits(0));
    CHECK(server.ask("SELECT count(*), count(DISTINCT n) FROM records") == Strings{"40|40"});
    CHECK(server.ask(R"(SELECT count(*) FROM "records.old")") == Strings{field(here.report(), "items.ok")});
    server.ask("TRUNCATE records");
    CHECK_THAT(load(lines, ", replace_by: id, prune: true", "", {"--shard", "0/2"}).err, Contains("--fresh"));
}

TEST_CASE_METHOD(
    InPostgres,
    "three readers of a queue keep each document once and in its last version, though one is killed") {
    const NatsServer nats;
    // Either a message is a whole document, or a document's chunks go to several readers.
    const bool splits_early = GENERATE(false, true);
    const std::string split = "- transform: {each: parts, as: part}\n";
    here.write("send.yaml", "state: sent\nstages:\n- {read: {path: in.jsonl}" +
                                std::string(by_id_and_version) + "}\n" + (splits_early ? split : "") +
                                "- nats_write: " + nats.queue());
    for (int version = 1; version <= 3; ++version) {
        std::string lines;
        for (int id = 0; id < 100; ++id)
            lines += fmt::format("{{\"id\":{},\"v\":{},\"parts\":[1,2{}]}}\n", id, version,
                                 version < 3 ? ",3" : "");
        here.write("in.jsonl", lines);
        REQUIRE_THAT(here.weirline({"run", "send.yaml"}), Exits(0));
    }
    here.write("work.yaml",
               fmt::format("state: 'w${{n}}'\nfailures: {{to: 'f${{n}}.jsonl'}}\nstages:\n- {{nats_read: {}, "
                           "rate: 200/s}}\n{}- postgres: {{url: '{}', replace_by: id}}",
                           nats.queue("until: empty, ack_wait: 2s"), splits_early ? "" : split, url));
    std::vector<std::unique_ptr<Process>> workers;
    for (const char* name : {"n=0", "n=1", "n=2"})
        workers.push_back(start_one_of_many(here, "work.yaml", {name}));
    REQUIRE(eventually([&] { return psql(url, "SELECT 1 FROM records LIMIT 1").out == "1\n"; }));
    workers[0]->signal(SIGKILL);
    workers[0]->wait();
    for (std::size_t other = 1; other < 3; ++other) REQUIRE_THAT(workers[other]->wait(), Exits(0));
    // It comes back late, perhaps with a batch that is out of date.
    REQUIRE_THAT(start_one_of_many(here, "work.yaml", {"n=0"})->wait(), Exits(0));
    CHECK(server.ask("SELECT count(*), count(DISTINCT (id, part)), min(v) FROM records") ==
          Strings{"200|200|3"});
}

TEST_CASE_METHOD(InPostgres, "search works on a PostgreSQL table, small or large") {
    REQUIRE_THAT(load("{\"text\":\"Die Brücke am Café\"}\n{\"text\":\"长江是最长的河流\"}\n{\"text\":\"a "
                      "common word\"}",
                      ", search: text"),
                 Exits(0));
    server.ask(fmt::format("INSERT INTO records(text) SELECT 'a common filler ' || generate_series(1, {})",
                           GENERATE(3, 21'000)));
    for (const auto& [question, text] : {std::pair{"a common BRUCKE?", "Die Brücke am Café"},
                                         {"河流", "长江是最长的河流"},
                                         {"'word' & (common", "a common word"}})
        CHECK(column(command(here, "search", {question, "--json", "--top", "1"}).out, "text") ==
              Strings{text});
}

TEST_CASE("the pgvector pipeline embeds the rows that have changed, with the extension or without") {
    const bool has_extension = GENERATE(false, true);
    if (has_extension && !TestPostgres::has_pgvector()) {
        WARN("skipped: pgvector comes through micromamba, which is missing");
        return;
    }
    const TestPostgres server(has_extension ? "pgvector" : "");
    if (has_extension) server.ask("CREATE EXTENSION vector");
    server.ask(
        "CREATE TABLE documents(id int, title text, body text); INSERT INTO documents VALUES (1, 'A', 'red "
        "apples'), (2, 'B', 'a small cat'), (3, 'C', 'gone soon')");
    const EmbeddingsServer model;
    Workspace here;
    here.environment = {"DATABASE_URL=" + server.url()};
    const Strings flags{"--set", "embeddings=" + model.url(), "--set", "model=small"};
    const std::string pipeline = read_file(WEIRLINE_SOURCE "/pipelines/pgvector.yaml");
    REQUIRE_THAT(here.run(pipeline, flags), Exits(0));
    server.ask("UPDATE documents SET body = 'green pears' WHERE id = 1; DELETE FROM documents WHERE id = 3");
    REQUIRE_THAT(here.run(pipeline, flags), Exits(0));
    CHECK(model.inputs().size() == 4);
    CHECK(server.ask("SELECT document, text, pg_typeof(embedding) FROM chunks") ==
          Strings{std::string("1|green pears|") + (has_extension ? "vector" : "real[]"),
                  std::string("2|a small cat|") + (has_extension ? "vector" : "real[]")});
    Strings question = flags;
    question.insert(question.end(), {"pears", "--json"});
    CHECK(column(command(here, "search", question).out, "text") == Strings{"green pears", "a small cat"});

    const Finished copied =
        here.run_stages({"postgres_read: {url: '${DATABASE_URL}', query: 'SELECT embedding FROM chunks WHERE "
                         "document = 2'}"});
    CHECK(JsonParser().parse(field(copied.out, "embedding")).floats() ==
          JsonParser().parse(EmbeddingsServer::vector_of("a small cat")).floats());
}

TEST_CASE_METHOD(InPostgres, "postgres_read keeps numbers and times exact, and its values stay text") {
    here.environment = {"WHO=o'brien"};
    const Finished done = here.run_stages(
        {"postgres_read: {url: '" + url +
         R"(', query: "SELECT 9007199254740993 AS a, 0.10 AS b, 0.1::float8 + 0.2 AS c, )"
         R"(timestamptz '2026-01-02 03:04:05.678901+02' AS d, ARRAY[1, NULL] AS e, '{\"x\": 1}'::jsonb AS f, NULL AS g, '${WHO}' AS h; -- it's done\n"})"});
    CHECK(
        done.out ==
        R"({"a":9007199254740993,"b":0.10,"c":0.30000000000000004,"d":"2026-01-02T01:04:05.678901+00:00","e":[1,null],"f":{"x":1},"g":null,"h":"o'brien"})"
        "\n");
}

TEST_CASE_METHOD(InPostgres,
                 "postgres_read asks only for what is new, and a query that breaks off prunes nothing") {
    server.ask(
        "CREATE TABLE t AS SELECT n AS id, timestamptz '2026-01-01' + n * interval '0.5s' AS at FROM "
        "generate_series(1, 3) n");
    const std::string since = "state: s\nstages:\n- postgres_read: {url: '" + url +
                              "', query: \"SELECT * FROM t WHERE at > '{{@since}}'\"}\n"
                              "  key: '{{id}}'\n  version: '{{at}}'\n  since: {value: '{{at}}', first: "
                              "'2020-01-01'}\n- write: {path: out.jsonl}";
    REQUIRE_THAT(here.run(since), Exits(0));
    server.ask("UPDATE t SET at = at + interval '1h' WHERE id = 1");
    REQUIRE_THAT(here.run(since), Exits(0));
    CHECK(number(here.report(), "items.read") == 1);
    CHECK(sorted(column(here.read("out.jsonl"), "id")) == Strings{"1", "2", "3"});

    const std::string all =
        "state: s2\nstages: [postgres_read: {url: '" + url +
        "', query: 'SELECT id, id / id AS one FROM t'}, write: {path: all.jsonl, prune: true}]";
    REQUIRE_THAT(here.run(all), Exits(0));
    server.ask("UPDATE t SET id = 0 WHERE id = 3");
    CHECK_THAT(here.run(all).err, Contains("division by zero"));
    CHECK(lines_of(here.read("all.jsonl")).size() == 3);
}

}  // namespace weirline::testing::runs
