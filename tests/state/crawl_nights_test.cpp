// A crawl's later runs. To repeat one history, set WEIRLINE_HISTORIES=1 and WEIRLINE_SEED.

#include "stages/crawling.hpp"
#include "state/killing.hpp"
#include "stress/dice.hpp"

#include <csignal>
#include <set>

namespace weirline::testing::runs {
namespace {

// A site as plain data, and what a crawl of it has to give.
class ChangingSite {
public:
    explicit ChangingSite(Dice& dice) : dice_(dice) {
        pages_["/"] = {"home"};
        for (int page = 0; page < 14; ++page) add();
    }

    void change() {
        for (std::size_t changes = dice_.below(5); changes > 0; --changes) change_page(some_path());
        failing.clear();
        for (std::size_t outages = dice_.one_in(2) ? dice_.below(4) : 0; outages > 0; --outages)
            failing.insert(some_path());
        if (dice_.one_in(12)) failing.insert("/robots.txt");
    }

    std::map<std::string, WebSite::Page> served() const {
        std::map<std::string, WebSite::Page> all;
        for (const auto& [path, page] : pages_) {
            all[path] = page.moved_to.empty()
                            ? WebSite::page(page.text, page.links,
                                            page.is_hidden ? "<meta name=robots content=noindex>" : "")
                            : WebSite::redirect(page.moved_to);
        }
        for (const std::string& path : failing) all[path] = {503};
        return all;
    }

    // What the crawl makes of a page that fails.
    enum class Outage { ignored, ends_the_way, gives_last_links };

    // The text of each page that can be reached, by its path.
    std::map<std::string, std::string> reachable(Outage outage) const {
        std::map<std::string, std::string> texts;
        if (outage == Outage::ends_the_way && failing.contains("/robots.txt")) return texts;
        std::set<std::string> seen;
        for (Strings open{"/"}; !open.empty();) {
            const std::string path = open.back();
            open.pop_back();
            const bool fails = outage != Outage::ignored && failing.contains(path);
            const auto& pages = fails ? last_read_ : pages_;
            if (!seen.insert(path).second || !pages.contains(path) ||
                (fails && outage == Outage::ends_the_way))
                continue;
            const Page& page = pages.at(path);
            const Strings next = page.moved_to.empty() ? page.links : Strings{page.moved_to};
            open.insert(open.end(), next.begin(), next.end());
            if (page.moved_to.empty() && !page.is_hidden) texts[path] = page.text;
        }
        return texts;
    }

    void note_request(const std::string& path) {
        if (!failing.contains(path))
            last_read_[path] = pages_.contains(path) ? pages_.at(path) : Page{.is_hidden = true};
    }

    std::set<std::string> failing;

private:
    struct Page {
        std::string text{};
        Strings links{};
        std::string moved_to{};
        bool is_hidden = false;
    };

    std::string some_path() {
        return std::next(pages_.begin(), static_cast<long>(dice_.below(pages_.size())))->first;
    }
    std::string new_path() { return fmt::format("/s{}/p{}", dice_.below(4), ++made_); }
    void add() {
        const std::string path = pages_[dice_.one_in(3) ? "/" : some_path()].links.emplace_back(new_path());
        pages_[path] = {fmt::format("text{}", ++made_), {some_path()}};
    }

    void change_page(const std::string& path) {
        Page& page = pages_[path];
        switch (dice_.below(path == "/" ? 3 : 9)) {
            case 0: page.text = dice_.pick({"one", "two", "three"}); return;
            case 1: page.links.push_back(some_path()); return;
            case 2:
            case 3: return add();
            case 4: page.links.resize(page.links.size() / 2); return;
            case 5: page.is_hidden = !page.is_hidden; return;
            case 6: {
                const std::string target = new_path();
                pages_[target] = std::exchange(page, {.moved_to = target});
                return;
            }
            case 7: page.moved_to = some_path(); return;
            default: {
                const std::string start = dice_.one_in(3) ? path.substr(0, 4) : path;
                std::erase_if(pages_, [&](const auto& one) { return one.first.starts_with(start); });
            }
        }
    }

    Dice& dice_;
    std::map<std::string, Page> pages_;
    std::map<std::string, Page> last_read_;
    int made_ = 0;
};

std::map<std::string, std::string> stored_texts(const Crawl& crawl) {
    std::map<std::string, std::string> texts;
    for (const std::string& row : selected(crawl.here, "SELECT url, text FROM records")) {
        const std::size_t start = crawl.site.url("").size();
        REQUIRE(
            texts.emplace(row.substr(start, row.find('|') - start), row.substr(row.find('|') + 1)).second);
    }
    return texts;
}

void play_site_nights(std::uint64_t seed) {
    Dice dice(seed);
    ChangingSite model(dice);
    Crawl crawl;
    crawl.site.has_validators = !dice.one_in(3);
    crawl.here.environment = dying_at(0, crawl.here);
    // Here a night passes in no time.
    crawl.here.write("job.yaml", crawl.pipeline(", resume_within: 0s"));
    std::map<std::string, std::string> before;
    std::size_t noted = 0;
    for (int night = 0; night < 12; ++night, model.change()) {
        CAPTURE(seed, night, model.failing);
        crawl.site.replace(model.served());
        const bool is_fresh = model.failing.empty() && dice.one_in(8);
        const Strings flags = is_fresh ? Strings{"--fresh", "--force"} : Strings{"--force"};
        if (dice.one_in(3)) is_killed_at(1 + dice.below(120), crawl.here, "run", flags);
        const Finished done = command(crawl.here, "run", flags);
        CAPTURE(done.err);
        const auto after = stored_texts(crawl);
        const auto whole = model.reachable(ChangingSite::Outage::ignored);
        if (model.failing.empty()) REQUIRE_THAT(done, Exits(0));
        if (done.exit_code == 0) REQUIRE(after == whole);
        for (const auto& [path, text] : model.reachable(ChangingSite::Outage::ends_the_way))
            REQUIRE((after.contains(path) && after.at(path) == text));
        for (const auto& [path, text] : model.reachable(ChangingSite::Outage::gives_last_links)) {
            CAPTURE(path);
            if (before.contains(path)) REQUIRE(after.contains(path));
        }
        for (const auto requests = crawl.site.server().requests(); noted < requests.size(); ++noted)
            model.note_request(requests[noted].target);
        before = after;
    }
}

}  // namespace

TEST_CASE(
    "after many nights of edits, moves, deleted sections, outages and kills, the table equals the site") {
    const std::uint64_t first = setting("WEIRLINE_SEED", 0);
    for (std::uint64_t seed = first; seed < first + setting("WEIRLINE_HISTORIES", usual_or_sanitized(12, 2));
         ++seed)
        play_site_nights(seed);
}

TEST_CASE_METHOD(Crawl,
                 "a second crawl of an unchanged site writes nothing, and downloads nothing if it can ask") {
    site.link({{"/", {"a"}}, {"/a", {"b"}}, {"/b", {}}});
    site.set("/robots.txt", WebSite::plain("User-agent: *\nDisallow: /x"));
    site.has_validators = GENERATE(true, false);
    REQUIRE_THAT(run(), Exits(0));
    const std::string table = here.read("out.db");
    REQUIRE_THAT(run(), Exits(0));
    CHECK(site.bodies_sent() == (site.has_validators ? 4 : 8));
    CHECK(number(here.report(), "items.skipped") == 3);
    CHECK(here.read("out.db") == table);
    REQUIRE_THAT(run("", ", refresh: always"), Exits(0));
    CHECK(items_run(here) == 3);
    CHECK(texts_in_table(here) == Strings{"/", "/a", "/b"});
}

TEST_CASE_METHOD(Crawl,
                 "a page that fails keeps its rows and those below it, and holds off no other pruning") {
    site.link({{"/", {"hub", "gone"}}, {"/hub", {"leaf"}}, {"/leaf", {}}, {"/gone", {}}});
    REQUIRE_THAT(run(), Exits(0));
    site.set("/hub", {GENERATE(500, 403)});
    site.set("/gone", {410});
    CHECK_THAT(run(), Exits(2));
    CHECK(paths() == Strings{"/", "/hub", "/leaf"});
    CHECK(field(here.failures(), "record.url") == site.url("/hub"));
    site.link({{"/hub", {"new"}}, {"/new", {}}});
    CHECK_THAT(command(here, "retry"), Exits(0));
    CHECK(paths() == Strings{"/", "/hub", "/new"});
}

TEST_CASE("a crawl of a real manual finds every page once, through 30 kills") {
    const std::filesystem::path manual = "/usr/share/doc/postgresql-doc-15/html";
    Crawl crawl;
    Strings pages;
    for (const auto& entry : std::filesystem::directory_iterator(manual)) {
        if (entry.path().extension() == ".html")
            crawl.site.set(pages.emplace_back("/" + entry.path().filename().string()),
                           {.body = read_file(entry)});
    }
    crawl.begin_at("/index.html");
    Dice dice(1);
    std::mutex mutex;
    std::unique_ptr<Process> runner;
    std::size_t requests_left = 0;
    crawl.site.intercept([&](Exchange&) {
        const std::lock_guard lock(mutex);
        if (requests_left > 0 && --requests_left == 0) runner->signal(SIGKILL);
        return false;
    });
    int kills = 0;
    while (kills < usual_or_sanitized(30, 3)) {
        std::unique_lock lock(mutex);
        requests_left = 1 + dice.below(pages.size() / 2);
        runner = crawl.here.start(crawl.pipeline());
        lock.unlock();
        kills += runner->wait().exit_code == -SIGKILL ? 1 : 0;
        lock.lock();
        requests_left = 0;
    }
    REQUIRE_THAT(crawl.run(), Exits(0));
    CHECK(crawl.paths() == sorted(pages));
}

TEST_CASE_METHOD(Crawl, "a crawl that was stopped goes on without asking for finished pages again") {
    site.link({{"/", {"a"}}, {"/a", {"b"}}, {"/b", {"c"}}, {"/c", {}}});
    site.intercept([](Exchange& exchange) {
        if (exchange.request.target == "/b") exchange.hang();
        return exchange.request.target == "/b";
    });
    const auto first = here.start("grace: 100ms\n" + pipeline());
    REQUIRE(eventually([&] { return site.asked("/b") == 1 && paths().size() == 2; }));
    first->signal(GENERATE(SIGTERM, SIGKILL));
    first->wait();
    site.intercept({});
    REQUIRE_THAT(run(), Exits(0));
    CHECK(paths() == Strings{"/", "/a", "/b", "/c"});
    CHECK(site.asked("/") + site.asked("/a") == 2);
}

}  // namespace weirline::testing::runs
