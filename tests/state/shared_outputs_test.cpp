// Outputs that other programs, other runs and other users can reach too.

#include "state/pipelines.hpp"
#include "state/site.hpp"

namespace weirline::testing::runs::shared_outputs {

TEST_CASE("a table that was dropped, or a folder that was deleted, is an error that names it") {
    const auto [target, damage, name] = GENERATE(table<Target, std::string, std::string>({
        {to_table, "sqlite3 out.db 'DROP TABLE records'", "records"},
        {to_table, "rm out.db", "out.db"},
        {to_folder, "rm -r out", "out"},
    }));
    INFO(damage);
    const std::string pipeline = with_state({plain_lines, target.stage()});
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    printed(here, damage);
    // The first refusal must not make an empty output that the second run accepts.
    for (int night = 0; night < 2; ++night) {
        const Finished run = here.run(pipeline);
        CHECK_THAT(run, Exits(1));
        CHECK_THAT(run.err, Contains(name) && Contains("--fresh"));
    }
    REQUIRE_THAT(here.run(pipeline, {"--fresh"}), Exits(0));
    CHECK(target.texts(here) == Strings{"a", "b"});
}

TEST_CASE("a run ends at its deadline while another program has locked the table") {
    const bool is_locked_at_start = GENERATE(true, false);
    CAPTURE(is_locked_at_start);
    Site site;
    const std::string pipeline = with_state({plain_lines, site.fetch("text"), to_table.stage()});
    const Workspace here;
    here.write("in.txt", "a\n");
    REQUIRE_THAT(here.run(pipeline), Exits(0));

    Process other({"sqlite3", "-bail", "-cmd", ".timeout 30000", "out.db"}, here.folder());
    const auto lock = [&] {
        other.send("BEGIN IMMEDIATE; SELECT 'locked';\n");
        REQUIRE(other.read_line() == "locked");
    };
    here.write("in.txt", "a\nb\n");
    site.hold("b");
    if (is_locked_at_start) lock();
    const auto started = std::chrono::steady_clock::now();
    const auto runner = here.start("deadline: 2s\n" + pipeline);
    if (!is_locked_at_start) {
        REQUIRE(eventually([&] { return site.asked("b") == 1; }));
        lock();
    }
    site.release();
    CHECK_THAT(runner->wait(), Exits(124));
    // The sink itself gives up on a lock after 30 s.
    CHECK(std::chrono::steady_clock::now() - started < 20s);

    other.close_input();
    other.wait();
    REQUIRE_THAT(here.run(pipeline), Exits(0));
    CHECK(texts_in_table(here) == Strings{"a", "b"});
}

TEST_CASE("a second run that writes the same file is refused, whichever of the two has a state") {
    const bool first_has_state = GENERATE(true, false);
    CAPTURE(first_has_state);
    Site site;
    site.hold("slow");
    const Workspace here;
    const auto pipeline = [&](const std::string& input, bool has_state) {
        const Strings stages{"read: {path: " + input + ", field: text}", site.fetch("text"),
                             to_jsonl.stage()};
        return has_state ? with_state(stages) : without_state(stages);
    };
    here.write("first.txt", "a\nslow\n");
    here.write("second.txt", "b\n");
    here.write("second.yaml", pipeline("second.txt", !first_has_state));
    const auto first = here.start(pipeline("first.txt", first_has_state));
    REQUIRE(eventually([&] { return site.asked("slow") == 1; }));

    const Finished second = here.weirline({"run", "second.yaml"});
    CHECK_THAT(second, Exits(1));
    CHECK_THAT(second.err, Contains("out.jsonl"));
    site.release();
    CHECK_THAT(first->wait(), Exits(0));
    CHECK(texts_in_jsonl(here) == Strings{"a", "slow"});
}

TEST_CASE("nothing that holds records is more readable than the output was") {
    const Target target = file_and_table();
    const bool has_state = GENERATE(true, false);
    const Strings stages{keyed_rows, "transform: {where: assert(text ~= 'bad')}", target.stage()};
    const Workspace here;
    here.write("job.yaml", has_state ? with_state(stages) : without_state(stages));
    INFO(here.read("job.yaml"));
    printed(here, "umask 077; touch " + target.path);
    // A folder that others cannot enter hides what is in it.
    const auto readable_after = [&](const std::string& version, const std::string& flags) {
        here.write("in.csv", "id,version,text\na," + version + ",good\nb,1,bad\n");
        REQUIRE_THAT(here.shell("umask 022; $WEIRLINE run job.yaml " + flags), Exits(2));
        return printed(here,
                       "find . -mindepth 1 -type d ! -perm /011 -prune -o -type f -perm /044 -size +0 "
                       "! -name in.csv ! -name job.yaml -print");
    };
    CHECK_THAT(readable_after("1", ""), Catch::Equals(Strings()));
    CHECK_THAT(readable_after("2", ""), Catch::Equals(Strings()));
    CHECK_THAT(readable_after("2", "--fresh"), Catch::Equals(Strings()));
}

}  // namespace weirline::testing::runs::shared_outputs
