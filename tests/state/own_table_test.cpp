// Tables that the user has made, or has worked on between runs.

#include "state/pipelines.hpp"
#include "state/site.hpp"

namespace weirline::testing::runs {

TEST_CASE("a table with a key of the user's takes a changed row in place of the old one") {
    const std::string table = GENERATE("(id TEXT PRIMARY KEY, text)", "(id INTEGER PRIMARY KEY, text)",
                                       "(id, text, PRIMARY KEY(id)) WITHOUT ROWID");
    const Strings stages{"read: {path: in.csv}", to_table.stage("replace_by: id, prune: true")};
    const std::string pipeline = GENERATE(true, false) ? with_state(stages) : without_state(stages);
    CAPTURE(table, pipeline);
    const Workspace here;
    selected(here, "CREATE TABLE records" + table + "; INSERT INTO records VALUES (9, 'mine')");
    for (const char* text : {"ten", "twenty", "ten"}) {
        here.write("in.csv", fmt::format("id,text\n1,{}\n2,same\n", text));
        CHECK_THAT(here.run(pipeline), Exits(0));
        CHECK(texts_in_table(here) == Strings{"mine", "same", text});
    }
    here.write("in.csv", "id,text\n2,same\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"mine", "same"});
}

TEST_CASE("rows that waited behind a key go in as the old ones go, though others have left meanwhile") {
    const std::string pipeline = with_state({"read: {path: in.jsonl}", to_table.stage("replace_by: id")});
    const auto row = [](const char* text) { return fmt::format("{{\"id\": 1, \"text\": \"{}\"}}\n", text); };
    const Workspace here;
    selected(here, "CREATE TABLE records(id, text UNIQUE)");
    here.write("in.jsonl", row("old"));
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.jsonl", row("leaves") + row("stays") + "{broken\n");
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"old"});
    here.write("in.jsonl", row("stays"));
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"stays"});
}

TEST_CASE("behind a key, a document's new rows wait only for a failure that may pass") {
    Site site;
    const std::string pipeline =
        with_state({"read: {path: in.jsonl}", "transform: {each: texts, as: text}", site.fetch("text"),
                    to_table.stage("replace_by: id, columns: {id: id, text: text}")});
    const Workspace here;
    selected(here, "CREATE TABLE records(id, text UNIQUE)");
    here.write("in.jsonl", R"({"id": 1, "texts": ["old"]})");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.jsonl", R"({"id": 1, "texts": ["good", "bad"]})"
                           "\n"
                           R"({"id": 1, "texts": ["other"]})");
    site.fail("bad", 503);
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"old"});
    site.fail("bad", 400);
    CHECK_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"good", "other"});
}

TEST_CASE("old rows go before new ones come, so a key of the user's needs no replace_by") {
    const std::string pipeline = with_state({"read: {path: in.jsonl}", to_table.stage("prune: true")});
    const Workspace here;
    selected(here, GENERATE("CREATE TABLE records(id PRIMARY KEY ON CONFLICT IGNORE, text)",
                            "CREATE TABLE records(id TEXT PRIMARY KEY, text) WITHOUT ROWID"));
    for (const char* text : {"ten", "twenty"}) {
        here.write("in.jsonl", fmt::format(R"({{"id": 1, "text": "{}"}})", text));
        CHECK_THAT(here.run(pipeline), Exits(0));
        CHECK(texts_in_table(here) == Strings{text});
    }
}

TEST_CASE("a row that breaks a constraint fails the run, until the input is mended") {
    const std::string pipeline = with_state({keyed_rows, to_table.stage()});
    const Workspace here;
    selected(here, "CREATE TABLE records(id, version, text CHECK(text != 'bad'))");
    here.write("in.csv", "id,version,text\na,1,bad\nb,1,fine\n");
    for (int night = 0; night < 2; ++night) CHECK_THAT(here.run(pipeline), Exits(1));
    here.write("in.csv", "id,version,text\na,2,good\nb,1,fine\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"fine", "good"});
}

TEST_CASE("a --fresh whose row breaks a constraint leaves the old rows and the old state") {
    const std::string pipeline = with_state({keyed_rows, to_table.stage()});
    const Workspace here;
    selected(here, "CREATE TABLE records(id, version, text CHECK(text != 'bad'))");
    here.write("in.csv", "id,version,text\na,1,old\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.csv", "id,version,text\na,1,bad\n");
    const Finished failed = here.weirline({"run", "job.yaml", "--fresh"});
    CHECK_THAT(failed, Exits(1));
    CHECK_THAT(failed.err,
               Catch::EndsWith("Next: weirline run job.yaml --fresh\n") && !Catch::Contains("goes on"));

    here.write("in.csv", "id,version,text\na,1,new\nb,1,added\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"added", "old"});
    CHECK_THAT(here.weirline({"run", "job.yaml", "--fresh"}), Exits(0));
    CHECK(texts_in_table(here) == Strings{"added", "new"});
}

TEST_CASE("a document whose only row has changed and failed is not pruned") {
    const Strings stages{"read: {path: in.csv}", "transform: {where: assert(text ~= 'bad')}",
                         to_table.stage("replace_by: id, prune: true")};
    const std::string pipeline = GENERATE(true, false) ? with_state(stages) : without_state(stages);
    const Workspace here;
    here.write("in.csv", "id,text\n1,old\n2,same\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.csv", "id,text\n1,bad\n2,same\n");
    CHECK_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"old", "same"});
}

TEST_CASE("the right rows are replaced after a VACUUM, and after the user has deleted and added some") {
    const std::string pipeline = with_state({keyed_rows, to_table.stage("prune: true")});
    const Workspace here;
    here.write("in.csv", "id,version,text\na,1,a1\nb,1,b1\nc,1,c1\nd,1,d1\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    selected(here,
             "DELETE FROM records WHERE id IN ('a', 'd'); INSERT INTO records(text) VALUES ('mine'); VACUUM");
    here.write("in.csv", "id,version,text\nb,2,b2\nc,1,c1\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"b2", "c1", "mine"});
}

TEST_CASE("in a virtual table, a row of the user's that has the number of a deleted one stays") {
    const std::string pipeline = with_state({keyed_rows, to_table.stage("prune: true")});
    const Workspace here;
    selected(here, "CREATE VIRTUAL TABLE records USING fts5(id, version, text)");
    here.write("in.csv", "id,version,text\na,1,a1\nb,1,b1\nc,1,c1\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    selected(here,
             "CREATE TABLE freed AS SELECT rowid AS number FROM records WHERE id = 'c'; DELETE FROM records "
             "WHERE id = 'c'; "
             "INSERT INTO records(rowid, text) SELECT number, 'mine' FROM freed");
    here.write("in.csv", "id,version,text\na,1,a1\nb,2,b2\nc,2,c2\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"a1", "b2", "c2", "mine"});
    here.write("in.csv", "id,version,text\na,1,a1\nb,2,b2\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"a1", "b2", "mine"});
}

TEST_CASE("a table that was emptied, or whose rows were numbered anew, is refused") {
    const std::string pipeline = with_state({plain_lines, to_table.stage("prune: true")});
    const Workspace here;
    for (const char* lines : {"a\nb\nc\n", "b\nc\n"}) {
        here.write("in.txt", lines);
        REQUIRE_THAT(here.run(pipeline), Exits(0));
    }
    printed(here, GENERATE("sqlite3 out.db 'DELETE FROM records'",
                           "sqlite3 out.db .dump | sqlite3 new.db; mv new.db out.db"));
    const Finished refused = here.run(pipeline);
    CHECK_THAT(refused, Exits(1));
    CHECK_THAT(refused.err, Contains("--fresh"));
    CHECK_THAT(here.run(pipeline, {"--fresh"}), Exits(0));
    CHECK(texts_in_table(here) == Strings{"b", "c"});
}

TEST_CASE("without a state, the rows of a run that is not published are kept beside the table") {
    const Workspace here;
    here.write("in.jsonl", "{\"text\": \"good\"}\n{\n");
    const Finished run =
        here.run("failures: {policy: all-or-nothing}\n" +
                 without_state({"read: {path: in.jsonl}", to_table.stage(GENERATE("", "replace_by: text"))}));
    CHECK_THAT(run, Exits(1));
    CHECK_THAT(run.err, Contains("out.db.unfinished"));
    CHECK(texts_in_table(here, "out.db.unfinished") == Strings{"good"});
    CHECK(selected(here, "SELECT name FROM sqlite_master WHERE name = 'records'").empty());
}

}  // namespace weirline::testing::runs
