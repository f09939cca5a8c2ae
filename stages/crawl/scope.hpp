#pragma once

#include "crawl/options.hpp"
#include "crawl/url_status.hpp"
#include "crawl/visit.hpp"

#include <mutex>
#include <set>

namespace weirline::stages {

// Puts an entry of `within` or `exclude` into the form of normal URLs. Nothing if no URL could match it.
std::optional<std::string> scope_pattern(std::string_view entry);

// Says which URLs belong to a crawl. Any thread may call.
class Scope {
public:
    explicit Scope(const CrawlOptions& options);

    // `queued` if the link is to be followed.
    UrlStatus judge(const Link& link) const;
    Visit::Fate fate_of(const Answer& answer, const Visit& visit) const;
    // Whether the user has named the origin, so that it may get the stage's headers and token.
    bool is_named(std::string_view origin) const;

    // A start URL has redirected. The default scope follows it to https, to or from "www.", and into a
    // folder.
    void move_start(const std::string& from, const std::string& to);

private:
    UrlStatus judge_url(std::string_view url) const;
    bool is_start_origin(std::string_view origin) const;

    const CrawlOptions& options_;
    std::set<std::string, std::less<>> named_origins_;
    mutable std::mutex mutex_;
    std::multiset<std::string, std::less<>> start_folders_;
    std::set<std::string, std::less<>> start_origins_;
};

}  // namespace weirline::stages
