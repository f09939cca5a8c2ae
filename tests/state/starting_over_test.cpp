// --fresh, and the other way on from a changed pipeline, --keep.

#include "state/killing.hpp"
#include "state/pipelines.hpp"
#include "state/site.hpp"

#include <csignal>

namespace weirline::testing::runs::starting_over {
namespace {

// Each line of in.txt names a page, whose text is the record's.
std::string copy_pages(const Site& site, const Target& target) {
    return "grace: 1ms\n" +
           with_state({"read: {path: in.txt}", site.fetch("line"), "decode", target.stage()});
}

// Starts --fresh, and returns when it has done two pages and waits for the page "slow".
std::unique_ptr<Process> start_fresh(const Workspace& here, Site& site, const std::string& pipeline) {
    const std::size_t asked = site.asked();
    site.hold("slow");
    auto runner = here.start(pipeline, {"--fresh"});
    REQUIRE(eventually([&] { return site.asked() == asked + 3; }));
    REQUIRE(eventually([&] { return Contains("done: 2\n").match(command(here, "status").out); }));
    return runner;
}

std::string marking_with(const std::string& mark) {
    return with_state(
        {plain_lines, "transform: {set: {text: \"text .. '" + mark + "'\"}}", to_jsonl.stage()});
}

}  // namespace

TEST_CASE("a plain run after a killed --fresh leaves every record once") {
    const Target target = each_target();
    const std::string pipeline = with_state({plain_lines, target.stage()});
    INFO(pipeline);
    at_each_moment([&](Workspace& here, std::size_t moment) {
        here.write("in.txt", "a\nb\n");
        REQUIRE_THAT(here.run(pipeline), Exits(0));
        const bool was_killed = is_killed_at(moment, here, "run", {"--fresh"});
        REQUIRE_THAT(here.run(pipeline), Exits(0));
        CHECK(target.texts(here) == Strings{"a", "b"});
        return was_killed;
    });
}

TEST_CASE("readers see the old output until --fresh publishes, and a plain run goes on with it") {
    const Target target = each_target();
    const int signal = GENERATE(SIGTERM, SIGKILL);
    Site site;
    const std::string pipeline = copy_pages(site, target);
    CAPTURE(pipeline, signal);
    const Workspace here;
    here.write("in.txt", "a\nb\nslow\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));

    for (const std::string& page : Strings{"a", "b", "slow"}) site.serve(page, page + "2");
    const auto runner = start_fresh(here, site, pipeline);
    CHECK(target.texts(here) == Strings{"a", "b", "slow"});
    runner->signal(signal);
    const Finished stopped = runner->wait();
    if (signal == SIGTERM) CHECK_THAT(stopped.err, Catch::Contains("a run without --fresh goes on"));
    CHECK(target.texts(here) == Strings{"a", "b", "slow"});

    site.release();
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(target.texts(here) == Strings{"a2", "b2", "slow2"});
    CHECK(site.asked("a") == 2);
}

TEST_CASE("the complete output survives as .old when --fresh is stopped and given again") {
    const Target target = file_and_table();
    Site site;
    const std::string pipeline = copy_pages(site, target);
    const Workspace here;
    here.write("in.txt", "a\nb\nslow\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.serve("a", "a2");
    const auto runner = start_fresh(here, site, pipeline);
    runner->signal(SIGTERM);
    REQUIRE_THAT(runner->wait(), Exits(143));

    site.release();
    REQUIRE_THAT(here.run(pipeline, {"--fresh"}), Exits(0));
    CHECK(target.texts(here) == Strings{"a2", "b", "slow"});
    CHECK((target.kind == "sqlite" ? texts_in_table(here, "out.db.old")
                                   : texts_in_jsonl(here, "out.jsonl.old")) == Strings{"a", "b", "slow"});
}

TEST_CASE("a --fresh that fails leaves the old output and the old state") {
    const Target target = each_target();
    const std::string pipeline = with_state({plain_lines, target.stage()});
    INFO(pipeline);
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK_THAT(
        here.run(with_state({plain_lines, "transform: {where: assert(false)}", target.stage()}), {"--fresh"}),
        Exits(1));
    CHECK(target.texts(here) == Strings{"a", "b"});

    here.write("in.txt", "a\nb\nc\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(items_run(here) == 1);
    CHECK(target.texts(here) == Strings{"a", "b", "c"});
}

TEST_CASE("a --fresh on an empty input leaves the old output, and says why") {
    const Target target = file_and_table();
    const std::string pipeline = with_state({plain_lines, target.stage()});
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    here.write("in.txt", "");
    CHECK_THAT(here.run(pipeline, {"--fresh"}).err, Contains("it has made no record"));
    CHECK(target.texts(here) == Strings{"a", "b"});
}

TEST_CASE("a --fresh whose failures would cost many items waits for retry or --force") {
    constexpr std::size_t pages = 20;
    constexpr std::size_t good_pages = 5;
    const Target target = file_and_table();
    Site site;
    const std::string pipeline = copy_pages(site, target);
    const Workspace here;
    here.write("in.txt", numbered_lines(pages));
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    site.serve("0", "new");
    for (std::size_t page = good_pages; page < pages; ++page) site.fail(std::to_string(page), 400);

    const Finished fresh = here.run(pipeline, {"--fresh"});
    CHECK_THAT(fresh, Exits(1) || Exits(2));
    CHECK_THAT(fresh.err, Contains("retry") && Contains("--force"));
    CHECK(target.texts(here) == numbers_below(pages));

    const bool is_mended = GENERATE(true, false);
    if (is_mended) {
        for (std::size_t page = good_pages; page < pages; ++page) site.mend(std::to_string(page));
        CHECK_THAT(command(here, "retry"), Exits(0));
    } else {
        CHECK_THAT(here.run(pipeline, {"--force"}), Exits(2));
    }
    Strings expected = numbers_below(is_mended ? pages : good_pages);
    expected.front() = "new";
    CHECK(target.texts(here) == sorted(expected));
    CHECK(site.asked("0") == 2);
}

TEST_CASE("a changed pipeline is refused, and --keep goes on with the new settings") {
    const Workspace here;
    here.write("in.txt", "a\n");
    REQUIRE_THAT(here.run(marking_with("1")), Exits(0));
    here.write("in.txt", "a\nb\n");
    const Finished refused = here.run(marking_with("2"));
    CHECK_THAT(refused, Exits(1));
    CHECK_THAT(refused.err, Contains("--fresh") && Contains("--keep"));
    CHECK(texts_in_jsonl(here) == Strings{"a1"});

    REQUIRE_THAT(here.run(marking_with("2"), {"--keep"}), Exits(0));
    here.write("in.txt", "a\nb\nc\n");
    CHECK_THAT(here.run(marking_with("2")), Exits(0));
    CHECK(texts_in_jsonl(here) == Strings{"a1", "b2", "c2"});
    CHECK_THAT(here.run(marking_with("1")), Exits(1));
}

TEST_CASE("a change that an error message recommends is not refused") {
    const Workspace here;
    const auto pipeline = [](const std::string& decode, const std::string& write) {
        return with_state({"read: {path: docs}", "decode: {" + decode + "}", to_folder.stage(write)});
    };
    here.write("docs/a.txt", "a");
    std::string mended;
    std::string option;
    SECTION("a name that is taken") {
        here.write("docs/b.txt", "b");
        here.write("out/b.txt", "someone else's");
        option = "exists";
        mended = pipeline("", "exists: replace");
    }
    SECTION("a file without a decoder") {
        here.write("docs/b.png", "\x89PNG\r\n\x1A\n");
        option = "unsupported";
        mended = pipeline("unsupported: skip", "");
    }
    const Finished first = here.run(pipeline("", ""));
    REQUIRE_THAT(first, Exits(2));
    REQUIRE_THAT(first.err, Contains(option));
    here.write("job.yaml", mended);
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK_THAT(command(here, "run"), Exits(0));
}

}  // namespace weirline::testing::runs::starting_over
