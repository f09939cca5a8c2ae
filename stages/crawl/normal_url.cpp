#include "crawl/normal_url.hpp"

#include "lib/http/url.hpp"

#include <weirline/error.hpp>
#include <weirline/text.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace weirline::stages {
namespace {

constexpr auto npos = std::string_view::npos;

constexpr bool is_alphanumeric(unsigned char byte) {
    return static_cast<unsigned char>((byte | 0x20U) - 'a') < 26 || (byte >= '0' && byte <= '9');
}

constexpr bool is_unreserved(unsigned char byte) {
    return is_alphanumeric(byte) || byte == '-' || byte == '.' || byte == '_' || byte == '~';
}

bool may_stand_bare(unsigned char byte) {
    return is_unreserved(byte) || std::string_view("/?=&:@!$'()*+,;[]").find(static_cast<char>(byte)) != npos;
}

// As a browser does, it drops line breaks, and takes a backslash in a path for a slash.
std::string cleaned(std::string_view reference) {
    std::string text(trim(reference.substr(0, reference.find('#'))));
    std::erase_if(text, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\t'; });
    std::replace(text.begin(), std::ranges::find(text, '?'), '\\', '/');
    return text;
}

// With its colon. Empty if the reference is relative.
std::string scheme_in(std::string_view reference) {
    const auto* const end = std::ranges::find_if_not(reference, [](unsigned char byte) {
        return is_alphanumeric(byte) || byte == '+' || byte == '-' || byte == '.';
    });
    if (end == reference.end() || *end != ':' || reference.front() <= '9') return {};
    return ascii_lower({reference.begin(), end + 1});
}

std::optional<std::string> normal_origin(const std::string& scheme, std::string_view authority) try {
    const Url url = Url::parse(scheme + "//" + std::string(authority) + "/");
    const bool is_default = url.port() == (scheme == "https:" ? 443 : 80);
    return scheme + "//" + url.host() + (is_default ? "" : ":" + std::to_string(url.port()));
} catch (const StageError&) {
    return std::nullopt;
}

// `url` ends in a slash, and `path` is relative to that.
void append_path(std::string& url, std::string_view path) {
    const std::size_t root = origin_of_url(url).size();
    for (std::size_t at = 0; at < path.size();) {
        const std::size_t end = std::min(path.find('/', at), path.size());
        const std::string_view segment = path.substr(at, end - at);
        if (segment == "..") {
            if (url.size() > root + 1) url.resize(url.rfind('/', url.size() - 2) + 1);
        } else if (segment != ".") {
            url.append(segment.substr(0, segment.find(";jsessionid="))).append(end < path.size() ? "/" : "");
        }
        at = end + 1;
    }
}

// These tell a site where a visitor came from, or who they are, and do not choose the page.
bool is_tracking(std::string_view parameter) {
    constexpr std::array<std::string_view, 5> starts{"utm_", "fbclid=", "gclid=", "msclkid=", "PHPSESSID="};
    return std::ranges::any_of(starts, [&](std::string_view start) { return parameter.starts_with(start); });
}

void append_query(std::string& url, std::string_view query) {
    char separator = '?';
    for (std::size_t at = 0; at < query.size();) {
        const std::string_view parameter = query.substr(at, query.find('&', at) - at);
        if (!parameter.empty() && !is_tracking(parameter))
            url.append(1, std::exchange(separator, '&')).append(parameter);
        at += parameter.size() + 1;
    }
}

}  // namespace

std::string normal_escapes(std::string_view text, bool decodes) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    std::string normal;
    normal.reserve(text.size());
    for (const char* at = text.begin(); at != text.end(); ++at) {
        auto byte = static_cast<unsigned char>(*at);
        bool is_bare = may_stand_bare(byte);
        if (unsigned char coded = 0;
            byte == '%' && text.end() - at > 2 && std::from_chars(at + 1, at + 3, coded, 16).ptr == at + 3) {
            byte = coded;
            is_bare = decodes && is_unreserved(byte);
            at += 2;
        }
        if (is_bare) {
            normal += static_cast<char>(byte);
        } else {
            normal.append({'%', digits[byte / 16], digits[byte % 16]});
        }
    }
    return normal;
}

std::optional<std::string> normal_url(std::string_view base, std::string_view reference) {
    const std::string text = cleaned(reference);
    std::string scheme = scheme_in(text);
    std::string_view rest = std::string_view(text).substr(scheme.size());
    const std::string_view own_scheme = base.substr(0, base.find('/'));
    if (scheme.empty()) scheme = own_scheme;
    if (scheme != "http:" && scheme != "https:") return std::nullopt;

    std::string url;
    if (rest.starts_with("//")) {
        const std::string_view authority = rest.substr(2, rest.find_first_of("/?", 2) - 2);
        std::optional<std::string> origin = scheme == own_scheme && authority == site_of_url(base)
                                                ? std::string(origin_of_url(base))
                                                : normal_origin(scheme, authority);
        if (!origin) return std::nullopt;
        url = std::move(*origin) + '/';
        rest.remove_prefix(2 + authority.size());
    } else if (scheme != own_scheme) {
        return std::nullopt;
    } else if (rest.empty()) {
        return std::string(base);
    } else if (rest.starts_with('/')) {
        url = base.substr(0, origin_of_url(base).size() + 1);
    } else {
        url = rest.starts_with('?') ? without_query(base) : folder_of_url(base);
    }
    const std::string target = normal_escapes(rest.substr(rest.starts_with('/') ? 1 : 0));
    const std::string_view path = without_query(target);
    append_path(url, path);
    if (path.size() < target.size()) append_query(url, std::string_view(target).substr(path.size() + 1));
    return url;
}

// Each piece takes the first place where it fits, which leaves the most room for the rest.
bool matches_wildcards(std::string_view pattern, std::string_view text, bool is_whole) {
    std::size_t star = pattern.find('*');
    if (star == npos) return is_whole ? text == pattern : text.starts_with(pattern);
    if (!text.starts_with(pattern.substr(0, star))) return false;
    text.remove_prefix(star);
    while (true) {
        pattern.remove_prefix(star + 1);
        star = pattern.find('*');
        if (star == npos) return is_whole ? text.ends_with(pattern) : text.find(pattern) != npos;
        const std::size_t place = text.find(pattern.substr(0, star));
        if (place == npos) return false;
        text.remove_prefix(place + star);
    }
}

}  // namespace weirline::stages
