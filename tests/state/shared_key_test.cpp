// Several records of the input with one key.

#include "state/pipelines.hpp"

namespace weirline::testing::runs {

TEST_CASE("the rows of one key that an unfinished run has not done are added, and no other again") {
    // The field `night` stands for a cursor, which makes each record differ from run to run.
    const bool differs = GENERATE(false, true);
    const std::string pipeline =
        with_state({"{read: {path: in.jsonl}, key: '{{id}}'}", file_and_table().stage()});
    const auto row = [&](const char* id, const char* text, int night) {
        return fmt::format(R"({{"id": "{}", "text": "{}", "night": {}}})", id, text, differs ? night : 0) +
               "\n";
    };
    const Workspace here;
    here.write("in.jsonl", row("a", "one", 1) + row("a", "two", 1) + row("b", "alone", 1) + "{cut off\n");
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    here.write("in.jsonl",
               row("a", "one", 2) + row("a", "two", 2) + row("b", "alone", 2) + row("a", "three", 2));
    for (const std::size_t runs : {1, 0}) {
        CHECK_THAT(here.run(pipeline), Exits(0));
        CHECK(items_run(here) == runs);
    }
    const bool is_table = std::filesystem::exists(here.folder() / "out.db");
    CHECK((is_table ? texts_in_table(here) : texts_in_jsonl(here)) ==
          Strings{"alone", "one", "three", "two"});
}

TEST_CASE("a version that had lost to a later one runs once that one has left the input") {
    const std::string pipeline = with_state({keyed_rows, to_jsonl.stage()});
    const Workspace here;
    for (const auto& [rows, text, runs] : {std::tuple{"a,1,old\na,2,new\n", "new", 2U},
                                           {"a,1,old\na,2,new\n", "new", 0U},
                                           {"a,1,old\n", "old", 1U},
                                           {"a,2,new\na,1,old\n", "old", 0U}}) {
        here.write("in.csv", std::string("id,version,text\n") + rows);
        CHECK_THAT(here.run(pipeline), Exits(0));
        CHECK(texts_in_jsonl(here) == Strings{text});
        CHECK(items_run(here) == runs);
    }
}

TEST_CASE("an item that has lost its file's name to another is written once the name is free") {
    const bool skips = GENERATE(true, false);
    const std::string pipeline = with_state(
        {keyed_rows, fmt::format("write: {{path: 'out/{{{{name}}}}', field: text, prune: true, exists: {}}}",
                                 skips ? "skip" : "replace")});
    const Workspace here;
    for (const char* rows : {"a,1,x,a1\n", "a,1,x,a1\nb,1,x,b1\n"}) {
        here.write("in.csv", std::string("id,version,name,text\n") + rows);
        REQUIRE_THAT(here.run(pipeline), Exits(0));
    }
    here.write("in.csv", std::string("id,version,name,text\n") + (skips ? "b,1,x,b1\n" : "a,1,x,a1\n"));
    CHECK_THAT(here.run(pipeline), Exits(2));
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(here.read("out/x") == (skips ? "b1" : "a1"));
}

TEST_CASE("two items may swap the names of their files, and may not share one") {
    const std::string pipeline = with_state({keyed_rows, "write: {path: 'out/{{name}}', field: text}"});
    const Workspace here;
    const auto night = [&](const std::string& rows) {
        here.write("in.csv", "id,version,name,text\n" + rows);
        return here.run(pipeline);
    };
    REQUIRE_THAT(night("a,1,x,a1\nb,1,y,b1\n"), Exits(0));
    CHECK_THAT(night("a,2,y,a2\nb,2,x,b2\n"), Exits(0));
    CHECK(here.read("out/x") + here.read("out/y") == "b2a2");
    CHECK_THAT(night("c,1,x,c1\na,2,y,a2\nb,2,x,b2\n"), Exits(2));
    CHECK(field(here.failures(), "error.kind") == "exists");
    CHECK(here.read("out/x") == "b2");
}

}  // namespace weirline::testing::runs
