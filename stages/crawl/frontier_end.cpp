// What is left to do when the queues are empty, and what the report says of a crawl.

#include "crawl/frontier.hpp"

namespace weirline::stages {
namespace {

// Empty for a URL that was not passed over.
std::string reason_for(UrlStatus status, const CrawlOptions& options) {
    switch (status) {
        case UrlStatus::outside: return "outside the scope (see within)";
        case UrlStatus::excluded: return "excluded";
        case UrlStatus::nofollow: return "linked only with nofollow";
        case UrlStatus::too_deep:
            return options.depth ? "beyond depth"
                                 : "more than " + std::to_string(CrawlOptions::longest_chain) +
                                       " links deep, as in a trap (see depth)";
        case UrlStatus::too_many_hops:
        case UrlStatus::endless_redirect: return "a redirect loop, or more than 10 redirects";
        case UrlStatus::trap: return "too long or repeating, as in a trap";
        case UrlStatus::media_name:
        case UrlStatus::media: return "no document (see media)";
        case UrlStatus::disallowed: return "disallowed by robots.txt";
        case UrlStatus::unreachable: return "on a host whose robots.txt failed";
        case UrlStatus::beyond_limit: return "left at a limit such as max_pages";
        case UrlStatus::redirect: return "a redirect";
        case UrlStatus::duplicate: return "has another canonical URL";
        case UrlStatus::noindex: return "marked noindex";
        case UrlStatus::dead: return "a dead link";
        default: return "";
    }
}

std::string described(const UrlTable::Row& row) {
    const bool leads_on = row.status == UrlStatus::redirect || row.status == UrlStatus::duplicate;
    if (leads_on) return row.link.url + " -> " + row.target;
    return row.link.url + (row.link.referrer.empty() ? "" : " (linked from " + row.link.referrer + ")");
}

}  // namespace

// Follows redirects and canonical URLs. Nothing if they lead back to `first`.
std::optional<UrlStatus> Frontier::end_of_chain(const UrlTable::Row& first) {
    constexpr int longest = 20;
    std::string url = first.target;
    bool meets_duplicate = false;
    for (int step = 0; step < longest; ++step) {
        if (url == first.link.url) return std::nullopt;
        const std::optional<UrlTable::Row> row = urls_.find(first.link.role, url);
        const UrlStatus status = row ? row->status : UrlStatus::outside;
        if (status != UrlStatus::redirect && status != UrlStatus::duplicate)
            return meets_duplicate ? UrlStatus::duplicate : status;
        meets_duplicate = meets_duplicate || status == UrlStatus::duplicate;
        url = row->target;
    }
    return meets_duplicate ? UrlStatus::duplicate : UrlStatus::endless_redirect;
}

void Frontier::wrap_up() {
    if (!is_full_) {
        // A page whose canonical URL leads to no page stands for itself, or its text would be lost.
        urls_.each_with(UrlStatus::duplicate, [this](UrlTable::Row row) {
            const std::optional<UrlStatus> end = end_of_chain(row);
            const bool is_kept = (end == UrlStatus::failed || end == UrlStatus::unreachable) &&
                                 is_known_item({.url = row.target});
            if (end == UrlStatus::listed || end == UrlStatus::queued || end == UrlStatus::duplicate ||
                is_kept)
                return;
            row.link.ignores_canonical = true;
            urls_.put({row.link});
            enqueue(row.link);
        });
        // Any stored page may be below the one that failed, so each is asked for itself.
        if (std::exchange(has_unknown_links_, false) && !std::exchange(has_offered_stored_, true)) {
            answers_.each_page([this](Link link) {
                link.is_unlinked = true;
                if (is_known_item(link)) offer(link);
            });
        }
        if (!round_.empty()) return;
    }
    urls_.each_with(is_full_ ? UrlStatus::queued : UrlStatus::redirect, [this](const UrlTable::Row& row) {
        if (is_full_)
            return urls_.set_status(row.link, row.link.is_guess ? UrlStatus::read : UrlStatus::beyond_limit);
        if (!end_of_chain(row) && !is_known_item(row.link))
            urls_.set_status(row.link, UrlStatus::endless_redirect);
    });
    if (!is_cut_) {
        answers_.forget_earlier([this](const Link& link) {
            const std::optional<UrlTable::Row> row = urls_.find(link.role, link.url);
            return (row && (row->status == UrlStatus::failed || row->status == UrlStatus::unreachable)) ||
                   is_known_item(link);
        });
    }
    for (const std::string& url : options_.start) warn_of_start(url);
    answers_.commit(true);
    has_ended_ = true;
}

void Frontier::warn_of_start(const std::string& url) {
    std::optional<UrlTable::Row> row = urls_.find(UrlRole::page, url);
    for (int hops = 0; row && row->status == UrlStatus::redirect && hops < 20; ++hops)
        row = urls_.find(UrlRole::page, row->target);
    if (!row || (pages_ > 0 && row->status != UrlStatus::outside && row->status != UrlStatus::disallowed))
        return;
    const std::string reason = reason_for(row->status, options_);
    if (reason.empty() || row->status == UrlStatus::unreachable) return;
    setup_.notes.warn("the start " + url +
                      (row->link.url == url ? " is" : " leads to " + row->link.url + ", which is") +
                      " passed over: " + reason);
}

void Frontier::save_and_report() {
    if (!has_ended_) answers_.commit();
    urls_.count_by_status([this](UrlStatus status, std::uint64_t count) {
        const std::string reason = reason_for(status, options_);
        if (reason.empty()) return;
        setup_.notes.count("passed over: " + reason, count);
        const std::vector<UrlTable::Row> rows = urls_.first_with(status, Notes::most_kept);
        for (const UrlTable::Row& row : rows)
            setup_.notes.give_example("passed over: " + reason, described(row));
        if (status == UrlStatus::too_deep && !options_.depth)
            setup_.notes.warn(described(rows.front()) + " is " + reason);
    });
}

}  // namespace weirline::stages
