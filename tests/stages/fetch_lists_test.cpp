// Paging by count, proof that a list was whole, `expect`, and `since`.

#include "stages/provider.hpp"

namespace weirline::testing::runs::lists {
namespace {

std::string listing(const HttpServer& server, const std::string& fetch, const std::string& keys = "",
                    const std::string& write = "") {
    return fmt::format(R"(
state: s
stages:
  - read: {{records: [{{project: a}}]}}
  - {{fetch: {{{}}}, retry: {{attempts: 2, backoff: 1ms}}}}
  - decode
  - {{transform: {{each: data.items, as: entry, keep: [entry]}}, key: "{{{{entry.id}}}}", {}}}
  - transform: {{set: {{text: "assert(not entry.is_bad) and entry.id"}}}}
  - write: {{path: out.jsonl, {}}}
)",
                       replaced(fetch, "URL", server.url()), keys, write);
}

}  // namespace

TEST_CASE("a list is read whole by offset, by number and by a header") {
    const auto [fetch, requests, ending] = GENERATE(table<std::string, std::size_t, std::string>({
        {"url: 'URL/?at={{@page}}', pages: {by: offset, items: items}", 4, "at an empty page"},
        {"url: 'URL/', pages: {by: offset, param: at, items: items, total: total}", 3, "at their total"},
        {"url: 'URL/', pages: {by: number, param: page, items: items, while: more}", 3, "pages.while"},
        {"url: 'URL/', json: {at: '{{@page}}'}, pages: {by: offset, items: items}", 4, "at an empty page"},
        {"url: 'URL/', headers: {X-At: '{{@page}}'}, pages: {header: X-Next}", 3, "without a next page"},
    }));
    const HttpServer server([](Exchange& exchange) {
        const HttpRequest& request = exchange.request;
        const std::size_t first = number_or(parameter(request.target, "at") + request.header("x-at") +
                                                (request.body.empty() ? "" : field(request.body, "at")),
                                            3 * (number_or(parameter(request.target, "page"), 1) - 1));
        const std::size_t end = std::min<std::size_t>(first + 3, 8);
        answer(exchange,
               fmt::format(R"({{"items": {}, "total": 8, "more": {}}})", entries(first, end), end < 8),
               end < 8 ? fmt::format("X-Next: {}\r\n", end) : "");
    });
    const Workspace here;
    CHECK_THAT(here.run(listing(server, fetch)), Exits(0));
    CHECK(texts_in_jsonl(here) == lines_of(numbered_lines(8)));
    CHECK(server.request_count() == requests);
    CHECK_THAT(here.report(), Contains(ending));
}

TEST_CASE("a list that is not whole fails by its cause, and nothing is pruned") {
    const auto [second_page, cause] = GENERATE(table<std::string, std::string>({
        {R"({"items": [], "total": 4})", "2 short of its total"},
        {R"({"error": "busy"})", R"(no "items")"},
        {R"({"items": [{"id": 0}, {"id": 1}], "total": 4})", "repeats the page before"},
        {R"({"items": [], "total": 2})", "got shorter"},
    }));
    std::atomic<bool> is_broken = false;
    const HttpServer server([&, page = second_page](Exchange& exchange) {
        const std::size_t first = std::stoul(parameter(exchange.request.target, "at"));
        answer(exchange,
               is_broken && first > 0 ? page : R"({"total": 4, "items": )" + entries(first, first + 2) + "}");
    });
    const Workspace here;
    REQUIRE_THAT(
        here.run(listing(server, "url: 'URL/', pages: {by: offset, param: at, items: items, total: total}",
                         "", "prune: true")),
        Exits(0));
    is_broken = true;
    const Finished run = command(here, "run");
    CHECK_THAT(run, Exits(2));
    CHECK_THAT(run.err + replaced(here.has("job.failed.jsonl") ? here.failures() : "", "\\", ""),
               Contains(cause));
    CHECK(texts_in_jsonl(here).size() == 4);
}

TEST_CASE("an answer that fails expect is asked for again, even by POST") {
    const std::string wrong = GENERATE(R"({"ok": false})", R"({"ok": tr)");
    std::atomic<int> wrong_answers = 1;
    const HttpServer server([&](Exchange& exchange) {
        answer(exchange, wrong_answers-- > 0 ? wrong : R"({"ok": true, "items": [{"id": 1}]})");
    });
    const Workspace here;
    CHECK_THAT(
        here.run(listing(
            server, "url: 'URL/', json: {}, expect: 'data.ok and http.status == 200 and project == \"a\"'")),
        Exits(0));
    CHECK(server.request_count() == 2);
    wrong_answers = 2;
    CHECK_THAT(command(here, "run"), Exits(1));
    CHECK(field(here.failures(), "error.kind") == "expect");
}

TEST_CASE("since moves with complete listings, and never past an item that has not succeeded") {
    std::atomic<std::size_t> newest = 9;
    std::atomic<std::size_t> bad = 0;
    std::atomic<bool> is_cut = false;
    // The newest come first, on a page of their own.
    const HttpServer server([&](Exchange& exchange) {
        const std::size_t since = std::stoul(parameter(exchange.request.target, "since"));
        const bool is_first = parameter(exchange.request.target, "page").empty();
        if (is_cut && !is_first) return exchange.respond(503);
        const std::string list = is_first ? entries(newest, newest + 1) : entries(since, newest);
        answer(exchange, fmt::format(R"({{"items": {}, "next": {}}})",
                                     replaced(list, fmt::format(" {}}}", bad),
                                              fmt::format(R"( {}, "is_bad": true}})", bad)),
                                     is_first ? "2" : "null"));
    });
    const Workspace here;
    here.write("job.yaml", listing(server, "url: 'URL/?since={{@since}}', pages: {next: next, param: page}",
                                   "since: {value: '{{entry.id}}', first: 5}"));
    const auto asks_since = [&](int exit_code, const Strings& flags = {}) {
        CHECK_THAT(command(here, "run", flags), Exits(exit_code));
        return parameter(server.requests().back().target, "since");
    };
    CHECK(asks_since(0) == "5");
    newest = 12;
    CHECK(asks_since(0) == "9");
    newest = 15;
    is_cut = true;
    CHECK(asks_since(2) == "12");
    is_cut = false;
    bad = 14;
    CHECK(asks_since(2) == "12");
    CHECK(asks_since(2) == "13");
    CHECK_THAT(command(here, "dismiss"), Exits(0));
    CHECK(asks_since(0) == "15");
    CHECK(texts_in_jsonl(here).size() == 10);
    bad = 0;
    CHECK(asks_since(0, {"--fresh"}) == "5");
}

TEST_CASE("each source record has a since of its own") {
    const HttpServer server([](Exchange& exchange) {
        const std::size_t id = std::stoul(parameter(exchange.request.target, "p"));
        answer(exchange, R"({"items": )" + entries(id, id + 1) + "}");
    });
    const Workspace here;
    const std::string pipeline = listing(server, "url: 'URL/?p={{project}}&since={{@since}}'",
                                         "since: {value: '{{entry.id}}', first: 0}");
    for (int night = 0; night < 2; ++night)
        CHECK_THAT(here.run(replaced(pipeline, "{project: a}", "{project: 3}, {project: 7}")), Exits(0));
    CHECK(sorted({server.requests().at(2).target, server.requests().at(3).target}) ==
          Strings{"/?p=3&since=3", "/?p=7&since=7"});
    CHECK_THAT(Workspace().run(replaced(pipeline, "out.jsonl,", "out.jsonl, prune: true")), Exits(78));
}

}  // namespace weirline::testing::runs::lists
