#include "support/http_server.hpp"
#include "support/waiting.hpp"
#include "support/workspace.hpp"

#include <weirline/pipeline_file.hpp>
#include <weirline/stages.hpp>

#include <catch2/catch.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

using namespace weirline;
using namespace weirline::testing;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

Pipeline load(const Workspace& here, const std::string& text, const Registry& registry = builtin_stages(),
              const LoadOptions& options = {}) {
    here.write("job.yaml", "failures: {to: " + (here.folder() / "job.failed.jsonl").string() + "}\n" + text);
    return load_pipeline(here.folder() / "job.yaml", registry, options);
}

Strings texts_of(Outlet<Record>& records) {
    Strings texts;
    for (const Record& record : records) texts.emplace_back(record.find("text")->text());
    return texts;
}

// What a library could change for the whole process.
std::vector<std::uintptr_t> process_settings() {
    std::vector<std::uintptr_t> settings;
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int number = 1; number <= SIGSYS; ++number) {
        struct sigaction action {};
        ::sigaction(number, nullptr, &action);
        settings.push_back(reinterpret_cast<std::uintptr_t>(action.sa_handler));
        settings.push_back(::sigismember(&blocked, number));
    }
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    settings.push_back(files.rlim_cur);
    return settings;
}

}  // namespace

TEST_CASE("a host feeds a loaded pipeline and reads from it") {
    const Workspace here;
    Graph graph = Graph::from(load(here, R"(
ordered: true
stages:
  - read: {path: absent.txt}
  - chunk: {size: 5}
  - write: {path: /absent/never.jsonl}
)")
                                  .plan);
    const auto documents = graph.replace_source<Record>("read");
    auto chunks = graph.replace_sink<Record>("write");
    const Running running = graph.start();
    documents.push(Record({{"text", "one two"}}));
    documents.push(Record({{"title", "no text"}}));
    documents.push(Record({{"text", "three"}}));
    documents.close();

    CHECK(texts_of(chunks) == Strings{"one", "two", "three"});
    CHECK(running.wait().status == Status::partial);
    CHECK(field(here.failures(), "record.title") == "no text");
    CHECK_THROWS_AS(graph.replace_source<Record>("chunk"), std::invalid_argument);
}

TEST_CASE("built-in stages stand anywhere in a typed graph") {
    const Registry registry = builtin_stages();
    Graph graph({.ordered = true});
    const auto doubled = add_stages(graph, "read: {records: [{text: ab}, {text: c}]}", registry)
                             .map("double", [](const Record& record) {
                                 return Record({{"text", repeated(record.find("text")->text(), 2)}});
                             });
    auto kept = add_stages(doubled, "- transform: {where: 'len(text) > ${least}'}\n- chunk: {size: 2}",
                           registry, {.params = {{"least", "2"}}})
                    .outlet("kept");
    CHECK_THROWS_WITH(add_stages(doubled, "chunk: {sise: 2}", registry),
                      Contains("stages:1:9") && Contains("did you mean \"size\""));
    const Running running = graph.start();
    CHECK(texts_of(kept) == Strings{"ab", "ab"});
}

TEST_CASE("a host's limit holds over several loaded pipelines") {
    const HttpServer server([&](Exchange& exchange) {
        std::this_thread::sleep_for(2ms);
        exchange.respond(200, "ok");
    });
    const Workspace here;
    here.write("ids.txt", numbered_lines(30));
    const Limit api({.name = "api", .concurrency = 3});
    std::vector<Running> runs;
    runs.reserve(3);
    while (runs.size() < 3) {
        runs.emplace_back(load(here,
                               "limits: {api: {concurrency: 50}}\nstages:\n- read: {path: " +
                                   (here.folder() / "ids.txt").string() + "}\n- fetch: {url: '" +
                                   server.url("/") + "'}\n  limit: api\n- write: {path: /dev/null}",
                               builtin_stages(), {.limits = {api}})
                              .plan);
    }
    for (const Running& run : runs) CHECK(run.wait().items.ok == 30);
    CHECK(server.in_flight().peak() <= 3);
}

TEST_CASE("a kind of one's own has its options checked like any other") {
    struct Options {
        std::size_t times = 1;
    };
    Registry registry = builtin_stages();
    registry.kinds.push_back(define_stage(
        "copy", Role::inner, "Repeats a record.",
        OptionSet<Options>().option("times", &Options::times, "How often.", at_least(1)),
        [](Options options, StageDraft& draft) {
            draft.flat_map([options](const Record& record) { return std::vector(options.times, record); });
        }));
    const Workspace here;
    const std::string source = "stages: [read: {records: [{text: a}]}, ";
    CHECK_THROWS_WITH(load(here, source + "copy: {times: 0}, write: {path: '-'}]", registry),
                      Contains("job.yaml:2:") && Contains("at least 1"));
    Graph graph = Graph::from(load(here, source + "copy: {times: 3}, write: {path: '-'}]", registry).plan);
    auto copies = graph.replace_sink<Record>("write");
    const Running running = graph.start();
    CHECK(texts_of(copies) == Strings{"a", "a", "a"});
}

TEST_CASE("the library leaves its host's signals and limits alone, and survives a closed pipe") {
    const auto before = process_settings();
    std::vector<std::uintptr_t> during;
    const HttpServer server([](Exchange& exchange) { exchange.respond(200, "ok"); });
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    FileDescriptor reader(ends[0]);
    const FileDescriptor writer(ends[1]);

    Graph graph({.threads = 1});
    const auto fetched = add_stages(graph, "[read: {records: [{}]}, fetch: {url: '" + server.url("/") + "'}]",
                                    builtin_stages())
                             .map("look", [&](Record record) {
                                 during = process_settings();
                                 reader = {};
                                 return record;
                             });
    add_stages(fetched, "write: {path: /dev/fd/" + std::to_string(writer.get()) + "}", builtin_stages());
    CHECK_THROWS_WITH(graph.run(), Contains("has closed it"));
    CHECK(during == before);
    CHECK(process_settings() == before);
}
