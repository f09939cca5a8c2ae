#pragma once

// URLs in one spelling, so that equal text means the same page (RFC 3986, 6.2.2 and 6.2.3). A normal URL has
// a lower-case host, a path without dot segments, and no login, default port, fragment or tracking parameter.

#include <optional>
#include <string>
#include <string_view>

namespace weirline::stages {

// `base` is a normal URL, or empty. Nothing unless the result is a valid http or https URL.
std::optional<std::string> normal_url(std::string_view base, std::string_view reference);
// Encodes what may not stand bare in a path or a query, and decodes what need not be encoded.
std::string normal_escapes(std::string_view text, bool decodes = true);

// These take a normal URL.

// "https://example.com:8443"
inline std::string_view origin_of_url(std::string_view url) { return url.substr(0, url.find('/', 8)); }
// "example.com:8443"
inline std::string_view site_of_url(std::string_view url) {
    return origin_of_url(url).substr(url.find('/') + 2);
}
// The path, with the query.
inline std::string_view target_of_url(std::string_view url) { return url.substr(origin_of_url(url).size()); }
inline std::string_view without_query(std::string_view url) { return url.substr(0, url.find('?')); }
// Up to and with the path's last slash.
inline std::string_view folder_of_url(std::string_view url) {
    return url.substr(0, without_query(url).rfind('/') + 1);
}

// `*` stands for any text. Unless `is_whole`, the pattern only has to match a start of the text.
bool matches_wildcards(std::string_view pattern, std::string_view text, bool is_whole);

}  // namespace weirline::stages
