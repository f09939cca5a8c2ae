// An output that is one JSON list stays one, whatever later runs do to it.

#include "state/killing.hpp"

namespace weirline::testing::runs::json_output {
namespace {

std::string unpacked(const Workspace& here, const std::string& name) {
    if (name.ends_with(".json")) return here.read(name);
    return here.shell((name.ends_with(".gz") ? "gzip -dc " : "zstd -dc ") + name).out;
}

std::string job(const std::string& state, const std::string& options) {
    return "{state: " + state + ", stages: [read: {path: in.txt, field: text}, write: {" + options + "}]}";
}

}  // namespace

TEST_CASE("a name that ends in .json gives one list") {
    const std::string name = GENERATE("out.json", "out.json.gz", "out.json.zst");
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    REQUIRE_THAT(here.run(job("none", "path: " + name)), Exits(0));
    CHECK(unpacked(here, name) == "[\n{\"text\":\"a\"},\n{\"text\":\"b\"}\n]\n");
    here.write("in.txt", "");
    for (int round = 0; round < 2; ++round) here.run(job("none", "path: " + name));
    CHECK(unpacked(here, name) == "[\n]\n");
    CHECK(here.read(name + ".old").size() > here.read(name).size());
}

TEST_CASE("a list can go to standard output") {
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    CHECK(texts_in_list(here.run(job("none", "path: '-', format: json")).out) == Strings{"a", "b"});
    here.write("in.txt", "");
    CHECK(here.run(job("none", "path: '-', format: json")).out == "[\n]\n");
}

TEST_CASE("a list follows its input from run to run") {
    const std::string name = GENERATE("out.json", "out.json.gz");
    const std::string policy = GENERATE("partial", "all-or-nothing");
    const Workspace here;
    for (const std::string input :
         {"a\n", "a\nb\nc\n", "b\nc\n", "b\nc\n", "d\n", "d\ne\n", "d\n", "none\n", "f\n"}) {
        here.write("in.txt", input);
        REQUIRE_THAT(
            here.run("{state: s, failures: {policy: " + policy +
                     "}, stages: [read: {path: in.txt, field: text}, transform: {where: text ~= 'none'}, "
                     "write: {prune: true, path: " +
                     name + "}]}"),
            Exits(0));
        CHECK(texts_in_list(unpacked(here, name)) == (input == "none\n" ? Strings() : lines_of(input)));
    }
}

TEST_CASE("a list is whole after a run that was killed at any moment and run again") {
    const std::string name = GENERATE("out.json", "out.json.gz");
    at_each_moment([&](Workspace& here, std::size_t moment) {
        here.write("in.txt", "a\nb\n");
        REQUIRE_THAT(here.run(job("s", "prune: true, path: " + name)), Exits(0));
        here.write("in.txt", "b\nc\n");
        const bool was_killed = is_killed_at(moment, here, "run");
        REQUIRE_THAT(command(here, "run"), Exits(0));
        CHECK(texts_in_list(unpacked(here, name)) == Strings{"b", "c"});
        return was_killed;
    });
}

TEST_CASE("a retry adds to the list") {
    const std::string state = GENERATE("none", "s");
    const std::string name = GENERATE("out.json", "out.json.zst");
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    const auto checking = [&](const std::string& test) {
        return "{state: " + state +
               ", stages: [read: {path: in.txt, field: text}, transform: {where: \"assert(" + test +
               ")\"}, write: {path: " + name + "}]}";
    };
    REQUIRE_THAT(here.run(checking("text == 'a'")), Exits(2));
    here.write("job.yaml", checking("true"));
    REQUIRE_THAT(command(here, "retry", state == "s" ? Strings{"--keep"} : Strings{}), Exits(0));
    CHECK(texts_in_list(unpacked(here, name)) == Strings{"a", "b"});
}

TEST_CASE("a log adds to a list that another program wrote") {
    const std::string state = GENERATE("none", "s");
    const std::string list = GENERATE(R"([{"text":"a"}])", "[\r\n  {\"text\": \"a\"}\r\n]\r\n", "[ ]");
    const Workspace here;
    here.write("out.json", list);
    for (const char* input : {"b\n", "c\n"}) {
        here.write("in.txt", input);
        REQUIRE_THAT(here.run(job(state, "path: out.json, append: true")), Exits(0));
    }
    CHECK(texts_in_list(here.read("out.json")) ==
          (list == "[ ]" ? Strings{"b", "c"} : Strings{"a", "b", "c"}));
}

TEST_CASE("a log adds nothing to a list that is cut short") {
    const Workspace here;
    here.write("in.txt", "b\n");
    here.write("out.json", R"([{"text":)");
    CHECK_THAT(here.run(job("none", "path: out.json, append: true")).err, Contains("cut short"));
    CHECK(here.read("out.json") == R"([{"text":)");
}

TEST_CASE("a .json file that the first release wrote as JSON Lines stays so until --fresh") {
    const Workspace here;
    std::filesystem::copy(WEIRLINE_SOURCE "/tests/fixtures/v1/json", here.folder(),
                          std::filesystem::copy_options::recursive);
    here.write("in.csv", here.read("in.csv") + "d,1,d1\n");
    const Finished run = command(here, "run");
    REQUIRE_THAT(run, Exits(0));
    CHECK_THAT(run.err, Contains("holds JSON Lines") && Contains("--fresh"));
    CHECK(texts_in_jsonl(here, "out.json") == Strings{"a1", "b1", "c1", "d1"});
    REQUIRE_THAT(command(here, "run", {"--fresh"}), Exits(0));
    CHECK(texts_in_list(here.read("out.json")) == Strings{"a1", "b1", "c1", "d1"});
}

}  // namespace weirline::testing::runs::json_output
