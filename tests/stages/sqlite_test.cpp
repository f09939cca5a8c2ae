#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

namespace {

std::string ask(const Workspace& here, const std::string& sql, const std::string& database = "out.db") {
    here.write("query.sql", sql + ";");
    const Finished run = here.shell("sqlite3 " + database + " <query.sql");
    return run.out + run.err;
}

// Its pages are words, each of which becomes a row. The word "bad" fails until the site is mended.
class Site {
public:
    explicit Site(const std::string& state) {
        here.environment = {"URL=" + server_.url()};
        here.write("job.yaml", "state: " + state + R"(
stages:
  - {read: {path: list.csv}, key: "{{name}}", version: "{{version}}"}
  - fetch: {url: "${URL}/{{name}}"}
  - decode
  - chunk: {size: 3}
  - fetch: {url: "${URL}/check/{{text}}"}
  - sqlite: {path: out.db, table: words, columns: {page: name, word: text}, search: word, replace_by: page, prune: true}
)");
    }

    // An empty page is forbidden.
    int run(std::map<std::string, std::string> pages, const std::string& command = "run") {
        std::string list = "name,version\n";
        for (const auto& [name, text] : pages) list += name + "," + (text.empty() ? "lost" : text) + "\n";
        if (command == "run") here.write("list.csv", list);
        {
            const std::lock_guard lock(mutex_);
            pages_ = std::move(pages);
        }
        return here.weirline({command, "job.yaml"}).exit_code;
    }

    std::string rows() const {
        CHECK(
            ask(here, "INSERT INTO words_search(words_search, rank) VALUES ('integrity-check', 1)").empty());
        return ask(
            here,
            "SELECT group_concat(row, ' ') FROM (SELECT page || ':' || word AS row FROM words ORDER BY 1)");
    }

    Workspace here;
    std::atomic<bool> is_mended = false;

private:
    std::mutex mutex_;
    std::map<std::string, std::string> pages_;
    HttpServer server_{[this](Exchange& exchange) {
        const std::string name = exchange.request.target.substr(1);
        if (name.starts_with("check/"))
            return exchange.respond(name == "check/bad" && !is_mended ? 400 : 200);
        const std::lock_guard lock(mutex_);
        exchange.respond(pages_[name].empty() ? 403 : 200, pages_[name]);
    }};
};

}  // namespace

TEST_CASE("values keep their types, vectors are float32, and names stay names") {
    const Workspace here;
    here.write(
        "in.jsonl",
        R"x({"id": 9007199254740993, "zip": "00123", "price": 1.5, "ok": true, "tags": [1, 2], "embedding": [1, -2.0]}
{"id": 99999999999999999999, "a\"); DROP TABLE t; --": "x'y"}
{"id": 1, "ID": 2}
)x");
    CHECK(here.run("stages: [read: {path: in.jsonl}, sqlite: {path: deep/out.db, table: t}, {from: read, "
                   "sqlite: {path: deep/out.db, columns: {n: id, m: di}}}]")
              .exit_code == 2);
    CHECK(ask(here, "SELECT quote(id), quote(zip), quote(price), ok, tags, hex(embedding) FROM t",
              "deep/out.db") ==
          "9007199254740993|'00123'|1.5|1|[1,2]|0000803F000000C0\n'99999999999999999999'|NULL|NULL|||\n");
    CHECK(ask(here, R"x(SELECT max("a""); DROP TABLE t; --"), (SELECT count(*) FROM records) FROM t)x",
              "deep/out.db") == "x'y|3\n");
    CHECK_THAT(here.failures(), Contains("two fields would go into the column"));
    CHECK_THAT(here.report(), Contains("no record had a value for the column \\\"m\\\""));
}

TEST_CASE("a document that is read again swaps its rows, and one that is gone is pruned") {
    Site site(GENERATE("none", "state"));
    CHECK(site.run({{"a", "one two"}, {"b", "red"}, {"c", "cat"}}) == 0);
    CHECK(site.run({{"a", "six"}, {"b", "red"}}) == 0);
    CHECK(site.rows() == "a:six b:red\n");
    CHECK(ask(site.here, "SELECT word FROM words_search('six OR one OR cat')") == "six\n");
    CHECK(site.run({{"a", "six"}, {"b", "red"}, {"c", "cat"}}) == 0);
    CHECK(site.rows() == "a:six b:red c:cat\n");
    CHECK(site.run({}) == 2);
    CHECK(site.rows() == "a:six b:red c:cat\n");
}

TEST_CASE("a failed document keeps its old rows, and retry completes a document and never shrinks it") {
    Site site(GENERATE("none", "state"));
    CHECK(site.run({{"a", "old"}, {"b", "old"}, {"c", "old"}, {"d", "old"}}) == 0);
    for (int night = 0; night < 2; ++night) {
        CHECK(site.run({{"a", ""}, {"b", "one bad two bad"}, {"c", "bad"}}) == 2);
        CHECK(site.rows() == "a:old b:one b:two c:old\n");
    }
    site.is_mended = true;
    CHECK(site.run({{"a", "new now"}}, "retry") == 0);
    CHECK(site.rows() == "a:new a:now b:bad b:bad b:one b:two c:bad\n");
}

TEST_CASE("within one run, the rows of one document add up") {
    const Workspace here;
    const char* const pipeline = "stages: [read: {path: in.csv}, sqlite: {path: out.db, replace_by: doc}]";
    here.write("in.csv", "doc,n\na,1\nb,2\na,3\n");
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(ask(here, "SELECT group_concat(n) FROM records") == "1,2,3\n");
    here.write("in.csv", "doc,n\na,4\na,1\n");
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(ask(here, "SELECT group_concat(n) FROM records") == "2,4,1\n");
    CHECK(here.run(pipeline, {"--fresh"}).exit_code == 0);
    CHECK(ask(here, "SELECT group_concat(n) FROM records") == "4,1\n");
    CHECK(ask(here, "SELECT group_concat(n) FROM records", "out.db.old") == "2,4,1\n");
}

TEST_CASE("a table is not changed by a failed all-or-nothing run, nor resumed once it is gone") {
    const Workspace here;
    const char* const pipeline =
        "{state: s, failures: {policy: all-or-nothing}, stages: [read: {path: in.jsonl}, sqlite: {path: "
        "out.db, columns: {n: n}}]}";
    here.write("in.jsonl", "{\"n\": 1}\n");
    CHECK(here.run(pipeline).exit_code == 0);
    here.write("in.jsonl", "{\"n\": 1}\n{\"n\": 2}\n{\n");
    CHECK(here.run(pipeline).exit_code == 1);
    CHECK(ask(here, "SELECT group_concat(n) FROM records") == "1\n");
    here.write("in.jsonl", "{\"n\": 1}\n{\"n\": 2}\n{\"n\": 3}\n");
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(ask(here, "SELECT group_concat(n) FROM records") == "1,2,3\n");
    here.shell(GENERATE("rm out.db", "sqlite3 out.db 'DROP TABLE records'"));
    CHECK_THAT(here.run(pipeline).err, Contains("is missing") && Contains("--fresh"));
}

TEST_CASE("a document replaces the rows whose name the user's own column has converted") {
    const Workspace here;
    ask(here, "CREATE TABLE records(id TEXT); INSERT INTO records VALUES ('5')");
    here.run("stages: [read: {records: [{id: 5}]}, sqlite: {path: out.db, replace_by: id, prune: true}]");
    CHECK(ask(here, "SELECT id FROM records") == "5\n");
}

TEST_CASE("a search index on a table of the user's finds the right rows after a VACUUM") {
    const Workspace here;
    ask(here, "CREATE TABLE records(text); INSERT INTO records VALUES ('first'), ('second'), ('third')");
    REQUIRE(here.run("stages: [read: {records: [{text: ours}]}, sqlite: {path: out.db, search: text}]")
                .exit_code == 0);
    ask(here, "DELETE FROM records WHERE text = 'first'; VACUUM");
    CHECK(ask(here,
              "SELECT records.text FROM records_search('second') JOIN records ON records.rowid = "
              "records_search.rowid") == "second\n");
}

TEST_CASE("a crash during --fresh leaves the old rows in one file or the other") {
    for (int moment = 1, exit_code = -1; exit_code != 0; ++moment) {
        REQUIRE(moment < 200);
        Workspace here;
        ask(here, "PRAGMA journal_mode = WAL; CREATE TABLE records(n); INSERT INTO records VALUES ('old')");
        here.environment = {"LD_PRELOAD=" WEIRLINE_UNRELIABLE_DISK, "ASAN_OPTIONS=verify_asan_link_order=0",
                            "DISK_ROOT=" + (here.folder() / "out.db").string(),
                            "DISK_CRASH_AT=" + std::to_string(moment)};
        exit_code =
            here.run("state: s\nstages: [read: {records: [{n: new}]}, sqlite: {path: out.db}]", {"--fresh"})
                .exit_code;
        here.environment.clear();
        const std::string query = "SELECT n FROM records WHERE n = 'old'";
        if (ask(here, query) == "old\n") continue;
        CHECK(ask(here, query, "out.db.old") == "old\n");
        break;
    }
}

TEST_CASE("wrong table options are errors in the file") {
    const Finished run = Workspace().run(
        "stages: [read: {records: []}, sqlite: {path: o, columns: {text: text}, search: txet, prune: true}]");
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains("did you mean \"text\"") && Contains("needs \"replace_by\""));
}
