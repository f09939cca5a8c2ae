#include "support/effort.hpp"
#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

#include <csignal>
#include <random>
#include <set>

using namespace weirline::testing;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

constexpr int crash_exit_code = 99;

void restore(const Workspace& durable, const std::string& folder, const fs::path& to) {
    for (const std::string& line : lines_of(durable.has(folder) ? durable.read(folder) : "")) {
        const std::string identity = line.substr(0, line.find(' '));
        const fs::path path = to / line.substr(identity.size() + 1);
        if (identity.starts_with("folder")) {
            fs::create_directory(path);
            restore(durable, identity, path);
        } else if (durable.has(identity)) {
            fs::copy_file(durable.folder() / identity, path);
        } else {
            durable.write(path, "");
        }
    }
}

Finished run_on_unreliable_disk(Workspace& here, const Strings& arguments, Strings settings) {
    settings.insert(settings.end(),
                    {"LD_PRELOAD=" WEIRLINE_UNRELIABLE_DISK, "ASAN_OPTIONS=verify_asan_link_order=0",
                     "DISK_ROOT=" + here.folder().string()});
    here.environment.swap(settings);
    Finished run = here.weirline(arguments);
    here.environment.swap(settings);
    return run;
}

// Says whether the command got as far as that moment. If `loses_power`, what was not synced is then gone.
bool crashes_at(int moment, Workspace& here, const Strings& arguments, bool loses_power) {
    const Workspace durable;
    const Finished run = run_on_unreliable_disk(
        here, arguments,
        {"DISK_DURABLE=" + durable.folder().string(), "DISK_CRASH_AT=" + std::to_string(moment)});
    if (run.exit_code == crash_exit_code && loses_power) {
        for (const fs::directory_entry& entry : fs::directory_iterator(here.folder())) fs::remove_all(entry);
        restore(durable, durable.read("root"), here.folder());
    }
    return run.exit_code == crash_exit_code;
}

// Each line makes two records. A sink of files syncs the whole disk, which would cover up for the others.
std::string several_sinks(const std::string& policy, bool with_files) {
    return "state: state\nfailures: {policy: " + policy + R"(}
stages:
  - read: {path: in.txt}
  - transform: {set: {parts: "{line .. 'a', line .. 'b'}"}}
  - {name: parts, transform: {each: parts, as: part, keep: [part]}}
  - {name: checked, fetch: {url: "${URL}/{{part}}"}}
  - {name: kept, transform: {keep: [part], set: {text: part}}}
  - {name: packed, write: {path: deep/out.csv.gz, columns: [part]}}
  - {from: kept, name: plain, write: {path: out.jsonl}}
)" + (with_files ? R"(  - {from: kept, write: {path: "files/{{part}}.txt", field: part}})" : "");
}

void check_sinks(const Workspace& here, const Strings& parts, bool with_files) {
    CHECK(sorted(column(here.read("out.jsonl"), "part")) == parts);
    CHECK(sorted(lines_of(here.shell("zcat deep/out.csv.gz | tail -n +2").out)) == parts);
    if (with_files)
        CHECK(sorted(lines_of(here.shell("for f in files/*; do cat $f; echo; done").out)) == parts);
}

void crash_at_each_step(const std::string& policy, bool loses_power, bool with_files) {
    const HttpServer server([](Exchange& exchange) { exchange.respond(200); });
    const Strings run{"run", "job.yaml", "--set", "URL=" + server.url()};
    int moment = 1;
    // One side of each step is enough where nothing is lost.
    for (bool crashed = true; crashed; moment += usual_or_sanitized(loses_power ? 1 : 2, 23)) {
        CAPTURE(moment, loses_power, policy, with_files);
        Workspace here;
        here.write("job.yaml", several_sinks(policy, with_files));
        here.write("in.txt", "1\n2\n");
        crashed = crashes_at(moment, here, run, loses_power);
        here.write("in.txt", "1\n2\n3\n");
        // This one crashes while it recovers, or while it adds to what was published.
        crashed = crashes_at(moment * 7 % 23 + 1 + moment / 2, here, run, loses_power) || crashed;
        const Finished last = run_on_unreliable_disk(here, run, {});
        INFO(last.err);
        REQUIRE(last.exit_code == 0);
        check_sinks(here, {"1a", "1b", "2a", "2b", "3a", "3b"}, with_files);
    }
    CHECK(moment > 20);
}

}  // namespace

TEST_CASE("thirty kills leave each page's chunks once, all from one version of the page") {
    constexpr std::size_t pages = 600;
    std::atomic<int> fetches = 0;
    const HttpServer server([&](Exchange& exchange) {
        const int version = ++fetches;
        std::string page;
        for (int chunk = 0; chunk < 3 + version % 4; ++chunk) page += fmt::format("{:08}\n\n", version);
        const bool is_missing = exchange.request.target.ends_with("77");
        exchange.respond(is_missing ? 404 : 200, page);
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(pages));
    const std::string pipeline = fmt::format(R"(
state: state
params: {{rate: 100/s}}
stages:
  - read: {{path: ids.txt, field: id}}
  - {{fetch: {{url: "{}/{{{{id}}}}"}}, rate: "${{rate}}"}}
  - decode
  - chunk: {{size: 10}}
  - {{name: even, when: chunk.index % 2 == 0, transform: {{set: {{side: 0}}}}}}
  - {{name: odd, from: chunk, when: otherwise, transform: {{set: {{side: 1}}}}, rate: 2000/s}}
  - {{from: [even, odd], write: {{path: out.jsonl.zst}}}}
  - {{from: chunk, write: {{path: copy.jsonl}}}}
)",
                                             server.url());

    std::mt19937 random(5);  // The moments are meant to repeat.
    for (int kill = 0; kill < usual_or_sanitized(30, 6); ++kill) {
        const auto runner = here.start(pipeline);
        // The short lives end during recovery, and the long ones about a checkpoint.
        std::this_thread::sleep_for(kill % 3 == 0 ? 450ms + random() % 250 * 1ms : random() % 60'000 * 1us);
        runner->signal(SIGKILL);
        runner->wait();
    }
    REQUIRE(here.run(pipeline, {"--set", "rate=none"}).exit_code == 2);

    const std::string output = here.shell("zstdcat out.jsonl.zst").out;
    std::map<std::string, std::multiset<std::string>> chunks_of;
    for (const std::string& line : lines_of(output))
        chunks_of[field(line, "id")].insert(field(line, "text") + " " + field(line, "chunk.index"));
    CHECK(chunks_of.size() == pages - 6);
    for (const auto& [id, chunks] : chunks_of) {
        const int version = std::stoi(*chunks.begin());
        std::multiset<std::string> expected;
        for (int chunk = 0; chunk < 3 + version % 4; ++chunk)
            expected.insert(fmt::format("{:08} {}", version, chunk));
        CHECK(chunks == expected);
    }
    CHECK(sorted(column(here.read("copy.jsonl"), "text")) == sorted(column(output, "text")));
    CHECK(sorted(column(here.failures(), "record.id")) == Strings{"177", "277", "377", "477", "577", "77"});
}

TEST_CASE("a crash at each step of a checkpoint is recovered from") {
    crash_at_each_step(GENERATE("partial", "all-or-nothing"), false, true);
}

TEST_CASE("a loss of power at each step of a checkpoint is recovered from") {
    crash_at_each_step(GENERATE("partial", "all-or-nothing"), true, false);
}

TEST_CASE("a folder of files recovers from a loss of power at each step of a checkpoint") {
    crash_at_each_step(GENERATE("partial", "all-or-nothing"), true, true);
}

TEST_CASE("a table gets each row once, wherever the crash comes") {
    int moment = 2;
    for (bool crashed = true; crashed; moment += usual_or_sanitized(2, 11)) {
        CAPTURE(moment);
        Workspace here;
        here.write("job.yaml",
                   "{state: s, stages: [read: {path: in.txt}, sqlite: {path: out.db, search: line}]}");
        here.write("in.txt", "1\n2\n");
        crashed = crashes_at(moment, here, {"run", "job.yaml"}, true);
        here.write("in.txt", "1\n2\n3\n");
        REQUIRE(run_on_unreliable_disk(here, {"run", "job.yaml"}, {}).exit_code == 0);
        CHECK(here.shell("sqlite3 out.db 'SELECT line FROM records_search ORDER BY 1'").out == "1\n2\n3\n");
    }
    CHECK(moment > 20);
}

TEST_CASE("a retry survives a crash at each of its steps") {
    std::atomic<bool> is_mended = false;
    const HttpServer server([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        exchange.respond(target == "/1b" || (target == "/2a" && !is_mended) ? 404 : 200);
    });
    const Strings retry{"retry", "job.yaml", "--set", "URL=" + server.url()};
    int moment = 1;
    for (bool crashed = true; crashed; moment += usual_or_sanitized(1, 7)) {
        CAPTURE(moment);
        Workspace here;
        here.write("in.txt", "1\n2\n");
        is_mended = false;
        here.write("job.yaml", several_sinks("partial", false));
        REQUIRE(run_on_unreliable_disk(here, {"run", "job.yaml", "--set", retry.back()}, {}).exit_code == 2);
        is_mended = true;
        crashed = crashes_at(moment, here, retry, true);
        REQUIRE(run_on_unreliable_disk(here, retry, {}).exit_code == 2);
        check_sinks(here, {"1a", "2a", "2b"}, false);
        CHECK(column(here.failures(), "record.part") == Strings{"1b"});
    }
    CHECK(moment > 10);
}

TEST_CASE("a full disk fails the run with its cause, and the run resumes once there is space") {
    int failed_runs = 0;
    for (int space = 0; space < 400'000; space += usual_or_sanitized(17'321, 101'321)) {
        CAPTURE(space);
        Workspace here;
        here.write("in.txt", numbered_lines(3000));
        here.write("job.yaml",
                   "{state: state, stages: [read: {path: in.txt}, transform: {where: assert(line ~= '7')}, "
                   "write: {path: out.jsonl}]}");
        const Finished full =
            run_on_unreliable_disk(here, {"run", "job.yaml"}, {"DISK_SPACE=" + std::to_string(space)});
        if (full.exit_code != 2) {
            ++failed_runs;
            CHECK(full.exit_code == 1);
            CHECK_THAT(full.err, Contains("No space left") || Contains("disk is full"));
        }
        REQUIRE(here.weirline({"run", "job.yaml"}).exit_code == 2);
        const Strings lines = column(here.read("out.jsonl"), "line");
        CHECK(lines.size() == 2999);
        CHECK(std::set(lines.begin(), lines.end()).size() == 2999);
        CHECK(column(here.failures(), "record.line") == Strings{"7"});
    }
    CHECK(failed_runs > usual_or_sanitized(5, 0));
}

TEST_CASE("finished work is kept while the run goes on, and a kill costs only the rest") {
    std::atomic<bool> hangs = true;
    const HttpServer server([&](Exchange& exchange) {
        if (hangs && exchange.request.target == "/3") return exchange.hang();
        exchange.respond(200);
    });
    const Workspace here;
    here.write("in.txt", numbered_lines(100));
    const std::string pipeline = "{state: s, stages: [read: {path: in.txt}, fetch: {url: '" +
                                 server.url("/{{line}}") + "'}, write: {path: out.jsonl}]}";
    const auto runner = here.start(pipeline);
    const auto status = [&] { return here.weirline({"status", "job.yaml"}).out; };
    REQUIRE(eventually([&] { return status().find("done: 99\n") != std::string::npos; }));
    CHECK_THAT(status(), Contains("is running") && Contains("left: 1\n"));

    const Finished second = here.weirline({"run", "job.yaml", "--fresh"});
    CHECK(second.exit_code == 1);
    CHECK_THAT(second.err, Contains("another run is using the state in s"));

    runner->signal(SIGKILL);
    runner->wait();
    CHECK_THAT(status(), Contains("was cut off"));
    hangs = false;
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(server.request_count() == 101);
    CHECK(sorted(column(here.read("out.jsonl"), "line")) == sorted(lines_of(numbered_lines(100))));
}
