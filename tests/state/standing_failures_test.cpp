// A failure is mended, dropped or dismissed, and costs no good record meanwhile.

#include "state/pipelines.hpp"
#include "state/site.hpp"
#include "support/embeddings_server.hpp"

namespace weirline::testing::runs::standing_failures {
namespace {

const std::string check_text = "transform: {where: assert(text ~= 'bad')}";

std::string call_each_line(const Site& site) {
    return with_state({plain_lines, site.fetch("text"), to_jsonl.stage()});
}

Strings failed_texts(const Workspace& here, const std::string& file = "job.failed.jsonl") {
    return sorted(column(here.read(file), "record.text"));
}

}  // namespace

TEST_CASE("a row that is corrected clears its failure, if a key or replace_by ties the two together") {
    const auto [source, options] =
        GENERATE(table<std::string, std::string>({{keyed_rows, ""},
                                                  {"read: {path: in.csv}", "replace_by: id"},
                                                  {"read: {path: in.csv}", "prune: true"}}));
    const std::string pipeline = with_state({source, check_text, to_table.stage(options)});
    INFO(pipeline);
    const Workspace here;
    here.write("in.csv", "id,version,text\na,1,bad\nb,1,other\n");
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    here.write("in.csv", "id,version,text\na,2,good\nb,1,other\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK_FALSE(here.has("job.failed.jsonl"));
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK(texts_in_table(here) == Strings{"good", "other"});
}

TEST_CASE("the failure of a line that has left the input stands, with its ways out, until it is dismissed") {
    const std::string pipeline = with_state({plain_lines, check_text, to_jsonl.stage()});
    const Workspace here;
    here.write("in.txt", "bad\nother\n");
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    here.write("in.txt", "good\nother\n");
    const Finished corrected = here.run(pipeline);
    CHECK_THAT(corrected, Exits(2));
    CHECK_THAT(corrected.err, Contains("retry") && Contains("dismiss"));

    REQUIRE_THAT(command(here, "dismiss"), Exits(0));
    CHECK(failed_texts(here, "job.dismissed.jsonl") == Strings{"bad"});
    CHECK_FALSE(here.has("job.failed.jsonl"));
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_jsonl(here) == Strings{"good", "other"});
}

TEST_CASE("every run names the cause of each failure that still stands") {
    Site site;
    site.fail("a", 403);
    site.fail("b", 422);
    const Workspace here;
    here.write("in.txt", "a\nb\nc\n");
    REQUIRE_THAT(here.run(call_each_line(site)), Exits(2));
    const Strings causes = column(here.failures(), "error.message");
    REQUIRE(causes.size() == 2);
    const Finished later = here.run(call_each_line(site), GENERATE(Strings(), Strings{"--quiet"}));
    CHECK_THAT(later, Exits(2));
    CHECK_THAT(later.err, Contains(causes[0]) && Contains(causes[1]));
}

TEST_CASE("the next run mends a page that got one 503") {
    const bool has_left = GENERATE(false, true);
    Site site;
    site.fail("a", 503);
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(call_each_line(site)), Exits(2));
    site.mend("a");
    if (has_left) here.write("in.txt", "b\n");
    CHECK_THAT(here.run(call_each_line(site)), Exits(0));
    CHECK(texts_in_jsonl(here) == Strings{"a", "b"});
    CHECK(site.asked("b") == 1);
    CHECK_FALSE(here.has("job.failed.jsonl"));
}

TEST_CASE("a permanent failure waits for retry") {
    Site site;
    site.fail("a", 400);
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(call_each_line(site)), Exits(2));
    site.mend("a");
    CHECK_THAT(here.run(call_each_line(site)), Exits(2));
    CHECK(site.asked("a") == 1);
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK(texts_in_jsonl(here) == Strings{"a", "b"});
}

TEST_CASE("a changed item that fails and gives no record keeps its old ones until it is mended") {
    const Target target = file_and_table();
    const int status = GENERATE(400, 503);
    Site site;
    const Workspace here;
    const std::string pipeline =
        with_state({keyed_rows, site.fetch("id"), "decode", target.stage("prune: true")});
    CAPTURE(pipeline, status);
    here.write("in.csv", "id,version\na,1\nb,1\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.fail("a", status);
    here.write("in.csv", "id,version\na,2\nb,1\n");
    CHECK_THAT(here.run(pipeline), Exits(2));
    CHECK(target.texts(here) == Strings{"a", "b"});
    site.serve("a", "a2");
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK(target.texts(here) == Strings{"a2", "b"});
}

TEST_CASE("a page stays whole while one chunk of its new version cannot be embedded") {
    std::atomic<bool> is_down = true;
    const EmbeddingsServer embeddings(
        {.dimensions = 4, .intercept = [&](Exchange& exchange, const Strings& inputs) {
             const bool fails = is_down && inputs == Strings{"n2"};
             if (fails) exchange.respond(503);
             return fails;
         }});
    const std::string pipeline =
        with_state({keyed_rows, "chunk: {size: 3}",
                    "{embed: {" + embeddings.options() + ", batch: {items: 1}}, retry: 1}",
                    to_table.stage("replace_by: id")});
    const Workspace here;
    here.write("in.csv", "id,version,text\npage,1,o1 o2 o3\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.csv", "id,version,text\npage,2,n1 n2 n3\n");
    for (int night = 0; night < 2; ++night) {
        CHECK_THAT(here.run(pipeline), Exits(2));
        CHECK(texts_in_table(here) == Strings{"o1", "o2", "o3"});
    }
    is_down = false;
    const std::string verb = GENERATE("run", "retry");
    CHECK_THAT(command(here, verb), Exits(0));
    CHECK(texts_in_table(here) == Strings{"n1", "n2", "n3"});
}

TEST_CASE("dismiss takes only the failures of the stage or kind that it is given") {
    Site site;
    site.fail("refused", 400);
    const std::string pipeline = with_state({plain_lines, check_text, site.fetch("text"), to_jsonl.stage()});
    const Workspace here;
    here.write("in.txt", "bad\nrefused\ngood\n");
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    const std::string kind =
        field(here.shell("grep '\"stage\":\"fetch\"' job.failed.jsonl").out, "error.kind");

    const Strings choice = GENERATE(true, false) ? Strings{"--stage", "fetch"} : Strings{"--kind", kind};
    REQUIRE_THAT(command(here, "dismiss", choice), Exits(0));
    CHECK(failed_texts(here, "job.dismissed.jsonl") == Strings{"refused"});
    CHECK(failed_texts(here) == Strings{"bad"});
    CHECK_THAT(here.run(pipeline), Exits(2));

    REQUIRE_THAT(command(here, "dismiss"), Exits(0));
    CHECK(failed_texts(here, "job.dismissed.jsonl") == Strings{"bad", "refused"});
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(site.asked("refused") == 1);
}

TEST_CASE("a dismissed item is left alone until it changes") {
    Site site;
    site.fail("a", GENERATE(400, 503));
    const std::string pipeline = with_state({keyed_rows, site.fetch("id"), "decode", to_jsonl.stage()});
    const Workspace here;
    here.write("in.csv", "id,version\na,1\nb,1\n");
    REQUIRE_THAT(here.run(pipeline), Exits(2));
    REQUIRE_THAT(command(here, "dismiss"), Exits(0));
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK(site.asked("a") == 1);

    site.mend("a");
    here.write("in.csv", "id,version\na,2\nb,1\n");
    CHECK_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_jsonl(here) == Strings{"a", "b"});
}

}  // namespace weirline::testing::runs::standing_failures
