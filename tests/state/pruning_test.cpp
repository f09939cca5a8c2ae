// What prune removes, and what holds it off.

#include "state/pipelines.hpp"
#include "state/site.hpp"

namespace weirline::testing::runs::pruning {
namespace {

std::string prune_docs(const std::string& options = "replace_by: path, prune: true") {
    return with_state({"read: {path: docs}", "decode", to_table.stage(options)});
}

// The promise of exit 0 is that the output is what a first run would give, and here it has more.
void check_held_off(const Finished& run) {
    CHECK_THAT(run, !Exits(0));
    CHECK_THAT(run.err, Contains("prun"));
}

}  // namespace

TEST_CASE("prune removes the items that have left, and they run again when they come back") {
    const Target target = each_target();
    const std::string pipeline = with_state({plain_lines, target.stage("prune: true")});
    INFO(pipeline);
    const Workspace here;
    for (const std::string& lines : Strings{"a\nb\nc\n", "a\nc\n", "a\nb\n"}) {
        here.write("in.txt", lines);
        REQUIRE_THAT(here.run(pipeline), Exits(0));
        CHECK(target.texts(here) == lines_of(lines));
    }
}

TEST_CASE("one sink may prune while another keeps the items that have left") {
    const std::string pipeline =
        with_state({plain_lines, to_table.stage("prune: true"), "{from: read, " + to_jsonl.stage() + "}"});
    const Workspace here;
    for (const std::string& lines : Strings{"a\nb\n", "a\n", "a\nb\n"}) {
        here.write("in.txt", lines);
        REQUIRE_THAT(here.run(pipeline), Exits(0));
        CHECK(texts_in_table(here) == lines_of(lines));
        CHECK(texts_in_jsonl(here) == Strings{"a", "b"});
    }
}

TEST_CASE("a deleted file is pruned though another cannot be read, and that one keeps its records") {
    const std::string damage = GENERATE("printf '%%PDF-1.4 no text' >docs/b", "ln -sf nowhere docs/b");
    INFO(damage);
    const Workspace here;
    for (const std::string& name : Strings{"a", "b", "c"}) here.write("docs/" + name, "text of " + name);
    REQUIRE_THAT(here.run(prune_docs()), Exits(0));
    printed(here, "rm docs/c; " + damage);
    CHECK_THAT(here.run(prune_docs()), Exits(2));
    CHECK(texts_in_table(here) == Strings{"text of a", "text of b"});
}

TEST_CASE("a page that got a 503 does not hold a prune off") {
    Site site;
    const std::string pipeline =
        with_state({plain_lines, site.fetch("text"), to_table.stage("replace_by: text, prune: true")});
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.fail("c", 503);
    here.write("in.txt", "a\nc\n");
    CHECK_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"a"});
}

TEST_CASE("a stored page that now answers 404 or 410 is gone from an output that prunes") {
    const int status = GENERATE(404, 410, 403);
    Site site;
    const std::string pipeline =
        with_state({keyed_rows, site.fetch("id"), "decode", to_table.stage("replace_by: id, prune: true"),
                    "{from: decode, " + to_jsonl.stage() + "}"});
    const Workspace here;
    here.write("in.csv", "id,version\na,1\nb,1\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.fail("b", status);
    here.write("in.csv", "id,version\na,1\nb,2\n");
    CAPTURE(status);
    CHECK_THAT(here.run(pipeline), Exits(0) || Exits(2));
    CHECK(texts_in_table(here) == (status == 403 ? Strings{"a", "b"} : Strings{"a"}));
    CHECK(texts_in_jsonl(here) == Strings{"a", "b"});
}

TEST_CASE("a 404 from a call for one chunk does not mean that its page is gone") {
    Site site;
    const std::string pipeline =
        with_state({keyed_rows, site.fetch("id"), "decode", "chunk", site.fetch("text"),
                    to_table.stage("replace_by: id, prune: true")});
    const Workspace here;
    here.write("in.csv", "id,version\na,1\nb,1\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.serve("b", "unknown");
    site.fail("unknown", 404);
    here.write("in.csv", "id,version\na,1\nb,2\n");
    CHECK_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"a", "b"});
}

TEST_CASE("a lost mount prunes nothing, and even a quiet run says so") {
    const Workspace here;
    here.write("docs/a.txt", "a");
    REQUIRE_THAT(here.run(prune_docs()), Exits(0));
    printed(here, "rm docs/*");
    check_held_off(here.run(prune_docs(), {"--quiet"}));
    CHECK(texts_in_table(here) == Strings{"a"});
}

TEST_CASE("a list that pages.max has cut prunes nothing, and even a quiet run says so") {
    Site site;
    const auto serve = [&](const Strings& entries) {
        for (std::size_t page = 0; page < entries.size(); ++page) {
            site.serve(page == 0 ? "list" : fmt::format("list?page={}", page),
                       fmt::format(R"({{"entry": "{}", "next": {}}})", entries[page],
                                   page + 1 < entries.size() ? std::to_string(page + 1) : "null"),
                       "application/json");
        }
    };
    const std::string pipeline =
        with_state({"read: {records: [{}]}",
                    "fetch: {url: '" + site.url("list") + "', pages: {next: next, param: page, max: 2}}",
                    "decode", "{transform: {set: {text: data.entry}, keep: [text]}, key: '{{text}}'}",
                    to_table.stage("replace_by: text, prune: true")});
    const Workspace here;
    serve({"b", "c"});
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    serve({"a", "b", "c"});
    check_held_off(here.run(pipeline, {"--quiet"}));
    CHECK(texts_in_table(here) == Strings{"a", "b", "c"});
}

TEST_CASE("a line that cannot be read holds a prune off, even with --force") {
    const std::string pipeline = with_state({"read: {path: in.jsonl}", to_table.stage("prune: true")});
    const Workspace here;
    here.write("in.jsonl", "{\"text\": \"a\"}\n{\"text\": \"b\"}\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.jsonl", "{\"text\": \"a\"}\n{\"text\": \"b\n");
    CHECK_THAT(here.run(pipeline, {"--force"}), Exits(2));
    CHECK(texts_in_table(here) == Strings{"a", "b"});
}

TEST_CASE("a run that passes its deadline before the list ends prunes nothing") {
    Site site;
    const std::string pipeline =
        with_state({"read: {records: [{list: one}, {list: two}]}", site.fetch("list"),
                    "{decode: {}, key: '{{text}}'}", to_table.stage("replace_by: text, prune: true")});
    const Workspace here;
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.hold("two");
    CHECK_THAT(here.run("deadline: 300ms\n" + pipeline), Exits(124));
    CHECK(texts_in_table(here) == Strings{"one", "two"});
}

TEST_CASE("prune leaves the rows that weirline never wrote") {
    const std::string pipeline = prune_docs(GENERATE("replace_by: path, prune: true", "prune: true"));
    INFO(pipeline);
    const Workspace here;
    selected(here, "CREATE TABLE records(path, text); INSERT INTO records VALUES ('mine', 'earlier')");
    here.write("docs/a.txt", "a");
    here.write("docs/b.txt", "b");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    selected(here, "INSERT INTO records(path, text) VALUES ('mine too', 'later')");
    printed(here, "rm docs/b.txt");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"a", "earlier", "later"});
}

TEST_CASE("prune leaves the files that weirline never wrote") {
    const Workspace here;
    here.write("out/mine.txt", "mine");
    for (const std::string& lines : Strings{"a\nb\n", "a\n"}) {
        here.write("in.txt", lines);
        REQUIRE_THAT(here.run(with_state({plain_lines, to_folder.stage("prune: true")})), Exits(0));
    }
    CHECK(texts_in_folder(here) == Strings{"a", "mine"});
}

TEST_CASE("prune says how much it has removed, also in a quiet run") {
    const std::string pipeline = with_state({plain_lines, to_table.stage("replace_by: text, prune: true")});
    const Workspace here;
    here.write("in.txt", numbered_lines(9));
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.txt", numbered_lines(2));
    const Finished run = here.run(pipeline, {"--quiet"});
    CHECK_THAT(run, Exits(0));
    CHECK_THAT(run.err, Contains("7"));
}

TEST_CASE("a prune of more than ten items and more than its share waits for --force") {
    const Target target = file_and_table();
    const auto [prune, items, leaving, waits] = GENERATE(table<std::string, std::size_t, std::size_t, bool>({
        {"true", 12, 10, false},
        {"true", 54, 11, true},
        {"true", 55, 11, false},
        {"{at_most: 50%}", 40, 20, false},
        {"{at_most: 50%}", 40, 21, true},
        {"{at_most: 10%}", 100, 11, true},
    }));
    const std::string pipeline = with_state({plain_lines, target.stage("prune: " + prune)});
    INFO(pipeline << leaving << " of " << items);
    const Workspace here;
    here.write("in.txt", numbered_lines(items));
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.txt", numbered_lines(items - leaving));
    for (int night = 0; waits && night < 2; ++night) {
        const Finished run = here.run(pipeline, {"--quiet"});
        CHECK_THAT(run, Exits(2));
        CHECK_THAT(run.err, Contains("--force"));
        CHECK(target.texts(here) == numbers_below(items));
    }
    CHECK_THAT(here.run(pipeline, waits ? Strings{"--force"} : Strings()), Exits(0));
    CHECK(target.texts(here) == numbers_below(items - leaving));
}

TEST_CASE("prune on a log is an error in the file") {
    const std::string sink =
        GENERATE("write: {path: '-', prune: true}", "write: {path: out.jsonl, append: true, prune: true}",
                 "sqlite: {path: out.db, append: true, prune: true}",
                 "nats_write: {url: 'nats://127.0.0.1:1', stream: q, prune: true}");
    INFO(sink);
    const Workspace here;
    here.write("job.yaml", with_state({"read: {records: [{text: a}]}", sink}));
    const Finished check = command(here, "check");
    CHECK_THAT(check, Exits(78));
    CHECK_THAT(check.err, Contains("prune"));
}

}  // namespace weirline::testing::runs::pruning
