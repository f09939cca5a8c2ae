#pragma once

#include "lib/common/spool.hpp"
#include "lib/compression/compression.hpp"
#include "lib/http/url.hpp"

#include <weirline/config.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace weirline::stages {

// A larger body goes to disk, where its stage allows that.
inline constexpr Bytes largest_body_in_memory = mebibytes(8);

// The default `max_size` of such a stage.
inline constexpr Bytes largest_download = mebibytes(4096);

class TokenSource;

struct Request {
    Url url;
    std::string method;
    Named<std::string> headers;  // The user's. Only harmless ones go beyond the first origin.
    std::optional<std::string> body;
    std::string content_type;
    bool idempotent = true;
    bool body_holds_secret = false;
    bool is_from_public_address = false;  // A public address gave the URL, so it must lead to one.
    bool has_left_origin = false;         // So it carries no token.
};

struct Response {
    // Empty if there is no such header. `name` is in lower case.
    std::string_view header(std::string_view name) const {
        const auto found = std::ranges::find(headers, name, &Named<std::string>::value_type::first);
        return found == headers.end() ? std::string_view() : found->second;
    }

    long status = 0;
    Url url;
    Named<std::string> headers;  // Names in lower case, and repeats joined by commas.
    std::string body;
    Spool spool;                          // Has a large body, in place of `body`.
    std::vector<Compression> codings;     // Of `body`. The last is the one to undo first.
    bool is_from_public_address = false;  // Or one led to it.
};

// One status, or a class such as 2xx.
struct StatusRange {
    long first = 200;
    long last = 299;
};

// What all of a stage's requests share.
struct HttpSettings {
    bool accepts(long status) const {
        return std::ranges::any_of(
            accept, [&](StatusRange range) { return range.first <= status && status <= range.last; });
    }

    std::vector<StatusRange> accept{{}};
    Bytes max_size = mebibytes(64);
    std::vector<std::string> hosts{};
    std::optional<std::string> ca_file{};
    std::vector<std::string> secret_headers{};  // The names of those that hold a secret.
    std::shared_ptr<TokenSource> tokens{};
    bool is_offline = false;
    bool may_spool = false;
    // A packed body may grow to this, and to 200 times its own size beyond.
    Bytes most_unpacked{no_bound};
};

}  // namespace weirline::stages
