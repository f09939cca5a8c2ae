#include "crawl/robots.hpp"

#include "crawl/normal_url.hpp"
#include "crawl/options.hpp"
#include "lib/text/charset.hpp"

#include <weirline/text.hpp>

#include <algorithm>
#include <charconv>

namespace weirline::stages {
namespace {

// Without a byte order mark, also a damaged one, and without a line that the limit would cut.
std::string_view readable_part(std::string_view text) {
    if (text.size() > Robots::largest.count)
        text = text.substr(0, text.find_last_of("\r\n", Robots::largest.count) + 1);
    return {std::ranges::mismatch(text, utf8_bom).in1, text.end()};
}

// "weirline/1.0" names weirline.
std::string token_in(std::string_view agent) {
    const std::string lower = ascii_lower(agent);
    if (lower == "*" || lower.starts_with("* ")) return "*";
    return lower.substr(0, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_"));
}

// A rule writes these two encoded where it means them literally.
std::string with_encoded(std::string_view text, std::string_view specials) {
    std::string encoded;
    for (const char byte : text) {
        specials.find(byte) == std::string_view::npos ? encoded += byte
                                                      : encoded += percent_encode({&byte, 1});
    }
    return encoded;
}

}  // namespace

void Robots::Group::add(std::string_view key, std::string_view value) {
    if (key == "crawl-delay") {
        constexpr double longest = 86'400;
        double seconds = 0;
        std::from_chars(value.begin(), value.end(), seconds);
        if (seconds > 0)
            delay = std::chrono::ceil<Duration>(std::chrono::duration<double>(std::min(seconds, longest)));
    } else if (!value.empty()) {
        const bool is_whole = value.ends_with('$');
        const bool allows = key == "allow";
        // Crawlers disagree on whether "%62" matches "b", so the reading that fetches less is taken.
        rules.push_back(
            {with_encoded(normal_escapes(value.substr(0, value.size() - (is_whole ? 1 : 0)), !allows), "$"),
             is_whole, allows});
    }
}

Robots::Robots(std::string_view text, std::string_view agent) {
    const std::string own_token = ascii_lower(agent);
    Group for_all;
    bool is_named = false;
    bool is_for_us = false;
    bool is_for_all = false;
    bool has_rules = false;  // So the next user-agent line begins another group.
    for (text = readable_part(text); !text.empty();) {
        std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        line = line.substr(0, line.find('#'));
        const std::size_t colon = line.find(':');
        if (colon == std::string_view::npos) continue;
        std::string key = ascii_lower(line.substr(0, colon));
        std::erase_if(key, is_ascii_space);
        const std::string_view value = trim(line.substr(colon + 1));
        if (key == "sitemap") {
            sitemaps_.emplace_back(value);
        } else if (key == "user-agent") {
            if (std::exchange(has_rules, false)) is_for_us = is_for_all = false;
            is_for_us = is_for_us || token_in(value) == own_token;
            is_for_all = is_for_all || token_in(value) == "*";
            is_named = is_named || is_for_us;
        } else if (key == "allow" || key == "disallow" || key == "crawl-delay") {
            // Files that give a crawler only a delay mean that as a group of its own.
            has_rules = true;
            if (is_for_us) group_.add(key, value);
            if (is_for_all) for_all.add(key, value);
        }
    }
    if (!is_named) group_ = std::move(for_all);
    // The longest rule that matches decides, and of two as long the one that allows.
    std::ranges::sort(group_.rules, std::greater(), [](const Rule& rule) {
        return std::pair(rule.pattern.size() + (rule.is_whole ? 1 : 0), rule.allows);
    });
    for (const Rule& rule : group_.rules) bytes_ += sizeof rule + rule.pattern.size();
    for (const std::string& sitemap : sitemaps_) bytes_ += sizeof(std::string) + sitemap.size();
}

bool Robots::allows(std::string_view target) const {
    if (group_.rules.empty() || target == "/robots.txt") return true;
    const std::string text = with_encoded(target, "*$");
    const auto rule = std::ranges::find_if(
        group_.rules, [&](const Rule& one) { return matches_wildcards(one.pattern, text, one.is_whole); });
    return rule == group_.rules.end() || rule->allows;
}

void RobotsTags::add(std::string_view text) {
    const std::string lower = ascii_lower(text);
    bool is_for_us = true;
    for (std::size_t at = 0; at < lower.size();) {
        const std::size_t end = std::min(lower.find_first_of(",;: \t", at), lower.size());
        const std::string_view word = std::string_view(lower).substr(at, end - at);
        at = end + 1;
        if (end == lower.size() || lower[end] != ':') {
            noindex = noindex || (is_for_us && (word == "noindex" || word == "none"));
            nofollow = nofollow || (is_for_us && (word == "nofollow" || word == "none"));
        } else if (word.starts_with("max-") || word == "unavailable_after") {
            // These have a value, which may be "none".
            at = std::min(lower.find(',', at), lower.size());
        } else {
            is_for_us = word == product_token;
        }
    }
}

}  // namespace weirline::stages
