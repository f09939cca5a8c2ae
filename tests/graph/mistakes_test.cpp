// What is easy to get wrong with the typed builder gives the right result or an error, and never a hang.

#include "support/waiting.hpp"

#include <weirline/weirline.hpp>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <tl/expected.hpp>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;
using std::views::iota;

namespace {

template <class Body>
std::vector<Error> errors_of_sink(Body body) {
    std::vector<Error> errors;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& failure) { errors.push_back(failure.error); }});
    graph.source("ids", iota(0, 2)).sink("save", body);
    try {
        graph.run();
    } catch (const RunError& error) {
        CHECK(error.report().items.failed == 2);
    }
    return errors;
}

struct Clip {
    int number = 0;
    std::optional<std::vector<std::unique_ptr<int>>> frames;
};

struct Tree {
    std::string name;
    std::vector<Tree> children;
};

}  // namespace

TEST_CASE("a responder below a batch is refused, and one below a map_batch answers each caller") {
    Graph wrong;
    const auto in = wrong.inlet<int>("in");
    const auto unused = in.batch("batch", {.items = 4})
                            .flat_map("look up", [](const std::vector<int>& ids) { return ids; })
                            .respond("answer", in);
    CHECK_THROWS_WITH(wrong.start(), Contains("\"batch\" joins several requests"));
    CHECK(in.is_closed());

    Graph right;
    const auto requests = right.inlet<int>("in");
    const auto look_up = [](const std::vector<int>& ids) {
        std::vector<tl::expected<int, std::string>> rows(ids.size(), tl::unexpected<std::string>("no row"));
        for (std::size_t at = 0; at < ids.size(); ++at) {
            if (ids[at] == 3) rows[at] = 30;
        }
        return rows;
    };
    const auto responder = requests.map_batch("look up", {.items = 2}, look_up).respond("answer", requests);
    const Running running = right.start();
    auto first = responder.submit(1);
    auto third = responder.submit(3);
    CHECK(third.get() == 30);
    CHECK_THROWS_WITH(first.get(), "no row");
}

TEST_CASE("what a sink returns fails its item") {
    CHECK(errors_of_sink([](int) { return Error{"io", "disk full"}; }).at(1).message == "disk full");
    CHECK(errors_of_sink(
              [](int) -> tl::expected<void, std::string> { return tl::unexpected<std::string>("disk full"); })
              .at(1)
              .message == "disk full");
    CHECK(
        errors_of_sink([](int) { return std::make_error_code(std::errc::no_space_on_device); }).at(1).code ==
        ENOSPC);
    CHECK(errors_of_sink([](int n) {
              return n == 1 ? std::optional(Error{"io", "bad"}) : std::nullopt;
          }).size() == 1);
    CHECK(errors_of_sink([](int) { return tl::expected<void, std::string>(); }).empty());
    CHECK(errors_of_sink([](int) { return std::error_code(); }).empty());
}

TEST_CASE("a map, a filter and a flat_map may return an expected-like type") {
    using Wrong = tl::unexpected<std::errc>;
    std::vector<std::string> failed_in;
    std::vector<int> seen;
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure& failure) { failed_in.push_back(failure.stage); }});
    graph.source("ids", iota(0, 5))
        .map("map",
             [](int n) { return n == 0 ? Wrong(std::errc::io_error) : tl::expected<int, std::errc>(n); })
        .filter(
            "filter",
            [](int n) { return n == 1 ? Wrong(std::errc::io_error) : tl::expected<bool, std::errc>(n != 2); })
        .flat_map("twice",
                  [](int n) {
                      return n == 3 ? Wrong(std::errc::io_error)
                                    : tl::expected<std::vector<int>, std::errc>(std::vector{n, n});
                  })
        .sink("keep", [&](int n) { seen.push_back(n); });
    graph.run();
    std::ranges::sort(failed_in);
    CHECK(failed_in == std::vector<std::string>{"filter", "map", "twice"});
    CHECK(seen == std::vector{4, 4});
}

TEST_CASE("a JSON value, a struct of move-only parts and a recursive struct are items like any other") {
    std::vector<std::string> seen;
    Graph graph;
    graph.source("lines", std::vector<std::string>{R"({"id":1})"})
        .map("parse", [](const std::string& line) { return nlohmann::json::parse(line); })
        .map("tree",
             [](const nlohmann::json& doc) {
                 return Tree{doc.dump(), {}};
             })
        .map("clip",
             [&](const Tree& tree) {
                 seen.push_back(tree.name);
                 return Clip{7, std::vector<std::unique_ptr<int>>(2)};
             })
        .sink("use", [&](Clip&& clip) { seen.push_back(std::to_string(clip.frames.value().size())); });
    graph.run();
    CHECK(seen == std::vector<std::string>{R"({"id":1})", "2"});
    CHECK(Value::of(Tree()).can_copy());
    CHECK_FALSE(Value::of(Clip()).can_copy());
}

TEST_CASE("sizes follow smart pointers, optionals, variants, tuples and JSON") {
    const std::string large(100'000, 'x');
    CHECK(byte_size_of(std::make_unique<std::string>(large)) > large.size());
    CHECK(byte_size_of(std::make_shared<const std::vector<char>>(large.size())) > large.size());
    CHECK(byte_size_of(std::optional(large)) > large.size());
    CHECK(byte_size_of(std::variant<int, std::string>(large)) > large.size());
    CHECK(byte_size_of(std::tuple(1, large, std::pair(large, 2))) > 2 * large.size());
    CHECK(byte_size_of(std::map<int, std::string>{{1, large}}) > large.size());
    CHECK(byte_size_of(nlohmann::json{{"text", large}}) > large.size());
    CHECK(byte_size_of(std::unique_ptr<std::string>()) == sizeof(void*));
}

TEST_CASE("a type whose size is unknown is named in the report, unless it is sized") {
    Graph graph;
    const auto ids = graph.source("ids", iota(0, 1));
    ids.map("unknown", [](int) { return Tree(); }).sink("a", [](const Tree&) {});
    ids.map("sized", [](int) { return Tree(); })
        .sized([](const Tree&) { return 1U; })
        .sink("b", [](const Tree&) {});
    const Report report = graph.run();
    CHECK_THAT(report.stage("unknown").warnings.at(0), Contains("Tree is unknown"));
    CHECK(report.stage("sized").warnings.empty());
}

TEST_CASE("a generic body that would use up a move-only item cannot be retried") {
    Graph graph;
    const auto made =
        graph.source("one", iota(0, 1)).map("make", [](int) { return std::make_unique<int>(7); });
    const StageOptions twice{.retry = {.attempts = 2, .backoff = 1ms}};
    CHECK_THROWS_AS(made.sink(
                        "send", [](auto item) { item.reset(); }, twice),
                    std::invalid_argument);
    std::vector<int> seen;
    made.sink(
        "send",
        [&](const auto& item) {
            seen.push_back(*item);
            if (seen.size() == 1) throw StageError("net", "later", Severity::transient);
        },
        twice);
    graph.run();
    CHECK(seen == std::vector{7, 7});
}

TEST_CASE("a second run over items that the first has moved out is an error") {
    Graph graph;
    graph.source("files", std::vector<std::string>{"alpha"}).sink("check", [](const std::string&) {});
    graph.run();
    CHECK_THROWS_WITH(graph.run(), Contains("an earlier run has moved its items out"));
}

TEST_CASE("two conditions on one branch both hold") {
    std::vector<int> seen;
    Graph graph({.ordered = true});
    const auto numbers = graph.source("numbers", iota(0, 12));
    numbers.when([](int n) { return n % 2 == 0; })
        .when([](int n) { return n % 3 == 0; })
        .sink("both", [&](int n) { seen.push_back(n); });
    numbers.otherwise().sink("rest", [](int) {});
    CHECK(graph.run().stage("rest").in == 10);
    CHECK(seen == std::vector{0, 6});
}

TEST_CASE("the reader of an outlet gets an error if the run was cancelled, refused or never started") {
    std::optional<Graph> graph(std::in_place);
    std::optional<Flow<int>> numbers = graph->source("ids", iota(0, 100'000));
    auto out = numbers->outlet("out");
    const std::string fate = GENERATE("cancelled", "leads nowhere", "without a run");
    std::string seen;
    std::jthread reader([&] {
        try {
            while (out.next()) std::this_thread::sleep_for(1ms);
        } catch (const RunError& error) {
            seen = error.what();
        }
    });
    if (fate == "cancelled") std::ignore = graph->start();
    if (fate == "leads nowhere") {
        numbers->map("forgotten", [](int n) { return n; });
        CHECK_THROWS(graph->start());
    }
    graph.reset();
    numbers.reset();
    reader.join();
    CHECK_THAT(seen, Contains(fate));
}

TEST_CASE("what an outlet holds counts against the memory budget") {
    std::atomic<int> made = 0;
    Graph graph({.memory = mebibytes(8)});
    auto out = graph.source("ids", iota(0, 60))
                   .map("decode",
                        [&](int) { return std::vector<char>(mebibytes(1).count, static_cast<char>(++made)); },
                        {.footprint = {mebibytes(1)}})
                   .outlet("out", Buffer(100, mebibytes(1024)));
    const Running running = graph.start();
    REQUIRE(eventually([&] { return running.snapshot().memory.now >= mebibytes(5).count; }));
    CHECK(settled_value([&] { return made.load(); }) <= 10);
    CHECK(std::ranges::distance(out) == 60);
    CHECK(running.wait().memory.peak <= mebibytes(11).count);
}

TEST_CASE("a limit that is taken at two levels gives an error that names it") {
    const Limit database({.name = "db", .concurrency = 2});
    std::atomic<int> inside = 0;
    const auto results = map_bounded(iota(0, 2),
                                     [&](int) {
                                         ++inside;
                                         eventually([&] { return inside == 2; });
                                         return map_all(iota(0, 4), [](int n) { return n; },
                                                        {.blocking = true, .limits = {database}});
                                     },
                                     {.blocking = true, .limits = {database}});
    const auto failed = std::ranges::find(results, false, &Result<std::vector<int>>::ok);
    REQUIRE(failed != results.end());
    CHECK_THAT(failed->error().message, Contains("waits for the limit \"db\", whose places are all held"));
    CHECK(database.calls() == 0);
}

TEST_CASE("a run inside a body ends at the outer run's deadline") {
    const Limit slow({.rate = Rate{1, 1h}});
    const auto results = map_bounded(
        iota(0, 1),
        [&](int) { return map_bounded(iota(0, 4), [](int n) { return n; }, {.limits = {slow}}).size(); },
        {.blocking = true, .deadline = 50ms});
    CHECK(results.at(0).error().kind == "deadline");
}

TEST_CASE("a body that waits for room in its own inlet gets an error only if no room can come") {
    const bool has_room = GENERATE(false, true);
    Graph graph;
    const auto folders = graph.inlet<int>("folders", has_room ? 1000 : 4);
    std::atomic<long> open = 1;
    folders.sink("walk",
                 [&](int depth) {
                     for (int child = 0; depth < 3 && child < 8; ++child) {
                         ++open;
                         folders.push(depth + 1);
                     }
                     if (--open == 0) folders.close();
                 },
                 {.concurrency = 4, .buffer = 4, .blocking = true});
    folders.push(0);
    if (has_room) {
        CHECK(graph.run().items.ok == 585);
    } else {
        CHECK_THROWS_WITH(graph.run(), Contains("\"walk\" waits for room in the inlet \"folders\""));
    }
}

TEST_CASE("run() on a graph whose outlet nobody reads says so") {
    Graph graph;
    const auto out = graph.source("ids", iota(0, 1000)).outlet("out");
    CHECK_THROWS_WITH(graph.run(), Contains("run() waits for a reader of the outlet \"out\""));
}

TEST_CASE("a destroyed outlet takes nothing from the other branches") {
    Graph graph;
    const auto numbers = graph.source("ids", iota(0, 10'000));
    std::ignore = numbers.outlet("out");
    numbers.sink("count", [](int) {});
    const Report report = graph.run();
    CHECK(report.stage("count").out == 10'000);
    CHECK(report.stage("out").counts.begin()->second == 10'000);
}

TEST_CASE("a call that has timed out keeps its place until its reply is given") {
    std::mutex mutex;
    std::vector<Reply<int>> out;
    const auto count = [&] {
        const std::lock_guard lock(mutex);
        return out.size();
    };
    std::atomic<int> failed = 0;
    const Limit limit({.concurrency = 10});
    Graph graph({.policy = FailurePolicy::partial,
                 .on_failure = [&](Failure&) { ++failed; },
                 .ordered = GENERATE(false, true)});
    graph.source("ids", iota(0, 12))
        .map_async<int>("call",
                        [&](int, Reply<int> reply) {
                            const std::lock_guard lock(mutex);
                            out.push_back(std::move(reply));
                        },
                        {.concurrency = 4, .timeout = 20ms, .limits = {limit}})
        .sink("end", [](int) {});
    const Running running = graph.start();
    for (int round = 1; round <= 2; ++round) {
        REQUIRE(eventually([&] { return failed >= 4 * round; }));
        CHECK(settled_value(count) == 4);
        CHECK(limit.calls() == 4);
        std::unique_lock lock(mutex);
        const auto late = std::exchange(out, {});
        lock.unlock();
    }
    CHECK(running.wait_for(patience));
    CHECK(failed == 12);
}
