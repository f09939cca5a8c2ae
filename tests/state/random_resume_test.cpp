#include "stress/dice.hpp"
#include "support/effort.hpp"
#include "support/http_server.hpp"
#include "support/workspace.hpp"

#include <fmt/format.h>
#include <catch2/catch.hpp>

#include <csignal>
#include <set>

namespace weirline::testing {
namespace {

// Fails some pages once and some for good, and signals the runner at a chosen request.
class FickleSite {
public:
    static constexpr std::size_t pages = 120;
    static bool is_missing(std::size_t page) { return page % 37 == 5; }
    static std::size_t paragraphs(std::size_t page) { return page % 40 == 7 ? 150 : page % 4 + 1; }

    Finished run(const Workspace& here, const std::string& pipeline, int signal, std::size_t at_request) {
        std::unique_lock lock(mutex_);
        runner_ = here.start(pipeline);
        signal_ = signal;
        requests_left_ = at_request;
        lock.unlock();
        Finished finished = runner_->wait();
        lock.lock();
        runner_.reset();
        return finished;
    }

    std::string url() const { return server_.url(); }

private:
    void answer(Exchange& exchange) {
        const std::size_t page = std::stoul(exchange.request.target.substr(1));
        std::unique_lock lock(mutex_);
        if (requests_left_-- == 0 && runner_) runner_->signal(signal_);
        const bool is_first = seen_.insert(page).second;
        lock.unlock();
        if (is_first && page % 5 == 0) return exchange.respond(503);
        if (is_first && page % 11 == 0) return;
        std::string text;
        for (std::size_t at = 0; at < paragraphs(page); ++at)
            text += fmt::format("{:03}-{:03}\n\n", page, at);
        exchange.respond(is_missing(page) ? 404 : 200, text);
    }

    std::mutex mutex_;
    std::set<std::size_t> seen_;
    std::unique_ptr<Process> runner_;
    int signal_ = 0;
    std::size_t requests_left_ = 0;
    const HttpServer server_{[this](Exchange& exchange) { answer(exchange); }};
};

// Everything but `sink` and `is_ordered` may differ from one run to the next.
std::string pipeline_with_random_limits(Dice& dice, const std::string& url, const std::string& sink,
                                        bool is_ordered) {
    const auto bounds = [&] {
        return fmt::format("concurrency: {}, buffer: {}, priority: {}, ordered: {}",
                           dice.pick({"1", "3", "auto"}), dice.pick({"1", "4", "64", "100B"}),
                           dice.pick({"bulk", "interactive"}), is_ordered);
    };
    return fmt::format(R"(
state: state
memory: {}
limits: {{site: {{concurrency: {}, rate: {}, breaker: {{after: 2, pause: 5ms}}}}}}
stages:
  - read: {{path: ids.txt, field: id}}
  - {{fetch: {{url: "{}/{{{{id}}}}"}}, limit: site, retry: {{attempts: 4, backoff: 2ms, queue: {}}}, {}}}
  - {{decode: {{}}, {}}}
  - {{chunk: {{size: 8}}, {}}}
  - {{name: even, when: chunk.index % 2 == 0, transform: {{keep: [text]}}, {}}}
  - {{name: odd, from: chunk, when: otherwise, transform: {{keep: [text]}}, {}}}
  - {{from: [even, odd], {}}}
)",
                       dice.pick({"1KiB", "200KiB", "64MiB"}), dice.pick({1, 2, 16}),
                       dice.pick({"none", "2000/s"}), url, dice.pick({1, 64}), bounds(), bounds(), bounds(),
                       bounds(), bounds(), sink);
}

void check_resuming(std::uint64_t seed) {
    Dice dice(seed);
    using Output = std::pair<std::string, std::string>;
    const auto [sink, print] =
        dice.pick<Output>({{"write: {path: out.csv, columns: [text]}", "tail -n +2 out.csv"},
                           {"write: {path: out.csv.gz, columns: [text]}", "zcat out.csv.gz | tail -n +2"},
                           {"sqlite: {path: out.db}", "sqlite3 out.db 'SELECT text FROM records'"}});
    const bool is_ordered = dice.one_in(3);
    FickleSite site;
    const Workspace here;
    here.write("ids.txt", numbered_lines(FickleSite::pages));
    for (int run = 0; run < 4; ++run) {
        std::string pipeline = pipeline_with_random_limits(dice, site.url(), sink, is_ordered);
        const int signal = run == 3 ? 0 : dice.pick({SIGKILL, SIGINT, SIGTERM, 0});
        if (run < 3 && signal == 0) pipeline += fmt::format("deadline: {}ms\n", dice.below(60) + 1);
        const Finished finished = site.run(here, pipeline, signal, dice.below(50));
        CAPTURE(pipeline, signal, finished.err, finished.exit_code);
        REQUIRE((finished.exit_code == 2 ||
                 (run < 3 && std::set{-SIGKILL, 124, 130, 143}.contains(finished.exit_code))));
    }

    Strings texts;
    Strings missing;
    for (std::size_t page = 0; page < FickleSite::pages; ++page) {
        if (FickleSite::is_missing(page)) missing.push_back(std::to_string(page));
        for (std::size_t at = 0; !FickleSite::is_missing(page) && at < FickleSite::paragraphs(page); ++at)
            texts.push_back(fmt::format("{:03}-{:03}", page, at));
    }
    CHECK(sorted(column(here.failures(), "record.id")) == sorted(missing));
    CHECK(sorted(lines_of(here.shell(print).out)) == texts);
}

}  // namespace

TEST_CASE("random pipelines that are stopped, given other limits and resumed write each record once") {
    const std::uint64_t first = setting("WEIRLINE_SEED", 0);
    for (std::uint64_t seed = first; seed < first + setting("WEIRLINE_PIPELINES", usual_or_sanitized(6, 2));
         ++seed) {
        CAPTURE(seed);
        check_resuming(seed);
    }
}

}  // namespace weirline::testing
