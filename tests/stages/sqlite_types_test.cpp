#include "state/outcomes.hpp"

namespace weirline::testing::runs::sqlite_types {
namespace {

Finished load(const Workspace& here, const std::string& source, const std::string& options,
              const std::string& state = "none") {
    return here.run("{state: " + state + ", stages: [read: {" + source + "}, sqlite: {path: out.db" +
                    options + "}]}");
}

}  // namespace

TEST_CASE("a row from a CSV file is found by a number or by its text") {
    const std::string options = GENERATE("", ", columns: {id: id, name: name}, replace_by: id, search: name");
    const Workspace here;
    here.write("in.csv", "id,name\n1,ann\n007,bond\n");
    REQUIRE_THAT(load(here, "path: in.csv", options, GENERATE("none", "s")), Exits(0));
    CHECK(selected(here, "SELECT name FROM records WHERE id = 1 AND id = '1'") == Strings{"ann"});
    CHECK(selected(here, "SELECT quote(id) FROM records") == Strings{"'007'", "'1'"});
}

TEST_CASE("a column that has had only text still stores a later number as a number") {
    const Workspace here;
    const std::string options = ", columns: {n: n, note: note}, replace_by: n, search: note";
    REQUIRE_THAT(load(here, "records: [{n: unknown, note: '1'}]", options, "s"), Exits(0));
    REQUIRE_THAT(load(here, "records: [{n: 0.5, note: '2'}, {n: '07'}]", options, "s"), Exits(0));
    CHECK(selected(here, "SELECT quote(n) FROM records") == Strings{"'07'", "'unknown'", "0.5"});
    CHECK(selected(here, "SELECT n FROM records WHERE note = 2") == Strings{"0.5"});
    CHECK(selected(here, "PRAGMA integrity_check") == Strings{"ok"});
}

TEST_CASE("a column that the user declared keeps its type") {
    const Workspace here;
    selected(here, R"(CREATE TABLE "records"("n" TEXT))");
    REQUIRE_THAT(load(here, "records: [{n: 5}]", ""), Exits(0));
    CHECK(selected(here, "SELECT quote(n) FROM records") == Strings{"'5'"});
}

TEST_CASE("a strict table gets a column for any value") {
    const Workspace here;
    selected(here, "CREATE TABLE records(id INTEGER) STRICT");
    REQUIRE_THAT(load(here, "records: [{n: a}, {n: 5}]", ""), Exits(0));
    CHECK(selected(here, "SELECT quote(n) FROM records") == Strings{"'a'", "5"});
}

TEST_CASE("types convert values, and one that is no such number fails its record") {
    const Workspace here;
    here.write("in.csv", "id;price\n007;3\n+2.0;\n2.5;1\n3;1,5\n99999999999999999999;1\n4;nan\n");
    REQUIRE_THAT(load(here, "path: in.csv", ", types: {id: integer, PRICE: real}"), Exits(2));
    CHECK(selected(here, "SELECT quote(id), quote(price) FROM records") == Strings{"2|NULL", "7|3.0"});
    CHECK(selected(here, "SELECT type FROM pragma_table_info('records')") == Strings{"INTEGER", "REAL"});
    CHECK(column(here.failures(), "error.kind") == Strings(4, "wrong_type"));
}

TEST_CASE("the type text keeps a number's digits") {
    const Workspace here;
    REQUIRE_THAT(load(here, "records: [{n: 1.10}]", ", types: {n: text}"), Exits(0));
    CHECK(selected(here, "SELECT quote(n) FROM records") == Strings{"'1.10'"});
}

TEST_CASE("a type that the table would undo is refused") {
    const Workspace here;
    selected(here, "CREATE TABLE records(zip INTEGER)");
    CHECK_THAT(load(here, "records: [{zip: '007'}]", ", types: {zip: text}").err,
               Contains("cannot store TEXT"));
}

TEST_CASE("a type for no column is an error in the file") {
    CHECK_THAT(load(Workspace(), "records: [a]", ", columns: {name: line}, types: {nmae: text}").err,
               Contains(R"("nmae" is not one of "columns")"));
}

}  // namespace weirline::testing::runs::sqlite_types
