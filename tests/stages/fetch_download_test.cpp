#include "stages/provider.hpp"

namespace weirline::testing::runs::downloads {
namespace {

std::string saving(const HttpServer& server, const std::string& keys) {
    return "memory: 4MiB\nstages: [read: {records: [{}]}, {fetch: {url: '" + server.url("/") + "'}, " + keys +
           "}, write: {path: 'out/{{http.status}}', format: files}]";
}

}  // namespace

TEST_CASE("a large download stays out of memory, and goes on from where it was cut") {
    const bool changes = GENERATE(false, true);
    const std::string body = numbered_lines(2'000'000);
    const std::string changed = "new " + body;
    const HttpServer server([&](Exchange& exchange) {
        const std::string range = exchange.request.header("range");
        if (changes && !range.empty()) return exchange.respond(200, changed, "ETag: \"2\"\r\n");
        const std::size_t from = range.empty() ? 0 : std::stoul(range.substr(6));
        exchange.send(fmt::format(
            "HTTP/1.1 {} -\r\nETag: \"1\"\r\nContent-Length: {}\r\n{}\r\n{}", from > 0 ? 206 : 200,
            body.size() - from,
            from > 0 ? fmt::format("Content-Range: bytes {}-{}/{}\r\n", from, body.size() - 1, body.size())
                     : "",
            std::string_view(body).substr(from, 6'000'000)));
    });
    const Workspace here;
    CHECK_THAT(here.run(saving(server, "retry: 1")), Exits(0));
    CHECK((here.read("out/200") == (changes ? changed : body)));
    CHECK(server.request_count() == (changes ? 2 : 3));
    CHECK(server.requests().back().header("if-range") == "\"1\"");
    CHECK(number(here.report(), "memory.peak") < body.size() / 2);
}

TEST_CASE("a download outlasts its timeout while bytes flow, but not while they trickle") {
    const std::size_t piece = GENERATE(100'000U, 10U);
    const HttpServer server([&](Exchange& exchange) {
        exchange.send(fmt::format("HTTP/1.1 200 -\r\nContent-Length: {}\r\n\r\n", 50 * piece));
        for (int sent = 0; sent < 50 && exchange.send(std::string(piece, 'x')); ++sent)
            std::this_thread::sleep_for(50ms);
    });
    CHECK_THAT(Workspace().run(saving(server, "retry: 1, timeout: 1s")), Exits(piece > 10 ? 0 : 1));
}

TEST_CASE("a large download is decoded, and kept for a retry if that fails") {
    const std::string body = repeated(std::string(999, 'x') + "\n", 9000);
    const HttpServer server([&](Exchange& exchange) { exchange.respond(200, body); });
    const Workspace here;
    const auto pipeline = [&](const std::string& type) {
        return "stages: [read: {records: [{}]}, fetch: {url: '" + server.url("/") +
               "'}, decode: {type: " + type +
               "}, transform: {set: {size: '#text'}, keep: [size]}, write: {path: out.jsonl}]";
    };
    CHECK_THAT(here.run(pipeline("json")), Exits(1));
    here.write("job.yaml", pipeline("text/plain"));
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK(number(here.read("out.jsonl"), "size") >= body.size() - 1);
    CHECK(server.request_count() == 1);
}

}  // namespace weirline::testing::runs::downloads
