#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

using namespace weirline::testing;
using Catch::Contains;

TEST_CASE("shards split the items evenly, and an item keeps its shard when the input changes") {
    const std::string key = GENERATE("", ", key: '{{line}}'");
    const std::string pipeline =
        "params: {out: 'out-${shard}.jsonl'}\nstate: 'state-${shard}'\nstages: [read: {path: in.txt}, "
        "{transform: {where: 'true'}" +
        key + "}, write: {path: '${out}'}]";
    const Workspace here;
    for (const std::string& input : {numbered_lines(900), "new\n" + numbered_lines(1200)}) {
        here.write("in.txt", input);
        std::string all;
        for (int shard = 0; shard < 3; ++shard) {
            CHECK(here.run(pipeline, {"--shard", fmt::format("{}/3", shard)}).exit_code == 0);
            const std::string own = here.read(fmt::format("out-{}.jsonl", shard));
            CHECK(lines_of(own).size() == number(here.report(), "items.read"));
            CHECK(lines_of(own).size() > lines_of(input).size() / 4);
            all += own;
        }
        CHECK(sorted(column(all, "line")) == sorted(lines_of(input)));
    }
    CHECK_THAT(here.run(pipeline, {"--shard", "0/4"}).err, Contains("--shard") && Contains("--fresh"));
}

TEST_CASE("shards may not write to one place") {
    const Workspace here;
    const Finished run =
        here.run("state: s\nstages: [read: {records: [1]}, write: {path: out.jsonl}]", {"--shard", "0/2"});
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(R"("s" needs ${shard})") && Contains(R"("out.jsonl" needs ${shard})"));
    CHECK(here.run("stages: [read: {records: [1]}, write: {path: '-'}]",
                   {"--shard", GENERATE("2/2", "1", "-1/2", "0/0")})
              .exit_code == 64);

    here.write("in.txt", numbered_lines(20));
    CHECK_THAT(here.run("stages: [read: {path: in.txt}, transform: {where: absent}, write: {path: '-'}]",
                        {"--shard", "1/2"})
                   .err,
               Contains("job.1.failed.jsonl"));
}
