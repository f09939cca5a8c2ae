#include "builtin.hpp"
#include "fetch/http_client.hpp"
#include "fetch/request_template.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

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

constexpr Duration default_timeout = std::chrono::seconds(30);
// Standard streams, inputs, outputs, and two for each name look-up.
constexpr std::size_t other_descriptors = 96;

struct FetchOptions : RequestTemplate, HttpSettings {
    std::optional<std::size_t> connections;
    std::vector<std::string> keep_headers;
};

class Fetcher final : public Worker {
public:
    Fetcher(const FetchOptions& options, const Secrets& secrets, HttpClient& client)
        : options_(options), secrets_(secrets), client_(client) {}

    Step step(Call& call) override {
        auto& record = call.input().as<Record>();
        if (call.starting()) {
            Request request = options_.render(record);
            if (!request.url.is_among(options_.hosts))
                throw StageError("host", request.url.host() + " is not in \"hosts\"");
            what_ = request.method + " " + request.url.public_text();
            transfer_ = std::make_shared<Transfer>(std::move(request), options_, call.waker());
            client_.start(transfer_);
        }
        if (!transfer_->is_done()) return Step::wait;

        const std::shared_ptr<Transfer> transfer = std::move(transfer_);
        if (transfer->error()) {
            call.fail(explained(*transfer->error(), transfer->response()));
        } else {
            add_response(record, transfer->response(), call.notes());
            call.emit(std::move(record));
        }
        return Step::done;
    }

    void abandon() noexcept override {
        if (transfer_) client_.cancel(std::move(transfer_));
    }

private:
    Error explained(Error error, const Response& response) const {
        error.message = secrets_.hide(what_ + ": " + error.message);
        // An API says what was wrong in its body. A web page only repeats the status.
        const std::string_view body = trim(response.body);
        if (error.kind == "http" && !body.empty() && !body.starts_with('<')) {
            error.message += ": " + in_quotes(repair_utf8(secrets_.hide(std::string(body))));
        }
        return error;
    }

    void add_response(Record& record, Response& response, Notes& notes) const {
        const std::string_view type = response.header("content-type");
        Json::Object http{{"status", response.status},
                          {"url", secrets_.hide(response.url.public_text())},
                          {"type", ascii_lower(trim(type.substr(0, type.find(';'))))}};
        if (!options_.keep_headers.empty()) {
            Json::Object kept;
            for (auto& [name, value] : response.headers) {
                const auto names_it = [&name = name](const std::string& wanted) {
                    return wanted == name || wanted == "*";
                };
                if (std::ranges::any_of(options_.keep_headers, names_it))
                    kept.push_back({repair_utf8(name), secrets_.hide(value)});
            }
            http.push_back({"headers", std::move(kept)});
        }
        record.set_learnt("http", std::move(http), notes,
                          "give that field another name first, with a transform's \"rename\"");
        record.body = std::make_shared<const Body>(
            Body{std::move(response.body), std::string(type), response.url.path()});
    }

    const FetchOptions& options_;
    const Secrets& secrets_;
    HttpClient& client_;
    std::shared_ptr<Transfer> transfer_;
    std::string what_;
};

class Fetch final : public StageWork {
public:
    Fetch(FetchOptions options, std::shared_ptr<const PipelineFacts> facts)
        : options_(std::move(options)), facts_(std::move(facts)) {}

    void open(const StageSetup& setup) override {
        const std::size_t connections = options_.connections.value_or(setup.concurrency);
        // A new connection may be opened before an idle one to another host is closed.
        if (rlimit files{};
            ::getrlimit(RLIMIT_NOFILE, &files) == 0 && connections + other_descriptors > files.rlim_cur) {
            throw StageError("io", fmt::format("{} connections need more open files than the limit of {}; "
                                               "lower \"concurrency\", or raise `ulimit -n`",
                                               connections, files.rlim_cur));
        }
        if (options_.ca_file && ::access(options_.ca_file->c_str(), R_OK) != 0)
            throw StageError("tls", describe_errno("read", *options_.ca_file));
        client_.emplace(options_, connections);
    }

    std::unique_ptr<Worker> make_worker() override {
        return std::make_unique<Fetcher>(options_, facts_->secrets, *client_);
    }

private:
    const FetchOptions options_;
    const std::shared_ptr<const PipelineFacts> facts_;
    std::optional<HttpClient> client_;
};

void build(FetchOptions options, StageDraft& draft) {
    options.complete(draft);
    for (std::string& host : options.hosts) {
        host = ascii_lower(host);
        if (host.empty() || host.find('/') != std::string::npos)
            draft.problem("hosts", in_quotes(host) + " is not a host's name, such as example.com");
    }
    if (draft.options.find("hosts") != nullptr && options.hosts.empty())
        draft.problem("hosts", "an empty \"hosts\" allows no request");
    for (std::string& name : options.keep_headers) name = name == "true" ? "*" : ascii_lower(name);
    for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
        if (const char* path = std::getenv(variable); path != nullptr && *path != '\0' && !options.ca_file)
            options.ca_file = path;
    }

    StagePlan& plan = draft.plan;
    plan.execution = Execution::asynchronous;
    plan.options.timeout = plan.options.timeout.value_or(default_timeout);
    // Each call has a connection to itself.
    if (options.connections && *options.connections < concurrency_of(plan, no_bound))
        plan.options.concurrency = *options.connections;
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
                    {.secrecy = Secrecy::all})
            .option("json", &FetchOptions::json, "A JSON body, whose strings are templates.")
            .option("body", &FetchOptions::body, "A template for any other body.")
            .option("idempotent", &FetchOptions::idempotent,
                    "The request may be sent twice. By default its method decides.")
            .option("accept", &FetchOptions::accept,
                    "The statuses that count as success, such as [2xx, 404].")
            .option("max_size", &FetchOptions::max_size, "The largest body, once it is decompressed.",
                    at_least(1))
            .option("hosts", &FetchOptions::hosts,
                    "The only hosts to call, redirects included. `*.example.com` is any below it.")
            .option("connections", &FetchOptions::connections,
                    "The most connections to keep. By default, the concurrency.", at_least(1))
            .option("keep_headers", &FetchOptions::keep_headers,
                    "The response headers to put in `http.headers`. `*` is all.")
            .option("ca_file", &FetchOptions::ca_file,
                    "The certificates to trust. By default $SSL_CERT_FILE, else the system's."),
        build);
}

}  // namespace weirline::stages
