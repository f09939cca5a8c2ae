// Which URL is visited next.

#include "crawl/frontier.hpp"

#include "crawl/normal_url.hpp"

namespace weirline::stages {
namespace {

constexpr std::size_t recent_links = 1U << 14U;
constexpr std::chrono::milliseconds commit_interval(100);
constexpr std::chrono::hours longest_use_of_rules(24);  // RFC 9309, 2.4

}  // namespace

std::string_view folder_if_index(std::string_view url) {
    const std::string_view folder = folder_of_url(url);
    const std::string_view name = url.substr(folder.size());
    return name.empty() || name == "index.html" || name == "index.htm" ? folder : "";
}

Frontier::Frontier(const Setup& setup, AnswerStore answers)
    : setup_(setup), options_(setup.options), answers_(std::move(answers)), recent_(recent_links) {
    for (const std::string& url : options_.start) offer({.url = url});
}

std::shared_ptr<Visit> Frontier::next(TimePoint now) {
    if (answers_.has_changes() && now >= next_commit_) {
        answers_.commit();
        next_commit_ = now + commit_interval;
    }
    while (!has_ended_) {
        next_look_ = answers_.has_changes() ? next_commit_ : TimePoint::max();
        for (std::size_t turns = round_.size(); turns > 0 && !is_full_; --turns) {
            HostEntry& host = *round_.front();
            round_.pop_front();
            std::shared_ptr<Visit> visit = next_of(host, now);
            if (host.second.has_turn) round_.push_back(&host);
            if (visit) return visit;
        }
        if (under_way_ > 0 || (!round_.empty() && !is_full_ && next_look_ != TimePoint::max())) break;
        if (round_.empty() || is_full_) wrap_up();
    }
    return nullptr;
}

std::shared_ptr<Visit> Frontier::next_of(HostEntry& host, TimePoint now) {
    Host& turns = host.second;
    const auto wait_until = [&](TimePoint time) {
        next_look_ = std::min(next_look_, time);
        return nullptr;
    };
    if (turns.free_at() == TimePoint::max()) return nullptr;
    while (const std::optional<Link> front = is_full_ ? std::nullopt : urls_.front(turns.number)) {
        if (options_.robots && turns.rules == Host::Rules::known &&
            now - turns.rules_time > longest_use_of_rules)
            turns.rules = Host::Rules::unasked;
        const TimePoint open = std::max(turns.free_at(), turns.level_open_at(front->depth));
        if (open > now) return wait_until(open);
        if (turns.rules == Host::Rules::unasked) {
            turns.rules = Host::Rules::asked;
            return prepare(host, turns.robots_link, now);
        }
        // Each page under way may yet take one of the places that are left.
        if (pages_under_way_ > 0 && pages_ + pages_under_way_ >= options_.max_pages) return nullptr;
        urls_.dequeue(turns.number, *front);
        UrlTable::Row row = urls_.find(front->role, front->url).value();
        if (passes_over(turns, row)) continue;
        urls_.set_status(row.link, UrlStatus::under_way);
        return prepare(host, std::move(row.link), now);
    }
    turns.has_turn = false;
    return nullptr;
}

bool Frontier::passes_over(Host& host, const UrlTable::Row& row) {
    // Redirects, dead links and pages that are not stored could be a trap too.
    const std::size_t most_others = 4 * std::min(options_.max_pages, no_bound / 8) + 1000;
    const Link& link = row.link;
    if (row.status != UrlStatus::queued) {
        // It was visited, and a shorter way to it has turned up since.
        if (row.status != UrlStatus::under_way) follow_stored(link);
    } else if (host.rules == Host::Rules::unreachable) {
        keep_unread(link, UrlStatus::unreachable);
    } else if (!host.robots.allows(target_of_url(link.url))) {
        urls_.set_status(link, link.is_guess ? UrlStatus::read : UrlStatus::disallowed);
    } else if (pages_ >= options_.max_pages && link.role == UrlRole::page) {
        is_full_ = true;
        cut("more pages were left at max_pages, which is " + std::to_string(options_.max_pages));
    } else if (other_visits_ >= most_others) {
        is_full_ = true;
        cut(std::to_string(most_others) +
            R"( requests gave no page; leave those URLs out with "exclude", or raise max_pages)");
    } else {
        return false;
    }
    return true;
}

std::shared_ptr<Visit> Frontier::prepare(HostEntry& host, Link link, TimePoint now) {
    auto visit = std::make_shared<Visit>(Visit{std::move(link), host.first, host.second.robots.delay()});
    const Link& own = visit->link;
    if (const auto twin = start_pages_.find(folder_if_index(own.url));
        twin != start_pages_.end() && own.role == UrlRole::page)
        std::tie(visit->twin_url, visit->twin_digest) = twin->second;
    if (std::optional<Answer> known = answers_.find(own)) {
        visit->had_entries = known->kind == Answer::Kind::sitemap;
        visit->fate = setup_.scope.fate_of(*known, *visit);
        const bool needs_body = visit->fate == Visit::Fate::item &&
                                (setup_.items == nullptr ||
                                 setup_.items->standing(page_record(own, known->digest, setup_.secrets)) !=
                                     KnownItems::Standing::done);
        visit->needs_request =
            needs_body || own.role == UrlRole::robots || !answers_.is_of_this_crawl(*known);
        if (!needs_body) visit->known = std::move(known);
    }
    host.second.begin(*visit, now);
    ++under_way_;
    pages_under_way_ += own.role == UrlRole::page ? 1 : 0;
    return visit;
}

void Frontier::conclude(Visit& visit, TimePoint now) {
    HostEntry& host = *hosts_.find(visit.origin);
    --under_way_;
    pages_under_way_ -= visit.link.role == UrlRole::page ? 1 : 0;
    const std::size_t pages_before = pages_;
    const bool is_asked_again = answers_.outlasts_run() || options_.depth;
    if (!visit.has_failed && visit.needs_request && is_asked_again)
        visit.answer ? answers_.put(visit.link, *visit.answer) : answers_.confirm(visit.link);
    if (!visit.has_failed && !visit.answer) {
        visit.answer = std::move(visit.known);
        visit.answer->content = answers_.content(visit.link);
    }
    visit.link.role == UrlRole::robots ? take_rules(host, visit, now) : take_answer(visit);
    other_visits_ += pages_ == pages_before ? 1 : 0;
    host.second.end(visit, now);
}

void Frontier::cut(const std::string& why) {
    is_cut_ = true;
    setup_.notes.cut_short(why);
}

}  // namespace weirline::stages
