#include "crawl/normal_url.hpp"
#include "crawl/visitor.hpp"
#include "lib/http/auth.hpp"
#include "lib/http/http_setup.hpp"

#include <weirline/simple_work.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

class Lister final : public StageWork {
public:
    explicit Lister(std::shared_ptr<CrawlRun> run) : run_(std::move(run)) {}

    std::unique_ptr<Worker> make_worker() override {
        return worker_from([this](Call& call) { return run_->list(call); });
    }
    // Only the engine knows which failed attempt is the last.
    void settled(const Settlement& settlement) noexcept override { run_->finish(settlement); }

private:
    const std::shared_ptr<CrawlRun> run_;
};

class Visiting final : public StageWork {
public:
    explicit Visiting(std::shared_ptr<CrawlRun> run) : run_(std::move(run)) {}

    void know_items(const std::shared_ptr<KnownItems>& items) override { run_->items = items; }
    void open(const StageSetup& setup) override {
        run_->notes = &setup.notes;
        check_ca_file(run_->options);
        client_.emplace(run_->options, affordable_connections(setup.concurrency, setup.notes));
    }
    std::unique_ptr<Worker> make_worker() override { return std::make_unique<Visitor>(*run_, *client_); }
    void finish() override { run_->close(); }

private:
    const std::shared_ptr<CrawlRun> run_;
    std::optional<HttpClient> client_;
};

void check_starts(CrawlOptions& options, StageDraft& draft) {
    if (options.start.empty()) draft.problem("start", R"("start" needs a URL)");
    for (std::string& start : options.start) {
        const std::optional<std::string> url = normal_url("", start);
        if (!url) {
            draft.problem("start", in_quotes(start) + " is not a URL that starts with http:// or https://");
            continue;
        }
        const std::string_view authority = site_of_url(trim(start));
        if (const std::size_t at = authority.substr(0, authority.find('?')).rfind('@');
            at != std::string_view::npos)
            options.logins[std::string(origin_of_url(*url))] = authority.substr(0, at + 1);
        start = *url;
        if (!Url::parse(start).is_among(options.hosts))
            draft.problem("hosts", R"("hosts" leaves out the start )" + start);
    }
}

void check_patterns(const char* option, std::vector<std::string>& entries, StageDraft& draft) {
    for (std::string& entry : entries) {
        const std::optional<std::string> pattern = scope_pattern(entry);
        if (!pattern)
            draft.problem(option,
                          in_quotes(entry) + " would match no URL; begin it with http://, https://, / or *");
        entry = pattern.value_or(entry);
    }
}

void build(CrawlOptions options, StageDraft& draft) {
    check_hosts(options, draft);
    check_starts(options, draft);
    check_patterns("within", options.within, draft);
    check_patterns("exclude", options.exclude, draft);
    check_headers(options.headers, draft);
    default_ca_file(options);
    // A sitemap's pages are no number of links away.
    if (options.depth && draft.options.find("sitemap") == nullptr) options.sitemap = false;
    if (draft.options.find("max_size") == nullptr)
        options.most_unpacked = std::exchange(options.max_size, largest_download);
    options.accept = {{200, 399}};  // Each hop of a redirect is a visit of its own.
    options.may_spool = true;
    options.secret_headers = secret_headers_in(draft.options);
    options.tokens = token_source_for(options.auth, draft);
    options.is_offline = draft.facts->is_offline;

    draft.default_to_network_calls();
    draft.default_footprint({http_call_footprint});
    draft.plan.host_of = [](const Value& visit) {
        return std::string(site_of_url(visit.as<Record>().find("url")->text()));
    };
    // A run makes its stages' work in order on one thread, so the lister's is made just before the visitors'.
    static thread_local std::shared_ptr<CrawlRun> unpaired;
    const auto new_run = [options = std::move(options), facts = draft.facts, name = draft.plan.name] {
        return std::make_shared<CrawlRun>(options, facts, name);
    };
    draft.fetch_items([new_run] { return std::make_unique<Lister>(unpaired = new_run()); },
                      Template("{{url}}"), Template("{{crawl.digest}}"));
    // A retry has no lister.
    draft.plan.make_work = [new_run] {
        return std::make_unique<Visiting>(unpaired ? std::move(unpaired) : new_run());
    };
}

}  // namespace

StageKind crawl_kind() {
    return define_stage(
        "crawl", Role::source, "Follows a site's links, and gives a record for each page.",
        OptionSet<CrawlOptions>()
            .option("start", &CrawlOptions::start, "A URL, or a list.",
                    {.required = true, .secrecy = Secrecy::url_query_and_password, .may_change = true})
            .option("within", &CrawlOptions::within,
                    "URL prefixes or globs to stay within. By default, each start URL's folder.", changeable)
            .option("exclude", &CrawlOptions::exclude,
                    "URL prefixes or globs to leave out. By default there are none.", changeable)
            .option("depth", &CrawlOptions::depth,
                    "The most links from a start. By default only a trap's limit of 1,000 holds.", changeable)
            .option("max_pages", &CrawlOptions::max_pages, "The most pages.", a_limit)
            .option("per_host", &CrawlOptions::per_host, "The most calls at once to one host.", a_limit)
            .option("robots", &CrawlOptions::robots,
                    "Obeys robots.txt with its `Crawl-delay`, and `noindex` and `nofollow`.", changeable)
            .option("sitemap", &CrawlOptions::sitemap,
                    "Also takes URLs from the site's sitemaps. With `depth` it is off unless it is given.",
                    changeable)
            .option("media", &CrawlOptions::media,
                    "Also gives files that are no documents, such as images, archives and feeds.", changeable)
            .option("resume_within", &CrawlOptions::resume_within,
                    "A crawl that was interrupted longer ago than this asks for every page again.",
                    changeable)
            .option("headers", &CrawlOptions::headers,
                    "More request headers: names, each with a text. By default there are none.",
                    {.secrecy = Secrecy::headers})
            .option("auth", &CrawlOptions::auth, auth_help, changeable)
            .add({"max_size", "The largest body, once it is decompressed. By default 4GiB.", a_limit},
                 [](const Config& config, CrawlOptions& options) {
                     read_config(config, options.max_size);
                     if (options.max_size.count == 0) reject(config, "a size above 0");
                 })
            .option("hosts", &CrawlOptions::hosts,
                    "The only hosts to call, as for `fetch`. They all get the headers and the token. By "
                    "default, any that is in scope.",
                    changeable)
            .option("ca_file", &CrawlOptions::ca_file,
                    "The certificates to trust. By default $SSL_CERT_FILE, else the system's.", changeable),
        build);
}

void add_crawl(Registry& registry) {
    registry.kinds.push_back(crawl_kind());
    add_auth_key(registry);
}

}  // namespace weirline::stages
