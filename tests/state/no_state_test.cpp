// Without a state, a bad run still costs no good output and no failure.

#include "state/pipelines.hpp"
#include "state/site.hpp"

#include <csignal>

namespace weirline::testing::runs::no_state {

TEST_CASE("without a state, retry is refused after a run in which everything failed") {
    const Target target = file_and_table();
    Site site;
    const std::string pipeline = without_state({plain_lines, site.fetch("text"), target.stage()});
    INFO(pipeline);
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    for (const std::string page : {"a", "b"}) site.fail(page, 503);
    REQUIRE_THAT(here.run(pipeline), Exits(1));
    for (const std::string page : {"a", "b"}) site.mend(page);
    CHECK_THAT(command(here, "retry"), Exits(1));
    CHECK(target.texts(here) == Strings{"a", "b"});
}

TEST_CASE("without a state, one month's failures outlast another month's run, and stay out of its output") {
    const bool february_fails = GENERATE(false, true);
    Site site;
    site.fail("jan2", 503);
    if (february_fails) site.fail("feb2", 503);
    const std::string pipeline = without_state(
        {"read: {path: '${month}.txt', field: text}", site.fetch("text"), "write: {path: '${month}.jsonl'}"});
    const Strings january{"--set", "month=jan"};
    const Strings february{"--set", "month=feb"};
    const Workspace here;
    here.write("jan.txt", "jan1\njan2\n");
    here.write("feb.txt", "feb1\nfeb2\n");
    REQUIRE_THAT(here.run(pipeline, january), Exits(2));
    site.mend("jan2");
    CHECK_THAT(command(here, "retry", february), Exits(1));
    CHECK_FALSE(here.has("feb.jsonl"));

    REQUIRE_THAT(here.run(pipeline, february), Exits(february_fails ? 2 : 0));
    site.mend("feb2");
    CHECK_THAT(command(here, "retry", january), Exits(0));
    if (february_fails) CHECK_THAT(command(here, "retry", february), Exits(0));
    CHECK(texts_in_jsonl(here, "jan.jsonl") == Strings{"jan1", "jan2"});
    CHECK(texts_in_jsonl(here, "feb.jsonl") == Strings{"feb1", "feb2"});
}

TEST_CASE("without a state, a run that passes its deadline changes no output") {
    const Target target = each_target();
    Site site;
    site.hold("slow");
    const std::string pipeline = without_state({plain_lines, site.fetch("text"), target.stage()});
    INFO(pipeline);
    const Workspace here;
    here.write("in.txt", "a\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.txt", "b\nc\nslow\n");
    // Longer than the half second after which a table may be written.
    REQUIRE_THAT(here.run("deadline: 800ms\n" + pipeline), Exits(124));
    CHECK(field(here.report(), "published") == "false");
    CHECK(target.texts(here) == Strings{"a"});
}

TEST_CASE("without a state, a run that is stopped changes no output") {
    const Target target = file_and_table();
    Site site;
    site.hold("slow");
    const std::string pipeline =
        "grace: 100ms\n" + without_state({plain_lines, site.fetch("text"), target.stage()});
    const Workspace here;
    here.write("in.txt", "a\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.txt", "b\nc\nslow\n");
    const auto runner = here.start(pipeline);
    REQUIRE(eventually([&] { return site.asked() == 4; }));
    runner->signal(SIGTERM);
    REQUIRE_THAT(runner->wait(), Exits(143));
    CHECK(target.texts(here) == Strings{"a"});
}

TEST_CASE("without a state, an empty result keeps the earlier file as .old, also on the second empty night") {
    const std::string pipeline = without_state({plain_lines, to_jsonl.stage()});
    const Workspace here;
    here.write("in.txt", "a\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.txt", "");
    for (int night = 0; night < 2; ++night) {
        REQUIRE_THAT(here.run(pipeline), Exits(0));
        CHECK(here.read("out.jsonl").empty());
        CHECK(texts_in_jsonl(here, "out.jsonl.old") == Strings{"a"});
    }
}

}  // namespace weirline::testing::runs::no_state
