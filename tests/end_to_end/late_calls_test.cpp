// Built-in stages whose calls end as their timeouts do, or as the run is cancelled.

#include "lib/http/unpacker.hpp"
#include "limits/rig.hpp"
#include "support/workspace.hpp"

#include <weirline/simple_work.hpp>

#include <catch2/catch.hpp>

using namespace weirline::testing;

TEST_CASE("a call that ends as its timeout does succeeds, or fails with its record") {
    const Workspace here;
    // Parsing this takes longer than the timeout, and does not look at the stop token.
    const std::string document = "[" + repeated("[1],", 100'000) + "1]";
    for (const char* name : {"in/a.json", "in/b.json"}) here.write(name, document);
    const Finished run = here.run(
        "stages: [read: {path: in}, {decode: {}, timeout: 5ms}, transform: {keep: [path]}, write: {path: "
        "'-'}]");
    Strings seen = column(run.out, "path");
    if (here.has("job.failed.jsonl"))
        std::ranges::copy(column(here.failures(), "record.path"), std::back_inserter(seen));
    CHECK(sorted(seen) == Strings{"in/a.json", "in/b.json"});
}

TEST_CASE("a record whose write outlasts its timeout is written or has failed, and never both") {
    const std::string state = GENERATE("", "state: state\n");
    const Workspace here;
    here.write("in.txt", repeated(repeated("x", 1000), 18'000) + "\n");
    const Finished run =
        here.run(state + "stages: [read: {path: in.txt}, {write: {path: '-'}, timeout: 5ms}]");
    // On a busy machine the time may be up before the write begins.
    CHECK(lines_of(run.out).size() + number(here.report(), "items.failed") == 1);
}

TEST_CASE("a record that a cancelled run could not get into a pipe stays pending") {
    const Workspace here;
    here.write("in.txt", repeated(repeated("x", 1000), 2000) + "\n");
    const auto process = here.start("deadline: 1s\nstages: [read: {path: in.txt}, write: {path: '-'}]");
    process->await_error_text("deadline");
    process->wait();
    CHECK(number(here.report(), "items.ok") == 0);
}

TEST_CASE("a body whose unpacking is stopped does not pass for a whole one") {
    using namespace weirline;
    std::string packed;
    stages::Compressor::make(stages::Compression::gzip)->add("text", true, packed);
    Rig rig;
    const auto unpack = [&](Call& call) {
        rig.clock->advance(2s);
        eventually([&] { return call.stop_token().stop_requested(); });
        stages::Unpacker unpacker(packed, stages::Compression::gzip, kibibytes(1));
        if (unpacker.run(call)) call.emit(static_cast<int>(unpacker.take().size()));
        return Step::done;
    };
    rig.collect(rig.numbers(1).then<int>({.name = "unpack",
                                          .execution = Execution::blocking,
                                          .options = {.timeout = 1s},
                                          .make_work = stateless_work(unpack)}));
    rig.run();
    CHECK(rig.results.empty());
    REQUIRE(rig.failures.size() == 1);
    CHECK(rig.failures[0].error.kind == "timeout");
}
