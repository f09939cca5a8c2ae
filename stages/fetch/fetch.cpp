#include "fetch/fetcher.hpp"
#include "lib/http/http_setup.hpp"

#include <weirline/json_memory.hpp>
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
    }

    std::unique_ptr<Worker> make_worker() override {
        has_called_ = true;
        return std::make_unique<Fetcher>(Fetcher::Shared{options_, facts_->secrets, *client_,
                                                         found_next_page_, most_json_memory(facts_->memory)});
    }

    // A wrong path looks just like a last page.
    void publish() override {
        if (!options_.pages || !has_called_ || found_next_page_) return;
        notes_->warn("no response led to a second page; if that is a surprise, check pages.next");
    }

private:
    const FetchOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<HttpClient> client_;
    Notes* notes_ = nullptr;
    std::atomic<bool> has_called_{false};
    std::atomic<bool> found_next_page_{false};
};

void build(FetchOptions options, StageDraft& draft) {
    options.complete(draft);
    for (std::string& host : options.hosts) {
        const std::optional<std::string> pattern = host_pattern(host);
        if (!pattern) draft.problem("hosts", in_quotes(host) + " is not a host's name, such as example.com");
        host = pattern.value_or(host);
    }
    if (draft.options.find("hosts") != nullptr && options.hosts.empty())
        draft.problem("hosts", "an empty \"hosts\" allows no request");
    for (std::string& name : options.keep_headers) name = name == "true" ? "*" : ascii_lower(name);
    default_ca_file(options);
    options.secret_headers = secret_headers_in(draft.options);

    StagePlan& plan = draft.plan;
    draft.default_to_network_calls();
    draft.default_footprint({http_call_footprint});
    plan.host_of = options.host_finder();
    if (options.method == "GET")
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
            .option("max_size", &FetchOptions::max_size, "The largest body, once it is decompressed.",
                    a_limit)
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
                    "Follows a Link header or a cursor, and gives a record a page.")
            .option("ca_file", &FetchOptions::ca_file,
                    "The certificates to trust. By default $SSL_CERT_FILE, else the system's.", changeable),
        build);
}

void add_fetch(Registry& registry) { registry.kinds.push_back(fetch_kind()); }

}  // namespace weirline::stages
