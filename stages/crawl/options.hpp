#pragma once

#include "lib/http/http.hpp"

#include <map>

namespace weirline::stages {

// What robots.txt and a page's robots tags know us by.
inline constexpr std::string_view product_token = "weirline";

struct CrawlOptions : HttpSettings {
    // Without a `depth`, a chain of links this long is taken for a trap.
    static constexpr std::size_t longest_chain = 1000;

    std::vector<std::string> start;
    std::vector<std::string> within;
    std::vector<std::string> exclude;
    std::optional<std::size_t> depth;
    std::size_t max_pages = 100'000;
    std::size_t per_host = 4;
    bool robots = true;
    bool sitemap = true;
    bool media = false;
    Duration resume_within = std::chrono::hours(1);
    Named<std::string> headers;
    std::optional<std::string> auth;

    // By origin, the "user:password@" that a start URL had.
    std::map<std::string, std::string, std::less<>> logins;
};

}  // namespace weirline::stages
