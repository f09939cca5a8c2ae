#include "lib/http/url.hpp"

#include "lib/common/handle.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <curl/curl.h>
#include <idn2.h>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr auto nowhere = std::string_view::npos;

// Encodes what people leave bare in a path or a query. The host is left as it is.
std::string encode_bare(std::string_view text) {
    const std::size_t slashes = text.find("//");
    const bool has_host = slashes != nowhere && text.find_first_of("/?#") == slashes;
    const std::size_t host_end = has_host ? text.find_first_of("/?#", slashes + 2) : 0;
    std::string encoded;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<unsigned char>(text[at]);
        if (byte < ' ') throw StageError("url", "the URL holds a line break or a control character");
        if (at >= host_end && (byte == ' ' || byte >= 0x7F)) {
            encoded += percent_encode(text.substr(at, 1));
        } else {
            encoded += text[at];
        }
    }
    return encoded;
}

std::string part_of(CURLU* url, CURLUPart part, unsigned flags = 0) {
    char* text = nullptr;
    curl_url_get(url, part, &text, flags);
    const Handle<char, curl_free> owned(text);
    return text == nullptr ? "" : text;
}

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

// libcurl would convert by the process's locale, which is not UTF-8 in most services and containers.
std::optional<std::string> ascii_host(const std::string& name) {
    // The older rules still allow names such as those with an emoji, which browsers open.
    for (const int rules : {IDN2_NONTRANSITIONAL, IDN2_TRANSITIONAL}) {
        char* converted = nullptr;
        const int status = idn2_to_ascii_8z(name.c_str(), &converted, IDN2_NFC_INPUT | rules);
        const Handle<char, idn2_free> owned(converted);
        if (status != IDN2_OK) continue;
        // A character such as the full-width slash is mapped to one that would end the host.
        const std::string_view host = converted;
        if (!host.empty() && host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") == nowhere)
            return std::string(host);
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> host_pattern(std::string_view entry) {
    if (entry.empty() || entry.find('/') != nowhere) return std::nullopt;
    std::string pattern = ascii_lower(entry);
    if (is_ascii(pattern)) return pattern;
    const std::size_t start = pattern.starts_with("*.") ? 2 : 0;
    const std::size_t length = std::min(pattern.find(':'), pattern.size()) - start;
    const std::optional<std::string> host = ascii_host(pattern.substr(start, length));
    if (!host) return std::nullopt;
    return pattern.replace(start, length, *host);
}

Url Url::parse(std::string_view text) { return parse(nullptr, text); }

Url Url::resolve(std::string_view reference) const {
    reference = trim(reference);
    // libcurl resolves these two as if they were paths.
    if (reference.empty() || reference.starts_with('#')) return *this;
    return parse(&text_, reference);
}

Url Url::parse(const std::string* base, std::string_view text) {
    const Handle<CURLU, curl_url_cleanup> handle(curl_url());
    if (base != nullptr) curl_url_set(handle.get(), CURLUPART_URL, base->c_str(), 0);
    const CURLUcode problem =
        curl_url_set(handle.get(), CURLUPART_URL, encode_bare(text).c_str(), CURLU_NON_SUPPORT_SCHEME);
    const std::string scheme = part_of(handle.get(), CURLUPART_SCHEME);
    if (problem == CURLUE_BAD_SCHEME || (problem == CURLUE_OK && scheme != "http" && scheme != "https")) {
        throw StageError("url", "the URL must start with http:// or https://");
    }
    if (problem != CURLUE_OK)
        throw StageError("url", std::string("not a URL: ") + curl_url_strerror(problem));

    Url url;
    url.host_ = ascii_lower(part_of(handle.get(), CURLUPART_HOST));
    if (!is_ascii(url.host_)) {
        const std::optional<std::string> host = ascii_host(url.host_);
        if (!host || curl_url_set(handle.get(), CURLUPART_HOST, host->c_str(), 0) != CURLUE_OK)
            throw StageError("url", "the URL's host is not a valid international name");
        // Full-width digits may have become an address, which parsing puts in its usual form.
        return parse(nullptr, part_of(handle.get(), CURLUPART_URL));
    }
    url.text_ = part_of(handle.get(), CURLUPART_URL);
    url.port_ = part_of(handle.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT);
    url.path_ = part_of(handle.get(), CURLUPART_PATH);
    if (url.text_.find('@') != nowhere) {
        curl_url_set(handle.get(), CURLUPART_USER, nullptr, 0);
        curl_url_set(handle.get(), CURLUPART_PASSWORD, nullptr, 0);
        url.public_text_ = part_of(handle.get(), CURLUPART_URL);
    }
    return url;
}

Url Url::with_parameter(std::string_view name, std::string_view value) const {
    const std::string_view whole = std::string_view(text_).substr(0, text_.find('#'));
    const std::size_t mark = std::min(whole.find('?'), whole.size());
    const std::string encoded = percent_encode(name);
    std::string text = std::string(whole.substr(0, mark)) + '?';
    for (std::size_t at = mark + 1; at < whole.size();) {
        const std::string_view pair = whole.substr(at, whole.find('&', at) - at);
        const std::string_view key = pair.substr(0, pair.find('='));
        if (key != name && key != encoded) text.append(pair).append("&");
        at += pair.size() + 1;
    }
    return parse(text + encoded + '=' + percent_encode(value));
}

bool Url::host_is_address() const {
    return host_.starts_with('[') || host_.find_first_not_of("0123456789.") == nowhere;
}

bool Url::has_origin_of(const Url& other) const {
    return host_ == other.host_ && port_ == other.port_ &&
           text_.starts_with("https") == other.text_.starts_with("https");
}

bool Url::is_among(const std::vector<std::string>& hosts) const {
    return hosts.empty() || std::ranges::count(hosts, "*") > 0 || is_named_in(hosts);
}

bool Url::is_named_in(const std::vector<std::string>& hosts) const {
    const std::string with_port = host_ + ":" + port_;
    return std::ranges::any_of(hosts, [&](std::string_view pattern) {
        if (!pattern.starts_with("*.")) return pattern == host_ || pattern == with_port;
        return host_.ends_with(pattern.substr(1)) || with_port.ends_with(pattern.substr(1));
    });
}

}  // namespace weirline::stages
