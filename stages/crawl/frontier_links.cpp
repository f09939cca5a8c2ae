// What an answer adds to the frontier.

#include "crawl/frontier.hpp"
#include "crawl/link_list.hpp"
#include "crawl/normal_url.hpp"

namespace weirline::stages {
namespace {

constexpr std::size_t most_hosts = 10'000;
constexpr Bytes most_rules = mebibytes(64);
constexpr std::int64_t most_robots_hops = 5;  // RFC 9309, 2.3.1.2
// A host's sitemaps come after its links, so that a linked page gets its true depth.
constexpr std::int64_t sitemap_depth = std::int64_t{1} << 40U;

Link robots_link_of(std::string_view origin, bool is_from_public_address) {
    return {.role = UrlRole::robots,
            .url = std::string(origin) + "/robots.txt",
            .is_from_public_address = is_from_public_address};
}

UrlStatus status_after(const Visit& visit) {
    if (visit.fate != Visit::Fate::other)
        return visit.fate == Visit::Fate::item      ? UrlStatus::listed
               : visit.fate == Visit::Fate::noindex ? UrlStatus::noindex
                                                    : UrlStatus::duplicate;
    switch (visit.answer->kind) {
        case Answer::Kind::redirect: return visit.link.is_guess ? UrlStatus::read : UrlStatus::redirect;
        case Answer::Kind::missing: return visit.link.is_guess ? UrlStatus::read : UrlStatus::dead;
        case Answer::Kind::media: return UrlStatus::media;
        default: return UrlStatus::read;
    }
}

}  // namespace

void Frontier::offer(const Link& link, bool is_nofollow) {
    const std::size_t hash = std::hash<std::string>()(link.url) + static_cast<std::size_t>(link.role);
    auto& recent = recent_[hash % recent_.size()];
    if (recent.first == hash && recent.second <= link.depth) return;
    UrlStatus status = setup_.scope.judge(link);
    if (status == UrlStatus::queued && is_nofollow) status = UrlStatus::nofollow;
    if (status != UrlStatus::nofollow && link.hops == 0 && link.depth > 0) recent = {hash, link.depth};

    std::optional<UrlTable::Row> row = urls_.find(link.role, link.url);
    if (!row || (depends_on_link(row->status) && status == UrlStatus::queued)) {
        const std::size_t most_urls = 50 * std::min(options_.max_pages, no_bound / 64) + 1'000'000;
        if (!row && ++known_urls_ > most_urls) {
            if (status == UrlStatus::queued)
                cut("it has come across more than " + std::to_string(most_urls) + " URLs; raise max_pages");
            return;
        }
        urls_.put({link, status});
        if (status == UrlStatus::queued) enqueue(link);
    } else if (status == UrlStatus::queued && link.depth < row->link.depth && !link.is_unlinked) {
        const auto host = hosts_.find(origin_of_url(link.url));
        if (host == hosts_.end()) return;
        urls_.dequeue(host->second.number, row->link);
        row->link.depth = link.depth;
        urls_.put(*row);
        // A page that was visited may now bring links within `depth` that were not.
        if (row->status == UrlStatus::queued || options_.depth) enqueue(row->link);
    }
}

void Frontier::enqueue(const Link& link) {
    const std::string_view origin = origin_of_url(link.url);
    auto found = hosts_.find(origin);
    const bool is_new = found == hosts_.end();
    if (is_new && hosts_.size() == most_hosts) {
        urls_.set_status(link, UrlStatus::beyond_limit);
        return cut(R"("within" takes in more than )" + std::to_string(most_hosts) + " hosts");
    }
    if (is_new) found = hosts_.try_emplace(std::string(origin), std::ssize(hosts_), options_.per_host).first;
    Host& host = found->second;
    urls_.enqueue(host.number, link);
    if (!std::exchange(host.has_turn, true)) round_.push_back(&*found);
    if (!is_new) return;
    host.robots_link = robots_link_of(origin, link.is_from_public_address);
    if (options_.robots) return;
    host.rules = Host::Rules::known;
    offer_sitemaps(*found, link.is_from_public_address);
}

void Frontier::offer_sitemaps(const HostEntry& host, bool is_from_public_address) {
    if (!options_.sitemap) return;
    Link link{.role = UrlRole::sitemap,
              .depth = sitemap_depth,
              .referrer = host.first + "/robots.txt",
              .is_from_public_address = is_from_public_address};
    const auto offer_at = [&](std::string_view reference) {
        link.url = normal_url(host.first + "/", reference).value_or("");
        if (!link.url.empty()) offer(link);
    };
    const std::vector<std::string>& named = host.second.robots.sitemaps();
    std::ranges::for_each(named, offer_at);
    if (!named.empty()) return;
    link.is_guess = true;
    offer_at("/sitemap.xml");
    for (const std::string& start : options_.start) {
        if (origin_of_url(start) == host.first) offer_at(std::string(folder_of_url(start)) + "sitemap.xml");
    }
}

void Frontier::take_rules(HostEntry& host, Visit& visit, TimePoint now) {
    Host& own = host.second;
    if (visit.has_failed) {
        // RFC 9309, 2.3.1.4: while its rules are unreachable, the whole host is disallowed.
        own.rules = Host::Rules::unreachable;
        has_unknown_links_ = true;
        return;
    }
    const Answer& answer = *visit.answer;
    if (answer.kind == Answer::Kind::redirect && visit.link.hops < most_robots_hops) {
        own.robots_link = {.role = UrlRole::robots,
                           .url = answer.target,
                           .hops = visit.link.hops + 1,
                           .is_from_public_address = answer.is_from_public_address};
        own.rules = Host::Rules::unasked;
        return;
    }
    rules_bytes_ -= own.robots.byte_size();
    own.robots = Robots(answer.content, product_token);
    own.robots_link = robots_link_of(host.first, answer.is_from_public_address);
    own.rules = Host::Rules::known;
    own.rules_time = now;
    rules_bytes_ += own.robots.byte_size();
    if (rules_bytes_ > most_rules.count) {
        is_full_ = true;
        cut("the robots.txt files of its hosts take more than " + to_string(most_rules));
    }
    if (own.robots.delay() >= std::chrono::seconds(5))
        setup_.notes.warn(host.first + " has a Crawl-delay of " + to_string(own.robots.delay()) +
                          " between requests");
    offer_sitemaps(host, answer.is_from_public_address);
}

void Frontier::take_answer(Visit& visit) {
    // Its depth may have fallen while it was under way.
    const Link link = options_.depth ? urls_.find(visit.link.role, visit.link.url).value().link : visit.link;
    if (visit.has_failed) {
        const bool had_links = keep_unread(link, UrlStatus::failed);
        has_unknown_links_ = has_unknown_links_ || (visit.may_pass && !had_links);
        return;
    }
    const Answer& answer = *visit.answer;
    const UrlStatus status = status_after(visit);
    const bool is_twin = status == UrlStatus::duplicate && answer.digest == visit.twin_digest;
    urls_.set_status(link, status, is_twin ? visit.twin_url : answer.target);
    if (status == UrlStatus::listed) {
        ++pages_;
        if (const std::string_view folder = folder_if_index(link.url); link.is_start() && !folder.empty())
            start_pages_.try_emplace(std::string(folder), link.url, answer.digest);
    }
    follow(link, answer, answer.content);
}

void Frontier::follow(const Link& link, const Answer& answer, std::string_view content) {
    Link next{.role = link.role,
              .url = answer.target,
              .depth = link.depth,
              .referrer = link.referrer,
              .hops = link.hops + 1,
              .is_from_public_address = answer.is_from_public_address,
              .is_guess = link.is_guess,
              .is_unlinked = link.is_unlinked};
    if (answer.kind == Answer::Kind::redirect) {
        if (link.is_start()) setup_.scope.move_start(link.url, answer.target);
        return offer(next);
    }
    next.referrer = link.url;
    if (!answer.target.empty() && answer.target != link.url && setup_.scope.judge(next) == UrlStatus::queued)
        offer(next);
    const bool is_sitemap = answer.kind == Answer::Kind::sitemap;
    if (is_sitemap && !options_.sitemap && !link.is_start() && link.role == UrlRole::page) return;
    next.hops = 0;
    next.is_guess = false;
    next.is_unlinked = is_sitemap;
    LinkList::each(content, [&](LinkList::Kind kind, const std::string& url) {
        next.role = kind == LinkList::Kind::sitemap ? UrlRole::sitemap : UrlRole::page;
        next.depth = next.role == UrlRole::sitemap ? sitemap_depth : is_sitemap ? 1 : link.depth + 1;
        next.url = url;
        offer(next,
              options_.robots && !is_sitemap && (kind == LinkList::Kind::nofollow || answer.tags.nofollow));
    });
}

void Frontier::follow_stored(const Link& link) {
    if (const std::optional<Answer> known = answers_.find(link)) follow(link, *known, answers_.content(link));
}

// It keeps its records, and the crawl goes on through the links that it last had. Says whether those are
// known.
bool Frontier::keep_unread(const Link& link, UrlStatus status) {
    urls_.set_status(link, link.is_guess && status == UrlStatus::unreachable ? UrlStatus::read : status);
    if (is_known_item(link)) {
        setup_.items->keep(page_record(link, "", setup_.secrets));
        ++pages_;
    }
    const std::optional<Answer> known = answers_.find(link);
    if (!known || known->kind == Answer::Kind::missing) return false;
    if (const std::string_view folder = folder_if_index(link.url); link.is_start() && !folder.empty())
        start_pages_.try_emplace(std::string(folder), link.url, known->digest);
    follow(link, *known, answers_.content(link));
    return true;
}

bool Frontier::is_known_item(const Link& link) const {
    return link.role == UrlRole::page && setup_.items != nullptr &&
           setup_.items->standing(page_record(link, "", setup_.secrets)) != KnownItems::Standing::unknown;
}

}  // namespace weirline::stages
