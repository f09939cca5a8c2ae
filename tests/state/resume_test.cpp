#include "support/effort.hpp"
#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <weirline/database.hpp>
#include <weirline/pipeline_file.hpp>
#include <weirline/simple_work.hpp>
#include <weirline/stages.hpp>

#include <catch2/catch.hpp>

#include <csignal>
#include <random>
#include <set>

using namespace weirline::testing;
using Catch::Contains;

namespace {

const char* const copy_lines = "{state: state, stages: [read: {path: in.txt}, write: {path: out.jsonl}]}";

// "read ok failed skipped"
std::string counts(const Workspace& here) {
    const std::string report = here.report();
    return field(report, "items.read") + " " + field(report, "items.ok") + " " +
           field(report, "items.failed") + " " + field(report, "items.skipped");
}

Strings written(const Workspace& here) { return column(here.read("out.jsonl"), "line"); }

}  // namespace

TEST_CASE("only new lines run, wherever they stand, and equal lines are separate items") {
    const Workspace here;
    here.write("in.txt", "a\nb\na\n");
    CHECK(here.run(copy_lines).exit_code == 0);
    CHECK(here.run(copy_lines).exit_code == 0);
    CHECK(counts(here) == "3 0 0 3");
    here.write("in.txt", "new\r\nb\r\na\r\na\r\n\r\na\r\nlast");
    CHECK(here.run(copy_lines).exit_code == 0);
    CHECK(counts(here) == "6 3 0 3");
    CHECK(written(here) == Strings{"a", "b", "a", "new", "a", "last"});
    CHECK(column(here.shell("grep -o '{\"name\":\"[^\"]*\"' report.json | sed 's/$/}/'").out, "name") ==
          Strings{"read", "write"});
}

TEST_CASE("a row is the same item after its columns were moved") {
    const Workspace here;
    const char* const pipeline = "{state: state, stages: [read: {path: in.csv}, write: {path: out.jsonl}]}";
    here.write("in.csv", "id,name\n1,a\n2,b\n");
    CHECK(here.run(pipeline).exit_code == 0);
    here.write("in.csv", "name,id\na,1\n2,b\n");
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(counts(here) == "2 1 0 1");
}

TEST_CASE("a long input is recognised after it was shuffled") {
    const Workspace here;
    constexpr std::size_t count = usual_or_sanitized(50'000, 10'000);
    Strings lines = lines_of(numbered_lines(count) + repeated("same\n", 500));
    const auto save = [&] {
        std::string text;
        for (const std::string& line : lines) text += line + "\n";
        here.write("in.txt", text);
    };
    save();
    CHECK(here.run(copy_lines).exit_code == 0);
    lines.insert(lines.end(), {"same", std::to_string(count - 1), "new"});
    std::ranges::shuffle(lines, std::mt19937(1));
    save();
    CHECK(here.run(copy_lines).exit_code == 0);
    CHECK(counts(here) == std::to_string(count + 503) + " 3 0 " + std::to_string(count + 500));
}

TEST_CASE("a file runs again when it has changed, also with the state inside its folder") {
    const Workspace here;
    const char* const pipeline =
        "{state: docs/state, stages: [read: {path: docs}, decode, write: {path: out.jsonl}]}";
    here.write("docs/a.txt", "one");
    here.write("docs/b.txt", "two");
    CHECK(here.run(pipeline).exit_code == 0);
    here.write("docs/b.txt", "2nd");
    here.shell("touch -d 2020-01-01 docs/b.txt");
    here.write("docs/c.txt", "three");
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(counts(here) == "3 2 0 1");
    CHECK(sorted(column(here.read("out.jsonl"), "text")) == Strings{"2nd", "one", "three"});
}

TEST_CASE("with a key further down, a list's pages are resumed one by one") {
    std::atomic<int> night = 1;
    const HttpServer server([&](Exchange& exchange) {
        if (exchange.request.target != "/list")
            return exchange.respond(exchange.request.target == "/7" ? 404 : 200);
        std::string list = "[{}";
        for (int page = 0; page < 500; ++page)
            list += ", {\"loc\": " + std::to_string(page) +
                    ", \"mod\": " + std::to_string(page < 3 ? +night : 1) + "}";
        exchange.respond(200, list + "]", "Content-Type: application/json\r\n");
    });
    Workspace here;
    here.environment = {"URL=" + server.url()};
    const char* const pipeline = R"(
state: state
stages:
  - read: {records: [{}]}
  - fetch: {url: "${URL}/list"}
  - decode
  - {name: pages, transform: {each: data, keep: [item]}, key: "{{item.loc}}", version: "{{item.mod}}"}
  - fetch: {url: "${URL}/{{item.loc}}"}
  - write: {path: out.jsonl}
)";
    CHECK(here.run(pipeline).exit_code == 2);
    CHECK(counts(here) == "501 499 2 0");
    night = 2;
    CHECK(here.run(pipeline).exit_code == 2);
    CHECK(counts(here) == "501 3 2 496");
    CHECK(server.request_count() == 501 + 4);
    CHECK(lines_of(here.read("out.jsonl")).size() == 499);
    CHECK(sorted(column(here.failures(), "stage")) == Strings{"fetch-2", "pages"});
    CHECK(here.weirline({"retry", "job.yaml"}).exit_code == 2);
    CHECK(sorted(column(here.failures(), "stage")) == Strings{"fetch-2", "pages"});
    CHECK(server.request_count() == 501 + 4 + 1);
}

TEST_CASE("keys that cannot hold are errors in the file") {
    const auto [stages, message] = GENERATE(table<std::string, std::string>({
        {"{transform: {}, version: v}, write: {path: o}", "no \"key\""},
        {"{write: {path: o}, key: k}", "is a sink"},
        {"{transform: {}, key: k}, {transform: {}, key: k}, write: {path: o}", "items already"},
        {"{transform: {}, key: k}, write: {path: o}, {from: read, write: {path: p}}", "again in every run"},
        {"{fetch: {url: 'http://x/{{@key}}'}, key: k}, write: {path: o}", "cannot use {{@key}}"},
    }));
    const Finished run = Workspace().run("stages: [read: {records: []}, " + stages + "]");
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(message));
}

TEST_CASE("a changed limit or secret resumes, and a changed option needs --fresh") {
    const HttpServer server([](Exchange& exchange) { exchange.respond(200, "some words"); });
    Workspace here;
    const auto run = [&](const std::string& token, const std::string& cap, const std::string& size,
                         const Strings& flags = {}) {
        here.environment = {"TOKEN=" + token, "CAP=" + cap, "SIZE=" + size, "URL=" + server.url()};
        return here.run(R"(
state: state
stages:
  - read: {path: in.txt}
  - {fetch: {url: "${URL}/?t=${TOKEN}", headers: {X-Key: "${TOKEN}"}, max_size: "${CAP}MiB"}, concurrency: "${CAP}"}
  - decode
  - chunk: {size: "${SIZE}"}
  - write: {path: out.jsonl}
  - {from: chunk, write: {path: "each/{{line}}-{{chunk.index}}.txt"}}
)",
                        flags);
    };
    here.write("in.txt", "1\n");
    CHECK(run("first-secret", "2", "100").exit_code == 0);
    here.write("in.txt", "1\n2\n");
    CHECK(run("other-secret", "3", "100").exit_code == 0);
    CHECK(counts(here) == "2 1 0 1");
    CHECK(here.shell("grep -ra -- -secret state").out.empty());

    const std::string before = here.read("out.jsonl");
    const Finished refused = run("other-secret", "3", "5");
    CHECK(refused.exit_code == 1);
    CHECK_THAT(refused.err, Contains("\"chunk.size\" was changed") && Contains("--fresh"));
    CHECK(here.read("out.jsonl") == before);

    CHECK(run("other-secret", "3", "5", {"--fresh"}).exit_code == 0);
    CHECK(here.read("out.jsonl.old") == before);
    CHECK(written(here).size() == 4);
    CHECK(here.read("each/1-0.txt.old") == "some words");
    CHECK(here.read("each/1-0.txt") == "some");
}

TEST_CASE("a pipeline that never succeeded can be mended without --fresh") {
    const Workspace here;
    here.write("in.txt", "1\n");
    const auto with = [](const std::string& name) {
        return "{state: s, stages: [read: {path: in.txt}, transform: {where: " + name +
               "}, write: {path: out.jsonl}]}";
    };
    CHECK(here.run(with("lien")).exit_code == 1);
    CHECK_FALSE(here.has("out.jsonl"));
    CHECK(here.run(with("line")).exit_code == 0);
    CHECK(written(here) == Strings{"1"});
    CHECK_FALSE(here.has("job.failed.jsonl"));
}

TEST_CASE("an output or a state that is not as it was left is refused, and not touched") {
    const auto [damage, message] = GENERATE(table<std::string, std::string>({
        {"rm out.jsonl", "out.jsonl is missing"},
        {"truncate -s 3 out.jsonl", "is shorter"},
        {"echo mine >> out.jsonl", "has been changed"},
        {"sed -i s/a/z/ out.jsonl", "has been changed"},
        {"", "newer weirline"},
    }));
    const Workspace here;
    here.write("in.txt", "a\nb\n");
    CHECK(here.run(copy_lines).exit_code == 0);
    if (damage.empty())
        weirline::Database(here.folder() / "state/state.db").script("PRAGMA user_version = 99");
    const std::string before = here.shell(damage + "\ncat out.jsonl").out;
    const Finished run = here.run(copy_lines);
    CHECK(run.exit_code == 1);
    CHECK_THAT(run.err, Contains(message) && Contains("--fresh"));
    CHECK(here.shell("cat out.jsonl").out == before);
    CHECK(here.run(copy_lines, {"--fresh"}).exit_code == 0);
    CHECK(written(here) == Strings{"a", "b"});
}

TEST_CASE("all-or-nothing keeps its work, and publishes only when everything has succeeded") {
    std::atomic<bool> is_mended = false;
    const HttpServer server([&](Exchange& exchange) {
        exchange.respond(exchange.request.target == "/2" && !is_mended ? 404 : 200);
    });
    const Workspace here;
    here.write("in.txt", "1\n2\n3\n");
    here.write("out.jsonl", "earlier");
    const std::string pipeline =
        "{state: s, failures: {policy: all-or-nothing}, stages: [read: {path: in.txt}, fetch: {url: '" +
        server.url("/{{line}}") + "'}, write: {path: out.jsonl}]}";
    CHECK(here.run(pipeline).exit_code == 1);
    CHECK(here.run(pipeline).exit_code == 1);
    CHECK(here.read("out.jsonl") == "earlier");
    CHECK(column(here.failures(), "record.line") == Strings{"2"});
    is_mended = true;
    CHECK(here.weirline({GENERATE("run", "retry"), "job.yaml"}).exit_code == 0);
    CHECK(sorted(written(here)) == Strings{"1", "2", "3"});
    CHECK(server.request_count() == 5);
    CHECK_FALSE(here.has("job.failed.jsonl"));
}

TEST_CASE("a stopped run carries on, in order, with one CSV header") {
    const Workspace here;
    here.write("in.txt", numbered_lines(2000));
    const char* const pipeline = R"(
state: s
ordered: true
stages:
  - read: {path: in.txt}
  - {transform: {set: {"=a,b": "1"}}, rate: "${rate:-none}"}
  - write: {path: out.csv}
  - {from: transform, write: {path: /dev/null}, rate: 20000/s}
)";
    const auto runner = here.start(pipeline, {"--set", "rate=200/s"});
    REQUIRE(eventually([&] { return here.has("out.csv"); }));
    runner->signal(SIGTERM);
    CHECK(runner->wait().exit_code == 143);
    CHECK(here.run(pipeline).exit_code == 0);
    CHECK(number(here.report(), "items.skipped") > 0);
    CHECK(here.shell("cut -d, -f1 out.csv").out == "line\n" + numbered_lines(2000));
}

TEST_CASE("an item whose output is larger than memory holds is written whole") {
    const Workspace here;
    constexpr std::size_t chunks = usual_or_sanitized(100'000, 10'000);
    here.write("big.txt", repeated("word ", 10 * chunks));
    CHECK(here.run("{state: s, stages: [read: {path: big.txt, format: files}, decode, chunk: {size: 50}, "
                   "write: {path: out.jsonl}]}")
              .exit_code == 0);
    const Strings lines = lines_of(here.read("out.jsonl"));
    REQUIRE(lines.size() == chunks);
    CHECK(number(lines.back(), "chunk.index") == chunks - 1);
    CHECK_FALSE(here.has("s/held"));
}

TEST_CASE("standard output loses no line when its reader leaves") {
    const Workspace here;
    here.write("in.txt", numbered_lines(50));
    here.write("job.yaml", "{state: s, stages: [read: {path: in.txt}, write: {path: '-'}]}");
    CHECK(here.shell("exec > >(exec <&-; touch gone); until [ -e gone ]; do sleep 0.01; done; $WEIRLINE run "
                     "job.yaml")
              .exit_code == 0);
    CHECK(column(here.weirline({"run", "job.yaml"}).out, "line") == lines_of(numbered_lines(50)));
    CHECK(here.weirline({"run", "job.yaml"}).out.empty());
}

TEST_CASE("each record has a key of its own, which is the same in every run and in a retry") {
    std::atomic<bool> fails = false;
    std::mutex mutex;
    std::multiset<std::string> keys;
    const HttpServer server([&](Exchange& exchange) {
        const bool refuses = fails && exchange.request.target.starts_with("/2");
        const std::lock_guard lock(mutex);
        if (!refuses) keys.insert(exchange.request.header("idempotency-key"));
        exchange.respond(refuses ? 400 : 200);
    });
    const auto keys_of = [&](const std::string& state, bool with_retry) {
        Workspace here;
        here.environment = {"URL=" + server.url()};
        here.write("in.jsonl", repeated("{\"list\": [1, 2]}\n", 2));
        fails = with_retry;
        CHECK(here.run("state: " + state + R"(
stages:
  - read: {path: in.jsonl}
  - {name: left, transform: {each: list}}
  - {name: right, from: read, transform: {each: list}}
  - {from: [left, right], fetch: {url: "${URL}/{{item}}/{{@key}}", method: POST, headers: {Idempotency-Key: "{{@key}}"}}}
  - write: {path: out.jsonl}
)")
                  .exit_code == (with_retry ? 2 : 0));
        fails = false;
        CHECK(here.weirline({"retry", "job.yaml"}).exit_code == 0);
        const std::lock_guard lock(mutex);
        return std::exchange(keys, {});
    };
    const auto first = keys_of("none", false);
    CHECK(std::set(first.begin(), first.end()).size() == 8);
    CHECK(keys_of("none", true) == first);
    CHECK(keys_of("state", true) == first);
}

TEST_CASE("a sink of one's own gets each record once, after a batch and across a crash of its own") {
    using namespace weirline;
    struct Shelf {
        Strings entries;
        bool fails_to_sync = false;
    };
    class ShelfSink final : public DurableSink {
    public:
        explicit ShelfSink(Shelf& shelf) : shelf_(shelf) {}
        void recover(const Recovery& recovery) override {
            shelf_.entries.resize(std::stoul(recovery.mark.value_or("0")));
        }
        void encode(const Record& record, std::string& entry) override {
            entry = record.find("line")->text();
        }
        void append(std::string_view entry) override { shelf_.entries.emplace_back(entry); }
        std::string sync() override {
            if (shelf_.fails_to_sync && shelf_.entries.size() > 2) throw std::runtime_error("the shelf fell");
            return std::to_string(shelf_.entries.size());
        }

    private:
        Shelf& shelf_;
    };
    Shelf shelf;
    Registry registry = builtin_stages();
    registry.kinds.push_back({"shelf", "", Role::sink, {}, [&](StageDraft& draft) {
                                  draft.durable_sink([&] { return std::make_unique<ShelfSink>(shelf); });
                              }});
    registry.kinds.push_back({"pairs", "", Role::inner, {}, [](StageDraft& draft) {
                                  draft.plan.shape = Shape::batch;
                                  draft.plan.batch.items = 2;
                                  draft.plan.make_work = stateless_work([](Call& call) {
                                      for (std::size_t index = 0; index < call.batch_size(); ++index)
                                          call.emit_at(index, call.input_at(index).as<Record>());
                                      return Step::done;
                                  });
                              }});
    const Workspace here;
    const std::string state = GENERATE("${in}/s", "none");
    here.write("job.yaml",
               "{state: '" + state +
                   "', failures: {to: '${in}/f'}, stages: [read: {path: '${in}/in.txt'}, pairs, shelf]}");
    const Graph graph = Graph::from(
        load_pipeline(here.folder() / "job.yaml", registry, {.params = {{"in", here.folder()}}}).plan);
    here.write("in.txt", "1\n2\n");
    graph.run();
    here.write("in.txt", "1\n2\n3\n4\n5\n");
    shelf.fails_to_sync = true;
    CHECK_THROWS_WITH(graph.run(), Contains("the shelf fell"));
    shelf.fails_to_sync = false;
    CHECK(graph.run().items.skipped == (state == "none" ? 0 : 2));
    CHECK(sorted(shelf.entries) == Strings{"1", "2", "3", "4", "5"});
}
