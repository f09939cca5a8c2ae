#include "support/effort.hpp"
#include "support/nats_server.hpp"
#include "support/nginx.hpp"
#include "support/postgres_server.hpp"
#include "support/waiting.hpp"

#include <weirline/text.hpp>

#include <catch2/catch.hpp>

#include <set>

using namespace weirline::testing;
namespace fs = std::filesystem;

namespace {

std::vector<fs::path> manual_pages() {
    std::vector<fs::path> pages{WEIRLINE_SOURCE "/README.md"};
    for (const auto& entry : fs::directory_iterator(WEIRLINE_SOURCE "/docs")) {
        if (entry.path().extension() == ".md") pages.push_back(entry);
    }
    return pages;
}

}  // namespace

TEST_CASE("the ingest pipeline loses none of the pages of two real manuals") {
    const fs::path root = "/usr/share/doc";
    const Nginx server({.server = "root /usr/share/doc;"});
    std::set<std::string> urls;
    std::string list;
    for (const std::string& manual :
         usual_or_sanitized<Strings>({"python3/html", "postgresql-doc-15/html"}, {"python3/html/tutorial"})) {
        for (const auto& entry : fs::recursive_directory_iterator(root / manual)) {
            if (entry.path().extension() != ".html") continue;
            list +=
                *urls.insert(server.url("/" + entry.path().lexically_relative(root).string())).first + "\n";
        }
    }
    REQUIRE(urls.size() > usual_or_sanitized(1000U, 10U));
    const Workspace here;
    here.write("urls.txt", list);
    CHECK(here.run(read_file(WEIRLINE_SOURCE "/pipelines/ingest.yaml")).exit_code == 0);

    const Strings chunk_urls = column(here.read("chunks.jsonl"), "url");
    CHECK((std::set(chunk_urls.begin(), chunk_urls.end()) == urls));
    CHECK(number(here.report(), "items.ok") == urls.size());
}

TEST_CASE("the quota pipeline gets every id from a server that enforces its quota") {
    const Nginx server(
        {.server =
             "location / { limit_req zone=quota burst=2 nodelay; limit_req_status 429; root " WEIRLINE_SOURCE
             "; try_files /CMakePresets.json =404; }",
         .http = "limit_req_zone $server_port zone=quota:1m rate=50r/s;"});
    const Workspace here;
    here.write("ids.txt", numbered_lines(50));
    CHECK(here.run(read_file(WEIRLINE_SOURCE "/pipelines/quota.yaml"), {"--set", "api=" + server.url()})
              .exit_code == 0);
    CHECK(sorted(column(here.read("answers.jsonl"), "id")) == sorted(lines_of(numbered_lines(50))));
}

TEST_CASE("the sync pipeline gets each message on each page of each account") {
    const HttpServer server([](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        if (target.ends_with("/messages"))
            return exchange.respond(200, R"({"items": [{"id": 1}, {"id": 2}], "next": "p2"})");
        exchange.respond(200,
                         target.ends_with("cursor=p2") ? R"({"items": [{"id": 3}]})" : '"' + target + '"');
    });
    Workspace here;
    here.environment = {"API_URL=" + server.url(), "API_KEY=test-key"};
    here.write("accounts.txt", "a\nb\n");
    CHECK(here.run(read_file(WEIRLINE_SOURCE "/pipelines/sync.yaml")).exit_code == 0);
    const Strings fetched = sorted(column(here.read("messages.jsonl"), "data"));
    REQUIRE(fetched.size() == 6);
    CHECK(fetched.back() == "/accounts/b/messages/3");
    CHECK(server.requests().back().header("authorization") == "Bearer test-key");
}

TEST_CASE("every pipeline in the docs runs") {
    const HttpServer server([](Exchange& exchange) {
        if (exchange.request.target.starts_with("/page")) {
            return exchange.respond(200, "<title>A page</title><p>Enough text to make one whole chunk.",
                                    "Content-Type: text/html\r\n");
        }
        exchange.respond(200, R"({"items": [{"id": 1}], "next": null})",
                         "Content-Type: application/json\r\n");
    });
    const NatsServer nats;
    const TestPostgres postgres;
    postgres.ask("CREATE TABLE orders AS SELECT 1 AS id, 50 AS total, now() AS updated");
    std::size_t pipelines = 0;
    for (const fs::path& page : manual_pages()) {
        if (page.filename() == "sync-an-api.md")
            continue;  // They need providers, which recipes_test.cpp has.
        for (const std::string& pipeline : code_blocks(page, "yaml")) {
            Workspace here;
            here.environment = {"API_URL=" + server.url(), "API_KEY=test-key",
                                "DATABASE_URL=" + postgres.url(), "SITE=" + server.url("/page"),
                                "NATS_URL=" + nats.url()};
            here.write("urls.txt", server.url("/page") + "\n");
            here.write("store.py", "import sys\nfor line in sys.stdin: print('ok', flush=True)");
            here.write("ids.txt", "1\n2\n");
            here.write("orders.csv", "id,total\n1,50\n2,500\n");
            const Finished run = here.run(pipeline);
            CAPTURE(page, pipeline, run.err);
            CHECK(run.exit_code == 0);
            CHECK(number(here.report(), "items.ok") > 0);
            ++pipelines;
        }
    }
    CHECK(pipelines > 0);
}

TEST_CASE("every link within the manual leads to a file, and to a heading in it") {
    const auto anchors_of = [](const fs::path& page) {
        std::set<std::string> anchors;
        for (std::string line : lines_of(read_file(page))) {
            if (!line.starts_with('#')) continue;
            line = weirline::ascii_lower(line.substr(line.find(' ') + 1));
            std::ranges::replace(line, ' ', '-');
            std::erase_if(line, [](unsigned char letter) {
                return std::isalnum(letter) == 0 && letter != '-' && letter != '_';
            });
            anchors.insert(line);
        }
        return anchors;
    };
    std::vector<fs::path> pages = manual_pages();
    pages.emplace_back(WEIRLINE_SOURCE "/CHANGELOG.md");
    for (const fs::path& page : pages) {
        const std::string text = read_file(page);
        for (std::size_t at = 0; (at = text.find("](", at)) != std::string::npos; at += 2) {
            const std::string link = text.substr(at + 2, text.find(')', at) - at - 2);
            if (link.find(' ') != std::string::npos) continue;  // A lambda in C++.
            const std::size_t mark = link.find('#');
            const fs::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
            CAPTURE(page, link);
            CHECK((link.starts_with("https://") ||
                   (fs::exists(target) &&
                    (mark == std::string::npos || anchors_of(target).contains(link.substr(mark + 1))))));
        }
    }
}

TEST_CASE("every program in the docs is one of the examples that are built") {
    Strings examples;
    for (const auto& entry : fs::directory_iterator(WEIRLINE_SOURCE "/pipelines/examples"))
        examples.push_back(read_file(entry));
    for (const fs::path& page : manual_pages()) {
        for (const std::string& program : code_blocks(page, "cpp")) {
            CAPTURE(page, program);
            CHECK(std::ranges::count(examples, program) == 1);
        }
    }
}

TEST_CASE("the examples print their results, and the library prints nothing") {
    const auto [name, output] = GENERATE(table<std::string, std::string>({
        {"squares", "333283335000 from 10000 items\n"},
        {"fan_out", "user 12, then no such user\n"},
        {"callbacks", "42 cancelled\n"},
        {"inlet_outlet", "1\n7\n4\n"},
        {"yaml_in_cpp", "One sentence.\nAnd another one.\n"},
    }));
    const Finished run = Workspace().shell(WEIRLINE_EXAMPLES "/" + name);
    CHECK(run.exit_code == 0);
    CHECK(run.out == output);
    CHECK(run.err.empty());
}

TEST_CASE("the worked examples of a kind and a sink do what the manual says") {
    const Workspace here;
    here.write(
        "cut.yaml",
        R"(stages: [read: {records: [{text: "a\nb\nc"}]}, first_lines: {lines: 2}, write: {path: '-'}])");
    CHECK(field(here.shell(WEIRLINE_EXAMPLES "/kind_with_options run cut.yaml").out, "text") == "a\nb");

    here.write("keep.yaml", "{state: s, stages: [read: {path: in.txt}, snapshot: {prune: true}]}");
    const auto night = [&](const char* lines, const std::string& flags) {
        here.write("in.txt", lines);
        const Finished run = here.shell(WEIRLINE_EXAMPLES "/own_sink run keep.yaml " + flags);
        CHECK(run.exit_code == 0);
        return sorted(column(here.shell("tail -n +2 snapshot.txt | cut -d' ' -f2-").out, "line"));
    };
    CHECK(night("a\nb\n", "") == Strings{"a", "b"});
    CHECK(night("b\nc\n", "") == Strings{"b", "c"});
    CHECK(night("d\n", "--fresh") == Strings{"d"});
}

TEST_CASE("the example service answers while its bulk job runs") {
    const Workspace here;
    Process service({WEIRLINE_EXAMPLES "/http_service"}, here.folder());
    const std::string curl = "curl -s --max-time 20 http://127.0.0.1:" + service.read_line();
    CHECK(here.shell(curl + "/steps/27").out == "111\n");
    CHECK(here.shell(curl + "/steps/0 -w '%{http_code}'").out == "400");
    const auto progress = [&] { return std::stoull(here.shell(curl + "/progress").out); };
    const auto earlier = progress();
    CHECK(eventually([&] { return progress() > earlier; }));
    here.shell(curl + "/stop -d ''");
    CHECK(service.wait().out == "1 answered\n");
}

TEST_CASE("the example service serves a thousand connections at once") {
    const Workspace here;
    here.write("clients.py", R"(
import socket, sys
clients = [socket.create_connection(("127.0.0.1", int(sys.argv[1])), 20) for _ in range(1000)]
for client in clients:
    client.sendall(b"GET /steps/27 HTTP/1.1\r\n")
for client in reversed(clients):
    client.sendall(b"\r\n")
print(sum(client.makefile("rb").read().endswith(b"111\n") for client in reversed(clients)))
)");
    Process service({WEIRLINE_EXAMPLES "/http_service"}, here.folder());
    CHECK(here.shell("python3 clients.py " + service.read_line()).out == "1000\n");
}

TEST_CASE("the reference page is what the kinds declare") {
    INFO("to bring it up to date: build/weirline stages --markdown > docs/stages.md");
    CHECK(Workspace().weirline({"stages", "--markdown"}).out == read_file(WEIRLINE_SOURCE "/docs/stages.md"));
}
