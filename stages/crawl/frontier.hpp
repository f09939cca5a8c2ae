#pragma once

#include "crawl/answer_store.hpp"
#include "crawl/host.hpp"
#include "crawl/scope.hpp"
#include "crawl/url_table.hpp"

#include <weirline/known_items.hpp>

#include <deque>

namespace weirline::stages {

// Decides which URL a crawl visits next, and what follows from each answer. For one thread at a time.
//
// Every run walks the site from its start, so that the state sees each page that is still there. A page that
// needs no request is walked through its stored links.
class Frontier {
public:
    struct Setup {
        const CrawlOptions& options;
        Scope& scope;
        const Secrets& secrets;
        Notes& notes;
        KnownItems* items;  // Null if the run tracks none.
    };

    Frontier(const Setup& setup, AnswerStore answers);

    // Null if no host may be called now. Then look again after conclude(), or at next_look().
    std::shared_ptr<Visit> next(TimePoint now);
    TimePoint next_look() const { return next_look_; }
    void conclude(Visit& visit, TimePoint now);
    bool has_ended() const { return has_ended_; }
    // For the end of a run, however it went.
    void save_and_report();

private:
    using Hosts = std::map<std::string, Host, std::less<>>;
    using HostEntry = Hosts::value_type;

    // Taking links in, in frontier_links.cpp.
    void offer(const Link& link, bool is_nofollow = false);
    void enqueue(const Link& link);
    void follow(const Link& link, const Answer& answer, std::string_view content);
    void follow_stored(const Link& link);
    void offer_sitemaps(const HostEntry& host, bool is_from_public_address);
    void take_rules(HostEntry& host, Visit& visit, TimePoint now);
    void take_answer(Visit& visit);
    bool keep_unread(const Link& link, UrlStatus status);
    bool is_known_item(const Link& link) const;

    // Handing visits out, in frontier.cpp.
    std::shared_ptr<Visit> next_of(HostEntry& host, TimePoint now);
    bool passes_over(Host& host, const UrlTable::Row& row);
    std::shared_ptr<Visit> prepare(HostEntry& host, Link link, TimePoint now);
    void cut(const std::string& why);

    // When the queues are empty, in frontier_end.cpp.
    void wrap_up();
    std::optional<UrlStatus> end_of_chain(const UrlTable::Row& first);
    void warn_of_start(const std::string& url);

    const Setup setup_;
    const CrawlOptions& options_;
    AnswerStore answers_;
    UrlTable urls_;
    Hosts hosts_;
    std::deque<HostEntry*> round_;  // The hosts that may have something queued, in the order of their turns.
    // A hash and a depth for some of the links that were offered, since most pages repeat the same ones.
    std::vector<std::pair<std::size_t, std::int64_t>> recent_;
    // By their folder: the URL and the digest of the start pages that are a folder's index.
    std::map<std::string, std::pair<std::string, std::string>, std::less<>> start_pages_;

    std::size_t under_way_ = 0;
    std::size_t pages_under_way_ = 0;
    std::size_t pages_ = 0;
    std::size_t other_visits_ = 0;
    std::size_t known_urls_ = 0;
    std::size_t rules_bytes_ = 0;
    TimePoint next_look_ = TimePoint::max();
    TimePoint next_commit_ = TimePoint::min();
    bool has_unknown_links_ = false;  // A page has failed, and nothing says what is below it.
    bool has_offered_stored_ = false;
    bool has_ended_ = false;
    bool is_full_ = false;  // No further request is made.
    bool is_cut_ = false;
};

// "https://example.com/a/" for that URL and for its index.html. Otherwise empty.
std::string_view folder_if_index(std::string_view url);

}  // namespace weirline::stages
