// An item's new records take the place of its old ones.

#include "state/pipelines.hpp"
#include "state/site.hpp"
#include "support/nats_server.hpp"

#include <csignal>

namespace weirline::testing::runs::replacing {

TEST_CASE("an edited file leaves only its new chunks") {
    const Target target = each_target();
    const std::string pipeline =
        with_state({"read: {path: docs}", "decode", "chunk: {size: 3}", target.stage()});
    INFO(pipeline);
    const Workspace here;
    here.write("docs/a.txt", "a1 a2 a3");
    here.write("docs/b.txt", "b1 b2");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("docs/a.txt", "a1 a4");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(target.texts(here) == Strings{"a1", "a4", "b1", "b2"});
}

TEST_CASE("a price that changes and changes back ends as it began") {
    const std::string prune = GENERATE("false", "true");
    const Workspace here;
    for (const std::string& price : Strings{"10", "20", "10"}) {
        CAPTURE(prune, price);
        here.write("in.csv", "id,text\nother,5\nhat," + price + "\n");
        REQUIRE_THAT(
            here.run(with_state({"read: {path: in.csv}", to_table.stage("replace_by: id, prune: " + prune)})),
            Exits(0));
        CHECK(texts_in_table(here) == Strings{price, "5"});
    }
}

TEST_CASE("an emptied document leaves no record") {
    const auto [target, options] = GENERATE(table<Target, std::string>(
        {{to_table, "replace_by: path"}, {to_table, ""}, {to_jsonl, ""}, {to_folder, ""}}));
    const std::string pipeline = with_state({"read: {path: docs}", "decode", "chunk", target.stage(options)});
    INFO(pipeline);
    const Workspace here;
    here.write("docs/a.txt", "emptied");
    here.write("docs/b.txt", "kept");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("docs/a.txt", "");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(target.texts(here) == Strings{"kept"});
}

TEST_CASE("an order that gets a fourth line has four rows") {
    const Workspace here;
    const std::string pipeline = with_state({"read: {path: in.csv}", to_table.stage("replace_by: order")});
    here.write("in.csv", "order,text\n1,a\n1,b\n1,c\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.csv", "order,text\n1,a\n1,b\n1,c\n1,d\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"a", "b", "c", "d"});
}

TEST_CASE("a document loses the rows of items that have left once another of its items runs") {
    const Workspace here;
    const auto rows_after = [&](const std::string& rows) {
        here.write("in.csv", "order,text\n" + rows);
        REQUIRE_THAT(here.run(with_state({"read: {path: in.csv}", to_table.stage("replace_by: order")})),
                     Exits(0));
        return texts_in_table(here);
    };
    CHECK(rows_after("1,a\n1,b\n2,x\n2,y\n") == Strings{"a", "b", "x", "y"});
    CHECK(rows_after("1,a\n2,x\n") == Strings{"a", "b", "x", "y"});
    CHECK(rows_after("1,a\n1,c\n2,x\n") == Strings{"a", "c", "x", "y"});
    CHECK(rows_after("1,a\n1,b\n1,c\n2,x\n") == Strings{"a", "b", "c", "x", "y"});
}

TEST_CASE("a document keeps the rows of items that may have left until the listing is complete") {
    const Workspace here;
    const std::string pipeline = with_state({"read: {path: in.jsonl}", to_table.stage("replace_by: order")});
    const auto line = [](const std::string& text) { return R"({"order": 1, "text": ")" + text + "\"}\n"; };
    here.write("in.jsonl", line("a") + line("b"));
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.jsonl", line("a") + "{broken\n" + line("c"));
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    CHECK(texts_in_table(here) == Strings{"a", "b", "c"});
    here.write("in.jsonl", line("a") + line("c"));
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"a", "c"});
}

TEST_CASE("different rows with one key and version add up, and equal ones are one item") {
    const std::string options = GENERATE("", "replace_by: id");
    const std::string source = GENERATE(std::string("{read: {path: in.csv}, key: '{{id}}'}"), keyed_rows);
    const std::string pipeline = with_state({source, to_table.stage(options)});
    INFO(pipeline);
    const Workspace here;
    here.write("in.csv", "id,version,text\nk,1,a\nk,1,b\nk,1,a\nk,1,c\n");
    for (int run = 0; run < 2; ++run) {
        REQUIRE_THAT(here.run(pipeline), Exits(0));
        CHECK(texts_in_table(here) == Strings{"a", "b", "c"});
    }
    CHECK(items_run(here) == 0);
}

TEST_CASE("of two versions in one run the later wins, though the earlier finishes last") {
    const std::string options = GENERATE("", "replace_by: id");
    Site site;
    site.hold("old");
    const Workspace here;
    here.write("in.csv", "id,version,text\nk,1,old\nk,2,new\nother,1,other\n");
    const std::string pipeline = with_state({keyed_rows, site.fetch("text"), to_table.stage(options)});
    const auto runner = here.start(pipeline);
    // The last row comes after the later version, so that has had its turn once anything is done.
    REQUIRE(eventually([&] {
        return site.asked("other") == 1 && !Contains("done: 0\n").match(command(here, "status").out);
    }));
    site.release();
    REQUIRE_THAT(runner->wait(), Exits(0));
    CHECK(texts_in_table(here) == Strings{"new", "other"});

    const std::size_t calls = site.asked();
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(site.asked() == calls);
    CHECK(texts_in_table(here) == Strings{"new", "other"});
}

TEST_CASE("a line that is changed after a stopped run leaves only its last version") {
    const std::string source = GENERATE(std::string("read: {path: in.csv}"), keyed_rows);
    Site site;
    site.hold("slow");
    const Workspace here;
    const std::string pipeline =
        "grace: 1ms\n" + with_state({source, site.fetch("id"), to_table.stage("replace_by: id")});
    INFO(pipeline);
    here.write("in.csv", "id,version,text\na,1,first\nslow,1,slow\n");
    const auto runner = here.start(pipeline);
    REQUIRE(eventually([&] { return Contains("done: 1\n").match(command(here, "status").out); }));
    runner->signal(SIGTERM);
    REQUIRE_THAT(runner->wait(), Exits(143));

    site.release();
    here.write("in.csv", "id,version,text\na,2,second\nslow,1,slow\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"second", "slow"});
}

TEST_CASE("a worker that gets three versions of a document from a queue keeps the last") {
    const bool works_between = GENERATE(false, true);
    const NatsServer server;
    const Workspace producer;
    const Workspace worker;
    const auto work = [&] {
        return worker.run(with_state({"nats_read: " + server.queue(), to_table.stage("replace_by: id")}));
    };
    // The chunks of one version add up.
    for (const std::string& row : Strings{"1,a1 a2 a3", "2,b1", "3,c1 c2"}) {
        producer.write("in.csv", "id,version,text\npage," + row + "\n");
        REQUIRE_THAT(
            producer.run(without_state({keyed_rows, "chunk: {size: 3}", "nats_write: " + server.queue()})),
            Exits(0));
        if (works_between) REQUIRE_THAT(work(), Exits(0));
    }
    REQUIRE_THAT(work(), Exits(0));
    CHECK(texts_in_table(worker) == Strings{"c1", "c2"});
}

TEST_CASE("of another program's messages for one document, the last in the stream wins") {
    const NatsServer server;
    const Workspace here;
    REQUIRE_THAT(
        here.run(without_state({"read: {records: [{id: page, text: v1}]}", "nats_write: " + server.queue()})),
        Exits(0));
    server.ask("weirline.q", R"({"id": "page", "text": "v2"})");
    server.ask("weirline.q", R"({"id": "page", "text": "v3"})");
    REQUIRE_THAT(here.run(with_state({"nats_read: " + server.queue(), to_table.stage("replace_by: id")})),
                 Exits(0));
    CHECK(texts_in_table(here) == Strings{"v3"});
}

TEST_CASE("an output with append keeps every version") {
    const Target target = file_and_table();
    const Workspace here;
    for (const std::string& row : Strings{"a,1,first", "a,2,second", "b,1,third"}) {
        here.write("in.csv", "id,version,text\n" + row + "\n");
        REQUIRE_THAT(here.run(with_state({keyed_rows, target.stage("append: true")})), Exits(0));
    }
    CHECK(target.texts(here) == Strings{"first", "second", "third"});
}

TEST_CASE("a log that was moved away or has a new path starts again with only the new records") {
    const Workspace here;
    const auto run = [&](const std::string& path) {
        return here.run(with_state({plain_lines, "write: {path: " + path + ", append: true}"}));
    };
    here.write("in.txt", "a\n");
    REQUIRE_THAT(run("log.csv"), Exits(0));
    printed(here, "mv log.csv monday.csv");
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(run("log.csv"), Exits(0));
    here.write("in.txt", "a\nb\nc\n");
    REQUIRE_THAT(run("wednesday.csv"), Exits(0));
    CHECK(here.read("monday.csv") == "text\na\n");
    CHECK(here.read("log.csv") == "text\nb\n");
    CHECK(here.read("wednesday.csv") == "text\nc\n");
}

TEST_CASE("append and prune may change between runs") {
    const Target target = file_and_table();
    const Workspace here;
    const auto texts_after = [&](const std::string& rows, const std::string& options) {
        here.write("in.csv", "id,version,text\n" + rows);
        REQUIRE_THAT(here.run(with_state({keyed_rows, target.stage(options)})), Exits(0));
        return target.texts(here);
    };
    CHECK(texts_after("a,1,a1\nb,1,b1\n", "") == Strings{"a1", "b1"});
    CHECK(texts_after("a,1,a1\n", "prune: true") == Strings{"a1"});
    CHECK(texts_after("a,2,a2\n", "append: true") == Strings{"a1", "a2"});
    CHECK(texts_after("a,3,a3\n", "prune: true") == Strings{"a3"});
}

TEST_CASE("the report counts the items that were added, replaced and removed") {
    const Target target = file_and_table();
    const Workspace here;
    const auto changes_after = [&](const std::string& rows) {
        here.write("in.csv", "id,version,text\n" + rows);
        REQUIRE_THAT(here.run(with_state({keyed_rows, "chunk: {size: 1}", target.stage("prune: true")})),
                     Exits(0));
        return std::vector{number(here.report(), "changes.added"), number(here.report(), "changes.replaced"),
                           number(here.report(), "changes.removed")};
    };
    using Counts = std::vector<std::size_t>;
    CHECK(changes_after("a,1,xx\nb,1,xx\nc,1,xx\nd,1,xx\ne,1,xx\nf,1,xx\n") == Counts{6, 0, 0});
    CHECK(changes_after("a,1,xx\nb,2,yy\nc,2,yy\ng,1,xx\n") == Counts{1, 2, 3});
    CHECK(changes_after("a,1,xx\nb,2,yy\nc,2,yy\ng,1,xx\n") == Counts{0, 0, 0});
}

TEST_CASE("a run in which nothing changed writes no output") {
    const Target target = each_target();
    const std::string options = GENERATE("", "prune: true");
    const std::string pipeline = with_state({plain_lines, target.stage(options)});
    INFO(pipeline);
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    // A time long ago shows a write, however coarse the clock is.
    const std::string files = "find " + target.path + " -type f ";
    printed(here, files + "-exec touch -d @1700000000 {} +");
    const Strings before = printed(here, files + "-printf '%p %i %T@\\n'");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(printed(here, files + "-printf '%p %i %T@\\n'") == before);
}

TEST_CASE("a dated log gets the records of a night that was not published") {
    const Workspace here;
    const auto night = [&](const std::string& day, const std::string& lines) {
        here.write("in.txt", lines);
        return here.run("failures: {policy: all-or-nothing}\n" +
                        with_state({plain_lines, "transform: {where: assert(text ~= 'bad')}",
                                    "write: {path: " + day + ".jsonl, append: true}"}));
    };
    REQUIRE_THAT(night("monday", "a\n"), Exits(0));
    REQUIRE_THAT(night("tuesday", "a\nb\nbad\n"), Exits(1));
    CHECK_THAT(night("wednesday", "a\nb\nc\n"), Exits(0));
    CHECK(texts_in_jsonl(here, "wednesday.jsonl") == Strings{"b", "c"});
    CHECK(texts_in_jsonl(here, "monday.jsonl") == Strings{"a"});
}

}  // namespace weirline::testing::runs::replacing
