#include "crawl/visitor.hpp"

#include "crawl/normal_url.hpp"
#include "crawl/page_links.hpp"
#include "lib/formats/formats.hpp"
#include "lib/http/http_errors.hpp"
#include "lib/http/http_setup.hpp"
#include "lib/http/response_record.hpp"
#include "lib/text/content_type.hpp"

#include <weirline/digest.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>

namespace weirline::stages {
namespace {

constexpr Bytes largest_page = mebibytes(64);

// What the body is, by its declared type, or else by its name.
std::string type_of_body(std::string_view declared, std::string_view path) {
    std::string type = essence_of(declared);
    if (!type.empty() && !type.ends_with("/octet-stream")) return type;
    const std::string_view named = type_for_extension(extension_of(path));
    return !named.empty() ? std::string(named) : type.empty() ? "text/html" : type;
}

bool is_html(std::string_view type) { return type == "text/html" || type == "application/xhtml+xml"; }

// Feeds and archives repeat what the pages have, and styles and scripts are no reading matter.
bool is_document_type(std::string_view type) {
    const Format& format = format_of_type(type);
    return format.is_supported() && !format.is("application/xml") && !format.is("application/zip") &&
           !format.is("application/x-tar") && type != "text/css" && !type.ends_with("javascript");
}

// From `Link: <url>; rel="canonical"`, which is how a PDF names it.
std::string canonical_in(std::string_view header, const std::string& url) {
    const std::size_t word = ascii_lower(header).find("canonical", header.find('>'));
    const std::size_t open = word == std::string_view::npos ? word : header.rfind('<', word);
    const std::size_t close = header.find('>', open);
    return close < word ? normal_url(url, header.substr(open + 1, close - open - 1)).value_or("") : "";
}

std::string validator(const Response& response, std::string_view header) {
    constexpr std::size_t longest = 1024;
    const std::string_view value = response.header(header);
    return value.size() <= longest && fits_in_header(value) ? std::string(value) : "";
}

// Whether the error only means that the URL has nothing for the crawl.
bool means_missing(const Visit& visit, const Error& error) {
    const bool is_permanent = error.severity == Severity::permanent;
    // RFC 9309, 2.3.1.3
    if (visit.link.role == UrlRole::robots)
        return is_permanent && (error.kind == "redirect" || (error.kind == "http" && error.code < 500));
    if (error.kind == "http" && (error.code == 404 || error.code == 410)) return !visit.link.is_start();
    return visit.link.is_guess && !visit.had_entries && !error.retry_after &&
           error.severity != Severity::fatal;
}

}  // namespace

Step Visitor::step(Call& call) {
    const std::uint64_t number = call.origin().item;
    if (call.starting()) {
        visit_ = run_.visit(number);
        page_ = {};
        if (visit_->needs_request) http_.send(request_for(*visit_), call);
    }
    Visit& visit = *visit_;
    try {
        if (!visit.needs_request) call.waive_cost();
        if (visit.needs_request && !receive(visit, call)) return Step::wait;
    } catch (const StageError& trouble) {
        Error error = http_.explained(trouble.error(), http_.complaint(trouble.error()));
        http_.end_failed(call);
        if (!means_missing(visit, error)) {
            if (!visit.link.referrer.empty() && !visit.link.is_guess)
                error.message += run_.facts->secrets.hide(" (linked from " + visit.link.referrer + ")");
            error.least_backoff = visit.delay;
            call.fail(std::move(error));
            return Step::done;
        }
        visit.answer = Answer{.is_from_public_address = visit.link.is_from_public_address};
    }
    if (visit.answer) visit.fate = run_.scope.fate_of(*visit.answer, visit);
    if (visit.fate == Visit::Fate::item) {
        Record record =
            page_record(visit.link, (visit.answer ? visit.answer : visit.known)->digest, run_.facts->secrets);
        if (const Json* http = page_.find("http")) record.set("http", *http);
        record.body = std::move(page_.body);
        record.is_from_public_address = page_.is_from_public_address;
        call.emit(std::move(record));
    }
    page_ = {};
    visit_.reset();
    run_.finish({number});
    return Step::done;
}

Request Visitor::request_for(const Visit& visit) const {
    const CrawlOptions& options = run_.options;
    std::string url = visit.link.url;
    const std::string origin(origin_of_url(url));
    if (const auto login = options.logins.find(origin); login != options.logins.end())
        url.insert(url.find('/') + 2, login->second);
    Request request{.url = Url::parse(url),
                    .method = "GET",
                    .headers = options.headers,
                    .body = {},
                    .content_type = {},
                    .is_from_public_address = visit.link.is_from_public_address};
    if (!request.url.is_among(options.hosts))
        throw StageError("host", request.url.host() + R"( is not in "hosts")");
    if (!run_.scope.is_named(origin) && options.hosts.empty())
        move_request(request, std::exchange(request.url, {}), options);
    if (visit.known && !visit.known->etag.empty())
        request.headers.emplace_back("If-None-Match", visit.known->etag);
    if (visit.known && !visit.known->last_modified.empty())
        request.headers.emplace_back("If-Modified-Since", visit.known->last_modified);
    return request;
}

bool Visitor::receive(Visit& visit, Call& call) {
    if (!http_.receive(call) || !read(visit, http_.response(), call)) return false;
    http_.take();
    return true;
}

bool Visitor::read(Visit& visit, Response& response, Call& call) {
    if (response.status == 304 && visit.known) return true;
    Answer answer{.is_from_public_address = response.is_from_public_address};
    if (response.status >= 300) {
        const std::string_view location = response.header("location");
        if (location.empty() || response.status == 304) throw StageError(status_error(response));
        answer.target = normal_url(visit.link.url, location).value_or("");
        // A link may well lead on to an app or to a mail address.
        answer.kind = answer.target.empty() ? Answer::Kind::missing : Answer::Kind::redirect;
        visit.answer = std::move(answer);
        return true;
    }
    const bool reads_whole = visit.link.role == UrlRole::page &&
                             is_html(type_of_body(response.header("content-type"), response.url.path()));
    if (reads_whole && response.spool.size() > largest_page.count)
        throw StageError("too_large", "a web page is at most " + to_string(largest_page));
    if (reads_whole && response.spool && !call.hold(2 * response.spool.size())) return false;

    answer.etag = validator(response, "etag");
    answer.last_modified = validator(response, "last-modified");
    answer.target = canonical_in(response.header("link"), visit.link.url);
    answer.tags.add(response.header("x-robots-tag"));
    if (visit.link.role == UrlRole::robots) {
        answer.kind = Answer::Kind::robots;
        const std::size_t enough = Robots::largest.count + 1;
        answer.content = response.spool ? response.spool.read(0, enough) : response.body.substr(0, enough);
    } else {
        page_.set("http", describe_response(response, run_.facts->secrets));
        give_body(page_, response);
        read_body(visit, answer, call.stop_token());
    }
    visit.answer = std::move(answer);
    return true;
}

void Visitor::read_body(const Visit& visit, Answer& answer, const std::stop_token& stop) const {
    const Body& body = *page_.body;
    const Link& link = visit.link;
    const std::string type = type_of_body(body.type, body.name);
    const bool may_be_sitemap = link.role == UrlRole::sitemap || format_of_type(type).is("application/xml") ||
                                (link.is_start() && type.ends_with("gzip"));
    if (may_be_sitemap && read_sitemap_links(page_.body, link.url, answer, stop)) return;
    if (link.role == UrlRole::sitemap) {
        // A maintenance page must not pass for an empty site.
        if (visit.had_entries) throw StageError("sitemap", "the answer is no sitemap", Severity::transient);
        answer.kind = Answer::Kind::missing;
        return;
    }
    answer.kind = is_document_type(type) ? Answer::Kind::document : Answer::Kind::media;
    answer.digest = fmt::format(
        "{:016x}", static_cast<std::uint64_t>(digest_of_bytes(body) ^ first_bits_of(digest_of({body.type}))));
    if (!is_html(type)) return;
    const std::string spooled = body.unread ? body.read_all() : "";
    read_page_links(body.unread ? spooled : body.loaded, body.type, link.url, answer);
}

}  // namespace weirline::stages
