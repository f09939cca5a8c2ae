#include "fetch/fetcher.hpp"
#include "lib/http/auth.hpp"
#include "lib/http/http_setup.hpp"

#include <weirline/stage_kind.hpp>
#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

namespace weirline::stages {

void read_config(const Config& config, StatusRange& range) {
    const std::string text = ascii_lower(config.text);
    const bool is_class = text.ends_with("xx");
    if (text.size() != 3 || text[0] < '1' || text[0] > '5' ||
        (!is_class && text.find_first_not_of("0123456789") != std::string::npos)) {
        reject(config, "a status such as 404, or a class such as 2xx");
    }
    range.first = std::stol(text) * (is_class ? 100 : 1);
    range.last = range.first + (is_class ? 99 : 0);
}

void read_config(const Config& config, RequestBatching& batch) {
    if (config.kind != Config::Kind::map) {
        read_config(config, batch.items);
        if (batch.items == 0) reject(config, "at least 1");
        return;
    }
    OptionSet<RequestBatching>()
        .option("items", &RequestBatching::items, "The most records in a request.", a_limit)
        .option("wait", &RequestBatching::wait, "How long a batch waits to fill.")
        .option("answers", &RequestBatching::answers,
                "The path of the list in the answer. By default the answer is the list.")
        .option("match", &RequestBatching::match,
                "An entry's field, with the record's that it equals. By default they go by position.")
        .read(config, batch, R"("batch")");
}

namespace {

class Fetch final : public StageWork {
public:
    Fetch(FetchOptions options, std::shared_ptr<const PipelineFacts> facts)
        : options_(std::move(options)), facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override {
        notes_ = &setup.notes;
        const std::size_t connections =
            affordable_connections(options_.connections.value_or(setup.concurrency), setup.notes);
        check_ca_file(options_);
        client_.emplace(options_, connections);
        if (!options_.cache.path.empty()) cache_.emplace(options_.cache, setup.notes);
    }

    std::unique_ptr<Worker> make_worker() override {
        has_called_ = true;
        const FetchShared shared{options_, *facts_, *client_, cache_ ? &*cache_ : nullptr, found_next_page_};
        return options_.batch ? make_batch_fetcher(shared) : std::make_unique<Fetcher>(shared);
    }

    // A wrong path looks just like a last page.
    void publish() override {
        if (!options_.pages || !has_called_ || found_next_page_) return;
        if (options_.pages->counts() || options_.pages->more || options_.pages->total) return;
        if (std::ranges::count(options_.names(), "@since") > 0) return;  // Little may be new.
        notes_->warn("no response led to a second page; if that is a surprise, check pages.next");
    }

private:
    const FetchOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<HttpClient> client_;
    std::optional<Cache> cache_;
    Notes* notes_ = nullptr;
    std::atomic<bool> has_called_{false};
    std::atomic<bool> found_next_page_{false};
};

void check_placeholders(const FetchOptions& options, StageDraft& draft) {
    bool lists_batch = false;
    for (const std::string& name : options.names()) {
        const bool is_of_batch = name == "@batch" || (name.starts_with("@batch.") && name != "@batch.");
        lists_batch = lists_batch || is_of_batch;
        if (name == "@page" && !options.pages) draft.problem("url", R"({{@page}} needs "pages")");
        if (is_of_batch && !options.batch) draft.problem("url", "{{" + name + R"(}} needs "batch")");
        if (!is_of_batch && options.batch)
            draft.problem("batch", "one request serves many records, so {{" + name +
                                       "}} has no one value; write {{@batch." + name + "}}");
    }
    if (!options.batch) return;
    if (!lists_batch)
        draft.problem("batch", "the request must list its records, with {{@batch}} or as in {{@batch.id}}");
    if (options.pages) draft.problem("batch", R"(give "batch" or "pages", not both)");
    if (options.has_host_from_field)
        draft.problem("url", R"(with "batch", the host cannot come from a field)");
}

void add_features(FetchOptions& options, StageDraft& draft) {
    check_placeholders(options, draft);
    if (options.pages) options.pages->complete(options, draft);
    if (options.expect) options.expectation = draft.compile_formula(*options.expect);
    options.tokens = token_source_for(options.auth, draft);
    const auto is_authorization = [](const auto& header) {
        return ascii_lower(header.first) == "authorization";
    };
    if (options.tokens && options.tokens->header_for({}).first == "Authorization" &&
        std::ranges::any_of(options.headers, is_authorization))
        draft.problem("auth", R"(give "auth" or the header "Authorization", not both)");
    options.is_offline = draft.facts->is_offline;
    options.cache.declare(draft);
    draft.plan.starts_outside_limits = !options.cache.path.empty();
    // These read the body as JSON.
    options.may_spool = !options.pages && !options.expect && !options.batch;
    if (options.may_spool && draft.options.find("max_size") == nullptr)
        options.most_unpacked = std::exchange(options.max_size, largest_download);
    if (!options.batch) return;
    draft.plan.shape = Shape::batch;
    draft.plan.batch = *options.batch;
}

void build(FetchOptions options, StageDraft& draft) {
    options.complete(draft);
    add_features(options, draft);
    check_hosts(options, draft);
    for (std::string& name : options.keep_headers) name = name == "true" ? "*" : ascii_lower(name);
    default_ca_file(options);
    options.secret_headers = secret_headers_in(draft.options);

    StagePlan& plan = draft.plan;
    draft.default_to_network_calls();
    draft.default_footprint({http_call_footprint});
    plan.host_of = options.host_finder();
    if (options.method == "GET" && !options.batch)
        draft.says_gone = [](const Error& error) {
            return error.kind == "http" && (error.code == 404 || error.code == 410);
        };
    if (options.pages) plan.shape = Shape::one_to_many;
    // Each call has a connection to itself.
    if (options.connections && *options.connections < concurrency_of(plan, no_bound)) {
        const bool adapts = plan.options.concurrency.rule == Concurrency::Rule::automatic;
        plan.options.concurrency =
            adapts ? Concurrency(automatic, *options.connections) : *options.connections;
    }
    plan.make_work = [options = std::move(options), facts = draft.facts] {
        return std::make_unique<Fetch>(options, facts);
    };
}

}  // namespace

StageKind fetch_kind() {
    return define_stage(
        "fetch", Role::inner, "Makes an HTTP request for each record.",
        OptionSet<FetchOptions>()
            .option("url", &FetchOptions::url, "A template. By default, the field `url`.",
                    {.secrecy = Secrecy::url_query_and_password})
            .option("method", &FetchOptions::method, "By default GET, or POST when there is a body.")
            .option("headers", &FetchOptions::headers, "Names, each with a template.",
                    {.secrecy = Secrecy::headers})
            .option("json", &FetchOptions::json, "A JSON body, whose strings are templates.")
            .option("body", &FetchOptions::body, "A template for any other body.")
            .option("idempotent", &FetchOptions::idempotent,
                    "The request may be sent twice. By default its method decides.", changeable)
            .option("accept", &FetchOptions::accept,
                    "The statuses that count as success, such as [2xx, 404]. By default 2xx.", changeable)
            .add({"max_size",
                  "The largest body, once it is decompressed. By default 4GiB, or 64MiB with `pages`, "
                  "`expect` or `batch`.",
                  a_limit},
                 [](const Config& config, FetchOptions& options) {
                     read_config(config, options.max_size);
                     if (options.max_size.count == 0) reject(config, "a size above 0");
                 })
            .option("hosts", &FetchOptions::hosts,
                    "The only hosts to call, redirects included. `*.example.com` is any below it, and `*` "
                    "any at all. "
                    "Needed if the request holds a secret and its host comes from a field.",
                    changeable)
            .option("connections", &FetchOptions::connections,
                    "The most connections to keep. By default, the concurrency.", a_limit)
            .option("keep_headers", &FetchOptions::keep_headers,
                    "The response headers to put in `http.headers`. `*` is all.")
            .option("pages", &FetchOptions::pages,
                    "Goes through a list by a Link header, a cursor, an offset or a number, and gives a "
                    "record a page.")
            .option("auth", &FetchOptions::auth, auth_help, changeable)
            .option(
                "expect", &FetchOptions::expect,
                "An expression over the record, `data` and `http`. Unless it holds, the call is made again.",
                changeable)
            .add({"cache",
                  "`{path, max_size, max_age, scope}`, or a path: a file that keeps answers between runs. By "
                  "default there is none.",
                  changeable},
                 [](const Config& config, FetchOptions& options) { read_cache(config, options.cache, true); })
            .option("batch", &FetchOptions::batch,
                    "`{items, wait, answers, match}`: one request serves many records. By default each has "
                    "its own.",
                    changeable)
            .option("ca_file", &FetchOptions::ca_file,
                    "The certificates to trust. By default $SSL_CERT_FILE, else the system's.", changeable),
        build);
}

void add_fetch(Registry& registry) {
    registry.kinds.push_back(fetch_kind());
    add_auth_key(registry);
}

}  // namespace weirline::stages
