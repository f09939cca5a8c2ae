#pragma once

// One URL's turn in a crawl. The frontier prepares it, a visitor makes the request, and the frontier takes
// the answer in.

#include "crawl/robots.hpp"

#include <weirline/error.hpp>
#include <weirline/record.hpp>
#include <weirline/secrets.hpp>

namespace weirline::stages {

// The state folder stores these numbers.
enum class UrlRole : std::int64_t { page, sitemap, robots };

// A URL, and how the crawl came to it.
struct Link {
    bool is_start() const { return role == UrlRole::page && depth == 0; }

    UrlRole role = UrlRole::page;
    std::string url{};
    std::int64_t depth = 0;
    std::string referrer{};  // The page that has it. Empty if none does.
    std::int64_t hops = 0;   // The redirects that led here.
    bool is_from_public_address = false;
    bool is_guess = false;           // A sitemap that nothing has named.
    bool is_unlinked = false;        // No page links to it, so its depth says nothing of the shortest way.
    bool ignores_canonical = false;  // Its canonical URL has turned out to lead to no page.
};

// What a URL answered, without its body. It does not depend on the stage's options.
struct Answer {
    // The state folder stores these numbers.
    enum class Kind : std::int64_t { document, media, redirect, missing, sitemap, robots };

    Kind kind = Kind::missing;
    std::string etag{};
    std::string last_modified{};
    std::string digest{};  // Of the body and its type.
    std::string target{};  // Where it redirects to, or its canonical URL.
    RobotsTags tags{};
    bool is_from_public_address = false;
    std::int64_t crawl = 0;  // The number of the crawl that last asked for it.
    std::string content{};   // A LinkList, or the text of a robots.txt.
};

struct Visit {
    // Whether the page becomes an item, and why not.
    enum class Fate { item, duplicate, noindex, other };

    Link link{};
    std::string origin{};  // Whose turn it uses. That is not the URL's own if a robots.txt has redirected.
    Duration delay{};      // That host's Crawl-delay.
    // A start page that this one is a second name for, if their digests are equal.
    std::string twin_url{};
    std::string twin_digest{};

    // From an earlier request, without its `content`. It is set only if it would do in place of a body.
    std::optional<Answer> known{};
    bool needs_request = true;  // Otherwise `known` is from this crawl, before it was interrupted.
    bool had_entries = false;   // For a sitemap: an earlier crawl has read it.

    // Empty if `known` stands, or if the visit has failed.
    std::optional<Answer> answer{};
    Fate fate = Fate::other;
    bool has_failed = false;
    bool may_pass = false;  // Its failure is transient.
};

// The fields that the stage's key and version are made of, and the page's depth.
inline Record page_record(const Link& link, const std::string& digest, const Secrets& secrets) {
    Json::Object crawl{{"depth", link.depth}, {"digest", digest}};
    return Record({{"url", secrets.hide_in_url(link.url)}, {"crawl", std::move(crawl)}});
}

}  // namespace weirline::stages
