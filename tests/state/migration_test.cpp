// Today's binary goes on with the projects in fixtures/v1, which the first release has left.

#include "state/killing.hpp"

namespace weirline::testing::runs::migration {
namespace {

const Strings first_texts{"a1", "b1", "c1"};
const Strings first_chunks{"a1", "a2", "b1", "b2", "c1"};

void unpack(const std::string& fixture, const Workspace& here) {
    std::filesystem::copy(WEIRLINE_SOURCE "/tests/fixtures/v1/" + fixture, here.folder(),
                          std::filesystem::copy_options::recursive);
    if (here.has("docs")) printed(here, "touch -d @1700000000 docs/*");
}

Strings texts(const Workspace& here) {
    if (here.has("out.db")) return texts_in_table(here);
    if (here.has("out.csv")) return printed(here, "tail -n +2 out.csv | cut -d, -f3");
    return here.has("out.jsonl") ? texts_in_jsonl(here) : texts_in_folder(here);
}

using Step = std::function<void(const Workspace&)>;

// The last round is the one in which the first command is not killed.
void however_the_first_command_ends(const std::string& fixture, const std::string& verb, const Step& before,
                                    const Step& after) {
    CAPTURE(fixture);
    at_each_moment([&](Workspace& here, std::size_t moment) {
        unpack(fixture, here);
        before(here);
        const bool was_killed = is_killed_at(moment, here, verb);
        after(here);
        return was_killed;
    });
}

void however_the_first_run_ends(const std::string& fixture, const Step& after) {
    however_the_first_command_ends(
        fixture, "run", [](const Workspace&) {}, after);
}

void mend_page(const Workspace& here) { here.write("pages/b", "b1"); }

void edit_documents(const Workspace& here) {
    here.write("docs/a.txt", "a3");
    std::filesystem::remove(here.folder() / "docs/b.txt");
}

void check_edited_documents(const Workspace& here) {
    REQUIRE_THAT(command(here, "run"), Exits(0));
    CHECK(texts(here) == Strings{"a3", "c1"});
    CHECK(selected(here,
                   "INSERT INTO records_search(records_search, rank) VALUES ('integrity-check', 1); "
                   "SELECT text FROM records_search('a1 OR a3 OR b1 OR c1')") == Strings{"a3", "c1"});
}

}  // namespace

TEST_CASE("a version 1 state opens with nothing lost and nothing run again") {
    const std::string fixture = GENERATE("jsonl", "csv", "files", "table", "documents", "orders");
    const Strings& expected = fixture == "documents" || fixture == "orders" ? first_chunks : first_texts;
    const auto check = [&](const Workspace& here) {
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(items_run(here) == 0);
        CHECK(texts(here) == expected);
    };
    const Workspace here;
    unpack(fixture, here);
    check(here);
    however_the_first_run_ends(fixture, check);
}

TEST_CASE("status reads a version 1 state, before and after its first run") {
    const auto [fixture, before, after] = GENERATE(table<std::string, std::string, std::string>({
        {"jsonl", "done: 3\nfailed: 0\nleft: 0\n", "done: 3\nfailed: 0\nleft: 0\n"},
        {"csv", "done: 3\nfailed: 0\nleft: 0\n", "done: 3\nfailed: 0\nleft: 0\n"},
        {"files", "done: 3\nfailed: 0\nleft: 0\n", "done: 3\nfailed: 0\nleft: 0\n"},
        {"table", "done: 3\nfailed: 0\nleft: 0\n", "done: 3\nfailed: 0\nleft: 0\n"},
        {"documents", "done: 3\nfailed: 0\nleft: 0\n", "done: 3\nfailed: 0\nleft: 0\n"},
        {"orders", "done: 5\nfailed: 0\nleft: 0\n", "done: 5\nfailed: 0\nleft: 0\n"},
        {"failures", "done: 2\nfailed: 1\nleft: 0\n", "done: 2\nfailed: 1\nleft: 0\n"},
        {"killed", "done: 2\nfailed: 0\nleft: 1\n", "done: 3\nfailed: 0\nleft: 0\n"},
    }));
    INFO(fixture);
    const Workspace here;
    unpack(fixture, here);
    CHECK_THAT(command(here, "status").out, Contains(before));
    CHECK_THAT(command(here, "run"), Exits(fixture == "failures" ? 2 : 0));
    CHECK_THAT(command(here, "status").out, Contains(after));
}

TEST_CASE("status reads a version 1 state whose first run was killed") {
    however_the_first_run_ends("failures", [](const Workspace& here) {
        CHECK_THAT(command(here, "status").out, Contains("done: 2\nfailed: 1\nleft: 0\n"));
    });
}

TEST_CASE("a version 1 table has its documents replaced and pruned") {
    however_the_first_run_ends("documents", [](const Workspace& here) {
        edit_documents(here);
        check_edited_documents(here);
    });
}

TEST_CASE("a version 1 table has its documents replaced and pruned by the very first run") {
    however_the_first_command_ends("documents", "run", edit_documents, check_edited_documents);
}

TEST_CASE("the files of a version 1 state are known under any spelling once it has run") {
    const Workspace here;
    unpack("documents", here);
    for (const std::string& docs : Strings{"docs", "./docs", here.folder() / "docs"}) {
        CAPTURE(docs);
        REQUIRE_THAT(command(here, "run", {"--set", "docs=" + docs}), Exits(0));
        CHECK(items_run(here) == 0);
        CHECK(texts(here) == first_chunks);
    }
}

TEST_CASE("a document that several items made in version 1 keeps its rows when it gets another") {
    however_the_first_run_ends("orders", [](const Workspace& here) {
        here.write("in.csv", "id,text\na,a1\na,a2\na,a3\nb,b1\nb,b2\n");
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts(here) == Strings{"a1", "a2", "a3", "b1", "b2"});
    });
}

TEST_CASE("a document that several items made in version 1 loses the row of an item that was edited") {
    however_the_first_run_ends("orders", [](const Workspace& here) {
        here.write("in.csv", "id,text\na,a1\na,a2\nb,b1\nb,b3\nc,c1\n");
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts(here) == Strings{"a1", "a2", "b1", "b3", "c1"});
    });
}

TEST_CASE("records whose item version 1 did not note stay until --fresh, and later ones are replaced") {
    however_the_first_run_ends(GENERATE("jsonl", "table"), [](const Workspace& here) {
        for (const std::string version : {"2", "3"}) {
            here.write("in.csv", fmt::format("id,version,text\na,{0},a{0}\nb,1,b1\nc,1,c1\n", version));
            REQUIRE_THAT(command(here, "run"), Exits(0));
            CHECK(texts(here) == Strings{"a1", "a" + version, "b1", "c1"});
        }
        REQUIRE_THAT(command(here, "run", {"--fresh"}), Exits(0));
        CHECK(texts(here) == Strings{"a3", "b1", "c1"});
    });
}

TEST_CASE("prune leaves the header and the rows of a version 1 CSV file, and removes later rows") {
    however_the_first_run_ends("csv", [](const Workspace& here) {
        printed(here, "sed -i 's/path: out.csv/&, prune: true/' job.yaml");
        for (const std::string id : {"d", "e"}) {
            here.write("in.csv", fmt::format("id,version,text\na,1,a1\n{0},1,{0}1\n", id));
            REQUIRE_THAT(command(here, "run"), Exits(0));
            CHECK(here.read("out.csv") ==
                  fmt::format("id,version,text\na,1,a1\nb,1,b1\nc,1,c1\n{0},1,{0}1\n", id));
        }
    });
}

TEST_CASE("an edited file replaces what version 1 wrote under the same name") {
    however_the_first_run_ends("files", [](const Workspace& here) {
        here.write("docs/a.txt", "a2");
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts(here) == Strings{"a2", "b1", "c1"});
    });
}

TEST_CASE("a failure of version 1 stands until retry mends it") {
    however_the_first_run_ends("failures", [](const Workspace& here) {
        mend_page(here);
        REQUIRE_THAT(command(here, "run"), Exits(2));
        CHECK(column(here.failures(), "record.id") == Strings{"b"});
        REQUIRE_THAT(command(here, "retry"), Exits(0));
        CHECK(texts_in_table(here) == first_texts);
        CHECK(texts_in_jsonl(here) == first_texts);
        CHECK_FALSE(here.has("job.failed.jsonl"));
    });
}

TEST_CASE("retry may be the first command that a version 1 state gets") {
    however_the_first_command_ends("failures", "retry", mend_page, [](const Workspace& here) {
        REQUIRE_THAT(command(here, "retry"), Exits(0));
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(items_run(here) == 0);
        CHECK(texts_in_table(here) == first_texts);
        CHECK(texts_in_jsonl(here) == first_texts);
    });
}

TEST_CASE("a failure of version 1 can be dismissed") {
    const Workspace here;
    unpack("failures", here);
    REQUIRE_THAT(command(here, "dismiss"), Exits(0));
    CHECK(column(here.read("job.dismissed.jsonl"), "record.id") == Strings{"b"});
    CHECK_THAT(command(here, "run"), Exits(0));
    CHECK(texts(here) == Strings{"a1", "c1"});
}

TEST_CASE("an item whose version was empty in version 1 runs again, and replaces its row") {
    however_the_first_run_ends("empty-version", [](const Workspace& here) {
        here.write("pages/b", "b2");
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(items_run(here) == 1);
        CHECK(texts(here) == Strings{"a1", "b2", "c1"});
    });
}

TEST_CASE("rows that a killed run of version 1 left in its queue reach the table once") {
    // Without their pages, the settled items would fail if they ran again.
    const auto remove_settled_pages = [](const Workspace& here) { printed(here, "rm pages/a pages/b"); };
    however_the_first_command_ends("killed", "run", remove_settled_pages, [](const Workspace& here) {
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts(here) == first_texts);

        here.write("in.csv", "id,version\na,2\nc,1\n");
        here.write("pages/a", "a2");
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts(here) == Strings{"a2", "c1"});
    });
}

TEST_CASE("rows that version 1 withheld under all-or-nothing wait until a run has no failure") {
    const auto remove_settled_pages = [](const Workspace& here) { printed(here, "rm pages/a pages/c"); };
    however_the_first_command_ends("withheld", "run", remove_settled_pages, [](const Workspace& here) {
        REQUIRE_THAT(command(here, "run"), Exits(1));
        if (!selected(here, "SELECT 1 FROM sqlite_master WHERE name = 'records'").empty())
            CHECK(texts(here).empty());
        mend_page(here);
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts(here) == first_texts);
    });
}

TEST_CASE("a failure file of version 1 is retried without a state") {
    const Workspace here;
    unpack("no-state", here);
    REQUIRE_THAT(command(here, "retry"), Exits(2));
    CHECK(column(here.failures(), "record.id") == Strings{"b"});
    CHECK(texts(here) == Strings{"a1", "c1"});

    const Workspace mended;
    unpack("no-state", mended);
    for (const Workspace* project : {&here, &mended}) {
        mend_page(*project);
        REQUIRE_THAT(command(*project, "retry"), Exits(0));
        CHECK(texts(*project) == first_texts);
        CHECK_FALSE(project->has("job.failed.jsonl"));
    }
}

}  // namespace weirline::testing::runs::migration
