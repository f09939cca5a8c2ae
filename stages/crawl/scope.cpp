#include "crawl/scope.hpp"

#include "crawl/normal_url.hpp"

#include <weirline/text.hpp>

namespace weirline::stages {
namespace {

constexpr std::size_t longest_url = 2048;
constexpr std::int64_t most_hops = 10;
constexpr std::ptrdiff_t most_repeats = 4;

bool is_glob(std::string_view pattern) { return pattern.find('*') != std::string_view::npos; }

bool matches_entry(std::string_view pattern, std::string_view url) {
    return matches_wildcards(pattern, pattern.starts_with('/') ? target_of_url(url) : url, is_glob(pattern));
}

// A relative link on a page that answers at any path leads to /a/b/a/b/… without end.
bool repeats_itself(std::string_view target) {
    if (std::ranges::count_if(target, [](char byte) { return byte == '/' || byte == '&'; }) <= most_repeats)
        return false;
    std::map<std::string_view, std::ptrdiff_t> seen;
    for (std::size_t at = 1; at < target.size();) {
        const std::string_view segment = target.substr(at, target.find_first_of("/?&", at) - at);
        if (++seen[segment] > most_repeats) return true;
        at += segment.size() + 1;
    }
    return false;
}

bool has_media_name(std::string_view url) {
    static const std::set<std::string_view> extensions{
        "7z",  "aac",  "apk",  "avi", "avif", "bmp",  "bz2",   "css", "deb", "dmg", "eot", "exe",  "flac",
        "gif", "gz",   "ico",  "iso", "jar",  "jpeg", "jpg",   "m4a", "m4v", "mkv", "mov", "mp3",  "mp4",
        "mpg", "msi",  "ogg",  "otf", "png",  "rar",  "rpm",   "svg", "tar", "tgz", "tif", "tiff", "ttf",
        "wav", "webm", "webp", "whl", "wmv",  "woff", "woff2", "xz",  "zip", "zst"};
    return extensions.contains(extension_of(without_query(target_of_url(url))));
}

std::string_view without_www(std::string_view url) {
    const std::string_view site = site_of_url(url);
    return site.substr(site.starts_with("www.") ? 4 : 0);
}

}  // namespace

std::optional<std::string> scope_pattern(std::string_view entry) {
    entry = trim(entry);
    if (entry.starts_with('/') || entry.starts_with('*')) return normal_escapes(entry);
    if (!is_glob(entry)) return normal_url("", entry);
    const std::string origin = ascii_lower(origin_of_url(entry));
    if (!origin.starts_with("http")) return std::nullopt;
    const std::string plain = is_glob(origin) ? origin + "/" : normal_url("", origin).value_or(origin + "/");
    const std::string_view target = target_of_url(entry);
    if (target.empty()) return origin.ends_with('*') ? origin : plain + "*";
    return plain + normal_escapes(target.substr(1));
}

Scope::Scope(const CrawlOptions& options) : options_(options) {
    for (const std::string& url : options.start) {
        start_folders_.emplace(folder_of_url(url));
        start_origins_.emplace(origin_of_url(url));
    }
    named_origins_ = start_origins_;
    for (const std::string& pattern : options.within) {
        if (pattern.starts_with("http") && !is_glob(origin_of_url(pattern)))
            named_origins_.emplace(origin_of_url(pattern));
    }
}

bool Scope::is_named(std::string_view origin) const {
    return named_origins_.contains(origin) ||
           named_origins_.contains("http://" + std::string(site_of_url(origin)));
}

bool Scope::is_start_origin(std::string_view origin) const {
    const std::lock_guard lock(mutex_);
    return start_origins_.contains(origin);
}

UrlStatus Scope::judge_url(std::string_view url) const {
    bool is_within = std::ranges::any_of(options_.within, [&](const std::string& pattern) {
        return matches_entry(pattern, url) &&
               (pattern.starts_with("http") || is_start_origin(origin_of_url(url)));
    });
    if (options_.within.empty()) {
        const std::lock_guard lock(mutex_);
        for (std::size_t slash = origin_of_url(url).size(); slash < url.size() && !is_within;
             slash = url.find('/', slash + 1))
            is_within = start_folders_.contains(url.substr(0, slash + 1));
    }
    if (!is_within || (!options_.hosts.empty() && !Url::parse(url).is_among(options_.hosts)))
        return UrlStatus::outside;
    const auto matches = [&](const std::string& pattern) { return matches_entry(pattern, url); };
    return std::ranges::any_of(options_.exclude, matches) ? UrlStatus::excluded : UrlStatus::queued;
}

UrlStatus Scope::judge(const Link& link) const {
    if (link.hops > most_hops) return UrlStatus::too_many_hops;
    if (link.url.size() > longest_url) return UrlStatus::trap;
    if (link.role == UrlRole::sitemap) {
        const std::string_view origin = origin_of_url(link.url);
        const bool is_of_site = is_named(origin) || is_start_origin(origin) ||
                                origin == origin_of_url(link.referrer) || link.is_guess;
        return is_of_site && (link.hops == 0 || !link.is_guess || is_start_origin(origin))
                   ? UrlStatus::queued
                   : UrlStatus::outside;
    }
    if (link.is_start() && link.hops == 0) return UrlStatus::queued;
    if (const UrlStatus status = judge_url(link.url); status != UrlStatus::queued) return status;
    if (!options_.media && has_media_name(link.url)) return UrlStatus::media_name;
    if (repeats_itself(target_of_url(link.url))) return UrlStatus::trap;
    return static_cast<std::size_t>(link.depth) > options_.depth.value_or(CrawlOptions::longest_chain)
               ? UrlStatus::too_deep
               : UrlStatus::queued;
}

Visit::Fate Scope::fate_of(const Answer& answer, const Visit& visit) const {
    using Fate = Visit::Fate;
    if (answer.kind != Answer::Kind::document && (answer.kind != Answer::Kind::media || !options_.media))
        return Fate::other;
    if (answer.tags.noindex && options_.robots) return Fate::noindex;
    if (visit.link.ignores_canonical) return Fate::item;
    const bool has_canonical = !answer.target.empty() && answer.target != visit.link.url &&
                               judge_url(answer.target) == UrlStatus::queued;
    return has_canonical || answer.digest == visit.twin_digest ? Fate::duplicate : Fate::item;
}

void Scope::move_start(const std::string& from, const std::string& to) {
    if (without_www(from) != without_www(to)) return;
    const std::lock_guard lock(mutex_);
    const auto folder = start_folders_.find(folder_of_url(from));
    if (folder == start_folders_.end()) return;
    const bool is_folder =
        std::string(without_query(target_of_url(from))) + "/" == without_query(target_of_url(to));
    std::string moved = is_folder ? std::string(folder_of_url(to))
                                  : std::string(origin_of_url(to)).append(target_of_url(*folder));
    if (is_folder) start_folders_.erase(folder);
    start_folders_.insert(std::move(moved));
    start_origins_.emplace(origin_of_url(to));
}

}  // namespace weirline::stages
