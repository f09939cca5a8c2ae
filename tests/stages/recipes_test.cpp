#include "stages/provider.hpp"

namespace weirline::testing::runs::recipes {
namespace {

constexpr std::size_t all = 95;
constexpr std::size_t page_size = 10;

// Answers in each provider's shape, by the path. A token serves four requests.
class Provider {
public:
    Provider() {
        here.environment = {"API_URL=" + server_.url(), "CLIENT_ID=app", "CLIENT_SECRET=client-secret",
                            "REFRESH_TOKEN=refresh-0", "PATH=" + here.folder().string() + ":/usr/bin:/bin"};
        here.write("gh", "#!/bin/sh\ncurl -s $API_URL/token | cut -d'\"' -f4\n");
        here.shell("chmod +x gh");
    }

    // Gives a pipeline that has a fixed key a token that expires.
    static std::string with_token(const std::string& pipeline) {
        const std::string changed = replaced(replaced(pipeline, "API_KEY:-", "API_KEY"),
                                             R"(headers: {Authorization: "Bearer ${API_KEY}"})", "auth: own");
        return changed == pipeline ? pipeline : "auth: {own: {command: [gh]}}\n" + changed;
    }

    void kill_in_the_middle(const std::string& pipeline, const Strings& flags = {}) {
        hangs_ = true;
        const auto process = here.start(pipeline, flags);
        REQUIRE(eventually([&] { return !hangs_; }));
        kill(*process);
    }

    Workspace here;
    Tokens tokens;
    std::atomic<std::size_t> served = 0;

private:
    void serve(Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (target.ends_with("/token") || target.ends_with(".access")) return tokens.grant(exchange);
        if (served >= 6 && hangs_.exchange(false)) return exchange.hang();
        const bool is_slack = target.starts_with("/api/");
        if (!tokens.accepts(exchange, target.ends_with("completions") ? 40 : 4))
            return exchange.respond(is_slack ? 200 : 401, R"({"ok": false, "error": "token_expired"})");
        if (served++ == 2 && (is_slack || target == "/graphql" || target.ends_with("completions")))
            return answer(
                exchange,
                R"({"ok": false, "errors": ["try later"], "choices": [{"message": {"content": "{\"sen"}}]})");
        list(exchange, target);
    }

    static void list(Exchange& exchange, const std::string& target) {
        std::size_t first = 0;
        std::size_t end = 0;
        const auto page = [&](const std::string& from, std::size_t skipped, const char* entry) {
            first = from.empty() ? 0 : std::stoul(from) + skipped;
            end = std::min(all, first + page_size);
            return entries(first, end, entry);
        };
        if (target.starts_with("/repos/")) {
            const std::string from =
                parameter(target, "since").starts_with("2026") ? "94" : parameter(target, "from");
            const std::string list =
                page(from, 0, R"({{"id": {0}, "title": "t", "updated_at": "2026-01-01T00:00:00.{0:03}Z"}})");
            answer(exchange, list,
                   end < all ? fmt::format("Link: </repos/?from={}>; rel=\"next\"\r\n", end) : "");
        } else if (target.starts_with("/v1/customers")) {
            const std::string list =
                page(parameter(target, "starting_after"), 1, R"({{"id": "{0}", "name": "n"}})");
            answer(exchange, fmt::format(R"({{"data": {}, "has_more": {}}})", list, end < all));
        } else if (target.starts_with("/rest/")) {
            const std::string list = page(parameter(target, "startAt"), 0,
                                          R"({{"id": "{0}", "fields": {{"summary": "s", "updated": "u"}}}})");
            answer(exchange, fmt::format(R"({{"issues": {}, "total": {}}})", list, all));
        } else if (target.starts_with("/api/")) {
            const std::string list = page(parameter(target, "cursor"), 0, R"({{"ts": "{0}", "text": "t"}})");
            answer(
                exchange,
                fmt::format(R"({{"ok": true, "messages": {}, "response_metadata": {{"next_cursor": "{}"}}}})",
                            list, end < all ? std::to_string(end) : ""));
        } else if (target == "/graphql") {
            const bool is_first = exchange.request.body.find("\"after\":null") != std::string::npos;
            const std::string list = page(is_first ? "" : field(exchange.request.body, "variables.after"), 0,
                                          R"({{"id": "{0}", "title": "t", "updatedAt": "u"}})");
            answer(
                exchange,
                fmt::format(
                    R"({{"data": {{"issues": {{"nodes": {}, "pageInfo": {{"endCursor": "{}", "hasNextPage": {}}}}}}}}})",
                    list, end, end < all));
        } else {
            answer(
                exchange,
                R"({"choices": [{"message": {"content": "{\"sentiment\": \"mixed\"}"}}], "usage": {"total_tokens": 30}})");
        }
    }

    std::atomic<bool> hangs_ = false;
    HttpServer server_{[this](Exchange& exchange) { serve(exchange); }};
};

Strings recipes() { return code_blocks(WEIRLINE_SOURCE "/docs/sync-an-api.md", "yaml"); }

}  // namespace

TEST_CASE("each recipe survives a kill in mid-list and tokens that expire") {
    REQUIRE(recipes().size() == 5);
    const std::string pipeline = Provider::with_token(GENERATE(from_range(recipes())));
    CAPTURE(pipeline);
    {
        Provider tried;
        CHECK(lines_of(tried.here.run(pipeline, {"--limit", "2", "--until", "decode"}).out).size() == 2);
    }
    Provider provider;
    provider.kill_in_the_middle(pipeline);
    for (const std::size_t night : {1U, 2U}) {
        REQUIRE_THAT(command(provider.here, "run"), Exits(0));
        CHECK(selected(provider.here, "SELECT id FROM records") == sorted(lines_of(numbered_lines(all))));
        if (night == 2) CHECK(items_run(provider.here) == 0);
    }
    CHECK(provider.tokens.granted() >= 4);
}

TEST_CASE("the enrich pipeline survives a kill and tokens that expire, and pays once for a row") {
    Provider provider;
    const Workspace& here = provider.here;
    std::string rows = "id,text\n";
    for (std::size_t id = 0; id < all; ++id) rows += fmt::format("{0},review {0}\n", id);
    here.write("reviews.csv", rows);
    const Strings quickly{"--set", "requests=1000/s", "--set", "tokens=1000000/s"};
    provider.kill_in_the_middle(Provider::with_token(read_file(WEIRLINE_SOURCE "/pipelines/enrich.yaml")),
                                quickly);
    REQUIRE_THAT(command(here, "run", quickly), Exits(0));
    CHECK(printed(here, "grep -c ',mixed' enriched.csv") == Strings{"95"});
    CHECK(provider.tokens.granted() >= 3);

    const std::size_t paid = provider.served;
    REQUIRE_THAT(command(here, "run", {"--fresh", "--offline"}), Exits(0));
    CHECK(printed(here, "grep -c ',mixed' enriched.csv") == Strings{"95"});
    CHECK(provider.served == paid);
}

TEST_CASE("the nightly command is silent, and asks only for what is new") {
    Provider provider;
    provider.here.write("sync/job.yaml", recipes().front());
    provider.here.write("sync/secrets.sh", "");
    std::filesystem::create_symlink(WEIRLINE_BINARY, provider.here.folder() / "weirline");
    const std::string line = code_blocks(WEIRLINE_SOURCE "/docs/unattended.md", "crontab").front();
    for (const std::size_t pages : {10U, 11U}) {
        const Finished night = provider.here.shell(line.substr(line.find("cd ")));
        CHECK_THAT(night, Exits(0));
        CHECK_THAT(night.out + night.err, Catch::Equals(""));
        CHECK(provider.served == pages);
    }
}

}  // namespace weirline::testing::runs::recipes
