#include "stages/chunking.hpp"
#include "support/embeddings_server.hpp"

#include <atomic>

using namespace weirline;
using namespace weirline::testing;
using Catch::Contains;

namespace {

// Sentences that share most of their words with each other, and none with another topic's.
std::string about(const std::string& topic, std::size_t sentences) {
    Strings all;
    for (std::size_t index = 0; index < sentences; ++index)
        all.push_back(fmt::format("{0} {0} {0}é {0}{1}.", topic, index));
    return fmt::format("{}", fmt::join(all, " "));
}

std::string by_similarity(const EmbeddingsServer& server) { return "by: similarity, " + server.options(); }

Finished run_with(const Workspace& here, const Strings& texts, const std::string& options,
                  const std::string& keys) {
    here.write("in.jsonl", as_records(texts));
    return here.run_stages({"read: {path: in.jsonl}", "{chunk: {" + options + "}, " + keys + "}"});
}

}  // namespace

TEST_CASE("similarity cuts where the topic turns, and only there") {
    const EmbeddingsServer server;
    const Strings topics{about("Cats", 3), about("Tax", 5), about("Rain", 4)};
    CHECK(pieces(fmt::format("{}", fmt::join(topics, " ")), by_similarity(server)) == topics);
    CHECK(server.request_count() == 1);
    CHECK(server.inputs().size() == 12);
    CHECK(pieces(about("Cats", 9), by_similarity(server)).size() == 1);
}

TEST_CASE("a topic that passes the size is cut where its sentences differ most") {
    const EmbeddingsServer server;
    const std::string close = "Ox ox ox ox ox.";
    const std::string further = "Ox ox ox ox cow.";
    const std::string first = close + " " + close;
    const std::string second = further + " " + further + " " + further;
    CHECK(pieces(first + " " + second, by_similarity(server) + ", size: 70") == Strings{first, second});
}

TEST_CASE("a heading is embedded with what follows it, and a block as one sentence") {
    const EmbeddingsServer server;
    chunk({"Intro\n# A\n\nOne. Two\nlines.\n```\nX. Y.\n\nZ.\n```\n1. Item\n- More"}, by_similarity(server));
    CHECK(server.inputs() ==
          Strings{"Intro", "# A\n\nOne.", "Two\nlines.", "```\nX. Y.\n\nZ.\n```", "1. Item", "- More"});
}

TEST_CASE("a text of one sentence needs no request, and a long sentence is sent in part") {
    const EmbeddingsServer server;
    CHECK(column(chunk({"Only one.", " "}, by_similarity(server)), "text") == Strings{"Only one."});
    CHECK(server.request_count() == 0);
    const Strings texts{"Short. " + repeated("語", 20'000)};
    require_sound(texts, chunk(texts, by_similarity(server)));
    CHECK(server.request_count() == 1);
}

TEST_CASE("random texts are cut by similarity within the size and with nothing lost") {
    const EmbeddingsServer server({.dimensions = 8});
    const Strings texts = random_texts(1);
    const std::string chunks = chunk(texts, by_similarity(server) + ", size: 40, overlap: 10");
    require_sound(texts, chunks);
    for (const std::string& piece : column(chunks, "text")) REQUIRE(count_code_points(piece) <= 40);
}

TEST_CASE("a long text takes several requests, and a retry repeats only the one that failed") {
    const int failing = GENERATE(0, 1, 2);
    std::atomic<int> requests{0};
    const EmbeddingsServer server({.dimensions = 64, .intercept = [&](Exchange& exchange, const Strings&) {
                                       if (requests++ != failing) return false;
                                       EmbeddingsServer::respond_with_error(exchange, 503, "busy");
                                       return true;
                                   }});
    const Strings topics{about("Cats", 64), about("Tax", 50), about("Rain", 30)};
    const Workspace here;
    const Finished run = run_with(here, {fmt::format("{}", fmt::join(topics, " "))},
                                  by_similarity(server) + ", size: 5000", "retry: {backoff: 1ms}");
    CHECK(column(run.out, "text") == topics);
    CHECK(requests == 4);
}

TEST_CASE("a rejected sentence fails its text alone, and the key stays hidden") {
    const EmbeddingsServer server({.api_key = "k-secret", .rejects = "Bad"});
    Workspace here;
    here.environment = {"KEY=k-secret"};
    const Finished run = run_with(here, {"Good. Bad.", "Good. Good."},
                                  by_similarity(server) + ", api_key: '${KEY}'", "concurrency: 1");
    CHECK(run.exit_code == 2);
    CHECK(column(run.out, "id") == Strings{"1"});
    CHECK_THAT(here.failures(), Contains("not allowed"));
    CHECK_THAT(run.err + here.failures() + here.report(), !Contains("k-secret"));
}

TEST_CASE("cached sentences are not sent again") {
    const EmbeddingsServer server;
    const Workspace here;
    const Strings texts{about("Cats", 40) + " " + about("Tax", 40)};
    const std::string first = chunk(texts, by_similarity(server) + ", cache: vectors.db", here);
    CHECK(chunk(texts, by_similarity(server) + ", cache: vectors.db", here) == first);
    CHECK(server.inputs().size() == 80);
}

TEST_CASE("similarity needs an endpoint, and structure takes none") {
    const auto [options, message] =
        GENERATE(table<std::string, std::string>({{"by: similarity", "must name an embeddings endpoint"},
                                                  {"model: small", "only for \"by: similarity\""}}));
    const Finished run = run_with(Workspace(), {"a"}, options, "name: cut");
    CHECK(run.exit_code == 78);
    CHECK_THAT(run.err, Contains(message));
}
