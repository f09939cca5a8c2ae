#include "lib/http/retry_after.hpp"

#include "lib/common/timestamp.hpp"

#include <weirline/text.hpp>

#include <curl/curl.h>

#include <array>
#include <charconv>
#include <ctime>

namespace weirline::stages {
namespace {

// No limit's window lasts three years, so a larger number is a Unix time.
constexpr double least_epoch_seconds = 1e8;
constexpr double least_epoch_milliseconds = 1e11;

// Removes a number from the start of `text`.
std::optional<double> take_number(std::string_view& text) {
    double number = 0;
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (problem != std::errc()) return std::nullopt;
    text = {end, text.end()};
    return number;
}

std::optional<double> number_in(std::string_view text) {
    const std::optional<double> number = take_number(text);
    return text.empty() ? number : std::nullopt;
}

// Removes and returns what comes before the first of `separators`.
std::string_view take_part(std::string_view& text, std::string_view separators) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return trim(part);
}

// In seconds. Go writes a duration as "1m30.5s" or "20ms".
std::optional<double> duration_in(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, double>, 8> units{{{"ms", 1e-3},
                                                                        {"us", 1e-6},
                                                                        {"µs", 1e-6},
                                                                        {"ns", 1e-9},
                                                                        {"s", 1},
                                                                        {"m", 60},
                                                                        {"h", 3600},
                                                                        {"d", 86400}}};
    std::optional<double> seconds;
    while (!text.empty()) {
        const std::optional<double> count = take_number(text);
        const auto* unit =
            std::ranges::find_if(units, [&](const auto& one) { return text.starts_with(one.first); });
        if (!count || unit == units.end()) return std::nullopt;
        text.remove_prefix(unit->first.size());
        seconds = seconds.value_or(0) + *count * unit->second;
    }
    return seconds;
}

// An HTTP date or one of RFC 3339, as a Unix time.
std::optional<double> date_in(std::string_view text) {
    if (const std::optional<double> time = parse_timestamp(text)) return time;
    const std::time_t time = curl_getdate(std::string(text).c_str(), nullptr);
    return time < 0 ? std::nullopt : std::optional(static_cast<double>(time));
}

// The seconds until a time in any of the forms that services use.
std::optional<double> seconds_until(std::string_view text, const Response& response) {
    std::optional<double> time = number_in(text);
    if (time && *time < least_epoch_seconds) return time;
    if (time && *time >= least_epoch_milliseconds) *time /= 1000;
    if (const std::optional<double> duration = duration_in(text)) return duration;
    if (!time) time = date_in(text);
    if (!time) return std::nullopt;
    // By the server's own clock where it gives it, since ours may differ.
    return *time - date_in(response.header("date")).value_or(unix_time_now());
}

bool is_spent(std::string_view remaining) { return number_in(remaining).value_or(1) < 1; }

// The IETF's drafts have one header: `limit=10, remaining=0, reset=5`, and later `"name";r=0;t=5`.
std::optional<double> reset_in_ratelimit(std::string_view header) {
    std::optional<double> latest;
    bool spent = false;
    std::optional<double> reset;
    while (!header.empty()) {
        std::string_view value = take_part(header, ",;");
        const std::string_view name = take_part(value, "=");
        if (value.empty()) {  // The name of the next policy.
            spent = false;
            reset.reset();
        }
        if (name == "r" || name == "remaining") spent = is_spent(value);
        if (name == "t" || name == "reset") reset = number_in(value);
        if (spent) latest = std::max(latest, reset);
    }
    return latest;
}

// For a header such as x-ratelimit-reset-tokens, whose count is in x-ratelimit-remaining-tokens.
std::optional<double> reset_if_spent(std::string name, std::string_view resets, const Response& response) {
    // Discord's x-ratelimit-reset-after shares the count of x-ratelimit-reset.
    if (name.ends_with("-after")) name.erase(name.rfind('-'));
    std::string_view counts = response.header(name.replace(name.find("reset"), 5, "remaining"));
    if (counts.find(',') == std::string::npos) {
        // A request may need more tokens than are left.
        const bool may_be_cause =
            response.status == 429 && (counts.empty() || name.find("token") != std::string::npos);
        return is_spent(counts) || may_be_cause ? seconds_until(resets, response) : std::nullopt;
    }
    // Several windows, such as a second and a month.
    std::optional<double> latest;
    while (!counts.empty()) {
        const std::string_view reset = take_part(resets, ",");
        if (is_spent(take_part(counts, ","))) latest = std::max(latest, seconds_until(reset, response));
    }
    return latest;
}

std::optional<double> until_limit_resets(const Response& response) {
    if (response.status != 403 && response.status != 429) return std::nullopt;
    std::optional<double> latest = reset_in_ratelimit(response.header("ratelimit"));
    for (const auto& [name, value] : response.headers) {
        const bool is_of_limit =
            name.find("ratelimit") != std::string::npos || name.find("rate-limit") != std::string::npos;
        if (is_of_limit && name.find("reset") != std::string::npos)
            latest = std::max(latest, reset_if_spent(name, value, response));
    }
    // Whole seconds are rounded down, so a reset that is "now" is up to a second away.
    return latest == 0.0 ? 1 : latest;
}

std::optional<double> asked_wait(const Response& response) {
    for (const std::string_view name : {"retry-after-ms", "x-ms-retry-after-ms"}) {
        if (const auto milliseconds = number_in(response.header(name))) return *milliseconds / 1000;
    }
    const std::string_view text = response.header("retry-after");
    return text.empty() ? std::nullopt : seconds_until(text, response);
}

}  // namespace

std::optional<Duration> retry_after(const Response& response) {
    using Seconds = std::chrono::duration<double>;
    std::optional<double> seconds = asked_wait(response);
    if (seconds <= 0.0) seconds = std::max(seconds, until_limit_resets(response));
    if (!seconds) return std::nullopt;
    if (!(*seconds > 0)) return Duration();
    return std::chrono::duration_cast<Duration>(std::min<Seconds>(Seconds(*seconds), forever));
}

}  // namespace weirline::stages
