#include "support/workspace.hpp"

#include <catch2/catch.hpp>

namespace weirline::testing::paths {

using Catch::Contains;

TEST_CASE("a URL as a path is an error in the file, and makes no folder") {
    const std::string pipeline =
        GENERATE(as<std::string>(), "stages: [read: {records: [a]}, write: {path: 's3://bucket/x.jsonl'}]",
                 "stages: [read: {records: [a]}, write: {path: 'GS://bucket/{{line}}.txt'}]",
                 "stages: [read: {records: [a]}, sqlite: {path: 'sqlite:///x.db'}]",
                 "stages: [read: {records: [a]}, sqlite: {path: 'file:x.db?mode=rwc'}]",
                 "stages: [read: {path: 's3://bucket/*.csv'}, write: {path: x.jsonl}]",
                 "{state: 's3://bucket/state', stages: [read: {records: [a]}, write: {path: x.jsonl}]}",
                 "{failures: {to: 's3://bucket/f'}, stages: [read: {records: [a]}, write: {path: x.jsonl}]}",
                 "stages: [read: {records: [a]}, embed: {url: 'http://127.0.0.1:1', model: m, cache: "
                 "'redis://u:secret@h'}, "
                 "write: {path: x.jsonl}]");
    CAPTURE(pipeline);
    const Workspace here;
    here.write("job.yaml", pipeline);
    CHECK_THAT(here.weirline({"run", "job.yaml"}).err,
               Contains("job.yaml:1:") && Contains("this is a URL") && !Contains("secret"));
    CHECK(here.shell("ls -A").out == "job.yaml\n");
}

TEST_CASE("a local name may have a colon") {
    const Workspace here;
    CHECK(here.run("stages: [read: {records: [a]}, write: {path: 'at-12:30/x.jsonl'}]").exit_code == 0);
}

TEST_CASE("a folder too large to be sorted in memory is read in order of name") {
    const Workspace here;
    Strings names{"d/5/inner", "d/é"};
    for (int number = 10; number < 10'100; ++number) names.push_back("d/" + std::to_string(number));
    for (const std::string& name : names) here.write(name, "");
    CHECK((column(here.run_stages({"read: {path: d}"}).out, "path") == sorted(names)));
    std::erase(names, "d/5/inner");
    CHECK((column(here.run_stages({"read: {path: 'd/*', format: files}"}).out, "path") == sorted(names)));
}

}  // namespace weirline::testing::paths
