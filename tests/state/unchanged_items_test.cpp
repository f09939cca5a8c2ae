// When an item counts as unchanged, and when it runs again.

#include "state/pipelines.hpp"
#include "state/site.hpp"

#include <csignal>

namespace weirline::testing::runs::unchanged_items {
namespace {

const std::string copy_docs = with_state({"read: {path: '${docs:-docs}'}", "decode", to_jsonl.stage()});

void write_docs(const Workspace& here) {
    for (const std::string name : {"a", "b", "c"}) here.write("docs/" + name + ".txt", name);
}

}  // namespace

TEST_CASE("a folder's files are the same items however the folder is spelt") {
    const Workspace here;
    write_docs(here);
    std::filesystem::create_directory_symlink("docs", here.folder() / "link");
    REQUIRE_THAT(here.run(copy_docs), Exits(0));
    for (const std::string& docs :
         Strings{"./docs", here.folder() / "docs", "docs/", "docs/../docs", "link"}) {
        CAPTURE(docs);
        REQUIRE_THAT(here.run(copy_docs, {"--set", "docs=" + docs}), Exits(0));
        CHECK(items_run(here) == 0);
        CHECK(texts_in_jsonl(here) == Strings{"a", "b", "c"});
    }
}

TEST_CASE("a project that is moved whole goes on where it was") {
    const Workspace first;
    write_docs(first);
    REQUIRE_THAT(first.run(copy_docs, {"--set", "docs=" + (first.folder() / "docs").string()}), Exits(0));
    const Workspace moved;
    printed(first, "mv ./* '" + moved.folder().string() + "'");
    moved.write("docs/b.txt", "edited");
    REQUIRE_THAT(moved.run(copy_docs, {"--set", "docs=" + (moved.folder() / "docs").string()}), Exits(0));
    CHECK(items_run(moved) == 1);
    CHECK(texts_in_jsonl(moved) == Strings{"a", "c", "edited"});
}

TEST_CASE("a file that was only touched adds nothing, even to a log") {
    const std::string options = GENERATE("", "append: true");
    const std::string pipeline = with_state({"read: {path: docs}", "decode", to_jsonl.stage(options)});
    const Workspace here;
    write_docs(here);
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    const std::string before = here.read("out.jsonl");
    printed(here, "touch -d @1700000000 docs/a.txt");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(here.read("out.jsonl") == before);
}

TEST_CASE("a key without a version runs once, whatever becomes of its row") {
    const Workspace here;
    for (const std::string text : {"first", "second"}) {
        here.write("in.csv", "id,text\na," + text + "\n");
        REQUIRE_THAT(here.run(with_state({"{read: {path: in.csv}, key: '{{id}}'}", to_jsonl.stage()})),
                     Exits(0));
        CHECK(texts_in_jsonl(here) == Strings{"first"});
    }
}

TEST_CASE("an item whose version is empty runs every time") {
    Site site;
    const Workspace here;
    here.write("in.csv", "id,version\nknown,1\nunknown,\n");
    for (const std::string text : {"v1", "v2", "v3"}) {
        site.serve("unknown", text);
        REQUIRE_THAT(here.run(with_state({keyed_rows, site.fetch("id"), "decode", to_jsonl.stage()})),
                     Exits(0));
        CHECK(texts_in_jsonl(here) == Strings{"known", text});
    }
    CHECK(site.asked("known") == 1);
}

TEST_CASE("refresh runs an item again once it has reached its age, and may change between runs") {
    const std::string key = GENERATE("", ", key: '{{id}}'");
    Site site;
    const Workspace here;
    here.write("in.csv", "id,other\npage,x\n");
    const auto text_after = [&](const std::string& text, const std::string& refresh) {
        site.serve("page", text);
        const std::string source = "{read: {path: in.csv}" + key + refresh + "}";
        REQUIRE_THAT(here.run(with_state({source, site.fetch("id"), "decode", to_jsonl.stage()})), Exits(0));
        return texts_in_jsonl(here);
    };
    CHECK(text_after("v1", "") == Strings{"v1"});
    CHECK(text_after("v2", ", refresh: 24h") == Strings{"v1"});
    CHECK(text_after("v3", ", refresh: always") == Strings{"v3"});
    CHECK(text_after("v4", ", refresh: always") == Strings{"v4"});
    CHECK(eventually([&] { return text_after("v5", ", refresh: 1s") == Strings{"v5"}; }));
    CHECK(text_after("v6", ", refresh: 24h") == Strings{"v5"});
    CHECK(site.asked() == 4);
}

TEST_CASE("a key or a version that names a field without braces stops the run") {
    const Workspace here;
    here.write("in.jsonl", R"({"id":1,"meta":{"at":"monday"}})");
    const auto run = [&](const std::string& keys) {
        return here.run("state: s\nstages: [{read: {path: in.jsonl}, " + keys +
                        "}, write: {path: out.jsonl}]");
    };
    const Finished bare_key = run(GENERATE("key: id", "key: ID", "key: 'order-{id}'"));
    CHECK_THAT(bare_key, Exits(1));
    CHECK_THAT(bare_key.err, Contains(R"(write key: "{{id}}")"));
    const Finished bare_version = run("key: '{{id}}', version: meta.at");
    CHECK_THAT(bare_version, Exits(1));
    CHECK_THAT(bare_version.err, Contains(R"(write version: "{{meta.at}}")"));
    CHECK_THAT(run("key: '{{id}}', version: 1..2"), Exits(0));
    CHECK(lines_of(here.read("out.jsonl")).size() == 1);
}

TEST_CASE("a run that had nothing to do names refresh") {
    const Workspace here;
    const std::string pipeline = with_state({plain_lines, to_jsonl.stage()});
    here.write("in.txt", "a\n");
    CHECK_THAT(here.run(pipeline).err, !Contains("refresh"));
    const Finished idle = here.run(pipeline);
    CHECK_THAT(idle, Exits(0));
    CHECK_THAT(idle.err, Contains("refresh"));
}

TEST_CASE("a kill behind one slow answer keeps the finished calls, though the output is ordered") {
    constexpr std::size_t items = 1000;
    // A kill may repeat half a second of finished calls. At this rate, these ended three seconds before it.
    constexpr std::size_t early_items = 100;
    Site site;
    site.hold("0");
    const Workspace here;
    here.write("in.txt", numbered_lines(items));
    const std::string pipeline =
        with_state({plain_lines, "{fetch: {url: '" + site.url("{{text}}") + "'}, rate: '${rate:-none}'}",
                    "{" + to_jsonl.stage() + ", ordered: true}"});
    const auto runner = here.start(pipeline, {"--set", "rate=300/s"});
    REQUIRE(eventually([&] { return site.asked() == items; }));
    runner->signal(SIGKILL);
    runner->wait();

    site.release();
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    std::size_t early_calls = 0;
    for (std::size_t item = 1; item <= early_items; ++item) early_calls += site.asked(std::to_string(item));
    CHECK(early_calls == early_items);
    CHECK(column(here.read("out.jsonl"), "text") == lines_of(numbered_lines(items)));
}

}  // namespace weirline::testing::runs::unchanged_items
