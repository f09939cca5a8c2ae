#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace weirline {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;

// Stands for "no bound" in a count. It is far enough from the largest size_t that sums cannot wrap.
inline constexpr std::size_t no_bound = std::numeric_limits<std::size_t>::max() / 4;

// Stands for "no bound" in a time. Sums of a few such times cannot wrap either.
inline constexpr Duration forever = std::chrono::hours(24 * 365 * 30);

struct Bytes {
    std::size_t count = 0;
    auto operator<=>(const Bytes&) const = default;
};

constexpr Bytes kibibytes(std::size_t count) { return {count << 10U}; }
constexpr Bytes mebibytes(std::size_t count) { return {count << 20U}; }

// `count` calls in each `per`, evenly paced. After a quiet time, `burst` may start at once.
struct Rate {
    double count = 0;
    Duration per = std::chrono::seconds(1);
    double burst = 1;

    bool is_valid() const { return count > 0 && per > Duration() && burst >= 1; }
    double a_second() const { return count / std::chrono::duration<double>(per).count(); }
};

// "512KiB", "8MiB", "10MB". A bare number is not a size.
std::optional<Bytes> parse_bytes(std::string_view text);
// "250ms", "10s", "5m", "2h". A bare number is not a time.
std::optional<Duration> parse_duration(std::string_view text);

// "50/s", "60/min", "1000/h", "100/15m".
std::optional<Rate> parse_rate(std::string_view text);

std::string to_string(Bytes bytes);
std::string to_string(Duration duration);
std::string to_string(const Rate& rate);

}  // namespace weirline
