#pragma once

#include <cstdint>

namespace weirline::stages {

// What has become of a URL in one run.
enum class UrlStatus : std::int64_t {
    queued,
    under_way,
    listed,  // It is an item.
    failed,
    read,  // A sitemap, or a guess at one.

    // It was passed over because of the link that led to it, so another link may still bring it in.
    outside,
    excluded,
    nofollow,
    too_deep,
    too_many_hops,
    trap,
    media_name,

    // It was passed over for what it is.
    disallowed,
    unreachable,
    beyond_limit,
    redirect,
    duplicate,
    noindex,
    media,
    dead,
    endless_redirect,
};

constexpr bool depends_on_link(UrlStatus status) {
    return status >= UrlStatus::outside && status <= UrlStatus::media_name;
}

}  // namespace weirline::stages
