#include "fetch/request_template.hpp"

#include "lib/http/http_setup.hpp"

#include <weirline/suggest.hpp>
#include <weirline/text.hpp>

#include <cctype>
#include <set>

namespace weirline::stages {
namespace {

std::string escape_for_json(std::string_view text) {
    std::string quoted;
    append_json_string(quoted, text);
    return quoted.substr(1, quoted.size() - 2);
}

std::string escape_for_xml(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
        escaped += special ? "&#" + std::to_string(letter) + ";" : std::string(1, letter);
    }
    return escaped;
}

Template::Escape escape_for(const std::string& content_type) {
    const std::string type = ascii_lower(trim(content_type.substr(0, content_type.find(';'))));
    if (type == "application/x-www-form-urlencoded") return percent_encode;
    if (type.ends_with("json")) return escape_for_json;
    return type.ends_with("xml") ? escape_for_xml : nullptr;
}

// Parsing is slow, and URLs in a row mostly begin alike.
std::string site_of(const std::string& url) {
    thread_local std::string last_start;
    thread_local std::string last_site;
    if (!last_start.empty() && url.starts_with(last_start)) return last_site;
    last_site = Url::parse(url).site();
    const std::size_t slashes = url.find("://");
    const bool has_host = slashes != std::string::npos && url.find('/', slashes + 3) > slashes + 3;
    last_start = url.substr(0, has_host ? url.find('/', slashes + 3) + 1 : 0);
    return last_site;
}

// Where the host ends in the text before the first placeholder, if it does.
std::size_t end_of_host(const Template& url) {
    const std::size_t slashes = url.prefix().find("//");
    return slashes == std::string::npos ? slashes : url.prefix().find_first_of("/?#", slashes + 2);
}

bool holds_secret(const StageDraft& draft, std::string_view option) {
    const Config* given = draft.options.find(option);
    return given != nullptr && given->holds_secret();
}

// Unlike the record's own mark, a sitemap entry's field outlasts the failure file and a queue.
bool is_from_public_address(const Record& record) {
    const Json* entry = record.find("sitemap");
    const Json* mark = entry == nullptr ? nullptr : entry->find("public");
    return record.is_from_public_address || (mark != nullptr && mark->is_true());
}

}  // namespace

void read_config(const Config& config, JsonTemplate& json) {
    json.name = config.key;
    if (config.kind == Config::Kind::list || config.kind == Config::Kind::map) {
        json.literal = config.kind == Config::Kind::list ? Json(Json::Array()) : Json(Json::Object());
        for (const Config& child : config.children) read_config(child, json.children.emplace_back());
        return;
    }
    read_config(config, json.literal);
    if (json.literal.is(Json::Type::string)) read_config(config, json.text);
}

Json JsonTemplate::render(const Record& record) const {
    if (text) return text->sole_field() != nullptr ? text->sole_value(record) : Json(text->render(record));
    if (children.empty()) return literal;
    Json::Array elements;
    Json::Object members;
    for (const JsonTemplate& child : children) {
        if (literal.is(Json::Type::array)) {
            elements.push_back(child.render(record));
        } else {
            members.push_back({child.name, child.render(record)});
        }
    }
    return members.empty() ? Json(std::move(elements)) : Json(std::move(members));
}

void RequestTemplate::complete(StageDraft& draft) {
    if (json && body) draft.problem("body", R"(give "json" or "body", not both)");
    std::string verb = method.value_or(json || body ? "POST" : "GET");
    std::ranges::transform(verb, verb.begin(),
                           [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    if (!is_http_token(verb)) draft.problem("method", in_quotes(verb) + " is not an HTTP method");
    if (verb == "HEAD" && (json || body)) draft.problem("method", "a HEAD request has no body");
    idempotent = idempotent.value_or(verb == "GET" || verb == "HEAD" || verb == "PUT" || verb == "DELETE" ||
                                     verb == "OPTIONS" || verb == "TRACE");
    method = verb;
    for (const auto& header : headers) {
        if (!is_http_token(header.first))
            draft.problem("headers", in_quotes(header.first) + " is not a header's name");
    }
    const std::string start = ascii_lower(url.prefix());
    const auto could_be = [&](std::string_view scheme) {
        return start.starts_with(scheme) || (!url.is_literal() && scheme.starts_with(start));
    };
    if (!could_be("http://") && !could_be("https://")) {
        draft.problem("url", R"("url" must start with http://, https:// or a placeholder such as "{{url}}")");
    }
    has_host_from_field = !url.is_literal() && end_of_host(url) == std::string::npos;
    body_holds_secret = holds_secret(draft, "json") || holds_secret(draft, "body");
    if (has_host_from_field && draft.options.find("hosts") == nullptr &&
        (body_holds_secret || holds_secret(draft, "url") || holds_secret(draft, "headers") ||
         draft.options.find("auth") != nullptr)) {
        draft.problem(
            "url",
            R"(the request holds a secret, and its host comes from a field; list who may get it in "hosts", )"
            R"(such as hosts: [api.example.com], or allow any with hosts: ["*"])");
    }
}

std::vector<std::string> RequestTemplate::names() const {
    std::set<std::string> all;
    const auto add = [&](const Template& text) {
        std::ranges::copy(text.names(), std::inserter(all, all.end()));
    };
    const std::function<void(const JsonTemplate&)> add_json = [&](const JsonTemplate& part) {
        if (part.text) add(*part.text);
        std::ranges::for_each(part.children, add_json);
    };
    add(url);
    for (const auto& header : headers) add(header.second);
    if (json) add_json(*json);
    if (body) add(*body);
    return {all.begin(), all.end()};
}

std::function<std::string(const Value&)> RequestTemplate::host_finder() const {
    if (const std::size_t host_end = end_of_host(url); host_end != std::string::npos) {
        try {
            return
                [site = Url::parse(url.prefix().substr(0, host_end)).site()](const Value&) { return site; };
        } catch (const StageError&) {
            // Each record will fail with this error.
        }
    }
    return [url = url](const Value& item) { return site_of(url.render_url(item.as<Record>())); };
}

Request RequestTemplate::render(const Record& record) const {
    Request request;
    request.url = Url::parse(url.render_url(record));
    request.method = *method;
    request.idempotent = *idempotent;
    request.body_holds_secret = body_holds_secret;
    request.is_from_public_address = has_host_from_field && is_from_public_address(record);
    request.content_type = json ? "application/json" : body ? "text/plain; charset=utf-8" : "";
    const bool has_body = json || body || *method == "POST" || *method == "PUT" || *method == "PATCH";
    for (const auto& [name, value] : headers) {
        std::string text = value.render(record);
        if (!fits_in_header(text)) {
            throw StageError("header", "the header " + in_quotes(name) +
                                           " would hold a line break or a control character");
        }
        // A list's first page has no cursor.
        if (text.empty() && value.names() == std::vector<std::string>{"@page"}) continue;
        if (has_body && ascii_lower(name) == "content-type") {
            request.content_type = std::move(text);
        } else {
            request.headers.emplace_back(name, trim(text));
        }
    }
    if (json) {
        request.body = to_json(json->render(record));
    } else if (body) {
        request.body =
            body->render(record, body->sole_field() != nullptr ? nullptr : escape_for(request.content_type));
    } else if (has_body) {
        request.body.emplace();
    }
    return request;
}

}  // namespace weirline::stages
