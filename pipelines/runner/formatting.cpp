#include "formatting.hpp"

#include <weirline/text.hpp>
#include <weirline/units.hpp>

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace weirline::runner {

std::string format_table(const std::vector<Row>& rows, std::size_t text_columns) {
    std::vector<std::size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], count_code_points(row[column]));
    }
    std::string table;
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            table += column < text_columns ? fmt::format("  {:<{}}", row[column], widths[column])
                                           : fmt::format("  {:>{}}", row[column], widths[column]);
        }
        table.resize(table.find_last_not_of(' ') + 1);
        table += '\n';
    }
    return table;
}

std::string format_count(std::uint64_t count) {
    return count >= no_bound ? "unbounded" : fmt::to_string(fmt::group_digits(count));
}

std::string format_bytes(std::size_t count) {
    return count >= no_bound ? "unbounded" : to_string(Bytes{count});
}

std::string wrapped(const std::string& text, std::size_t indent) {
    constexpr std::size_t width = 79;
    std::string lines;
    std::size_t column = indent;
    std::istringstream words(text);
    for (std::string word; words >> word; column += word.size() + 1) {
        if (column > indent && column + word.size() > width) {
            lines.append("\n").append(column = indent, ' ');
        } else if (column > indent) {
            lines += ' ';
        }
        lines += word;
    }
    return lines + '\n';
}

std::string format_short(double number) {
    constexpr double exact_below = 9999.5;
    if (number < exact_below)
        return fmt::format("{:.{}f}", number, number < 9.95 && number != std::floor(number) ? 1 : 0);
    const char* unit = "kMGT";
    for (number /= 1000; number >= 999.5 && unit[1] != '\0'; ++unit) number /= 1000;
    return fmt::format("{:.3g}{}", number, *unit);
}

std::string format_seconds(double seconds) {
    if (const long whole = std::lround(seconds); whole >= 60) {
        return whole < 3600 ? fmt::format("{}m{:02}s", whole / 60, whole % 60)
                            : fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
    }
    for (const char* unit : {"s", "ms", "us"}) {
        if (seconds >= 0.9995) return fmt::format("{:.{}f}{}", seconds, seconds < 9.95 ? 1 : 0, unit);
        seconds *= 1000;
    }
    return fmt::format("{:.0f}ns", seconds);
}

std::string format_share(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string printable_lines(std::string_view text) {
    // Invalid bytes include the controls of terminals that do not use UTF-8.
    const std::string valid = repair_utf8(std::string(text));
    std::string shown;
    for (std::size_t at = 0; at < valid.size(); ++at) {
        const bool is_c1 = valid[at] == '\xC2' && static_cast<unsigned char>(valid[at + 1]) < 0xA0;
        const auto code = static_cast<unsigned char>(valid[is_c1 ? ++at : at]);
        if (is_c1 || code == 0x7F || (code < ' ' && code != '\n')) {
            shown += fmt::format("\\x{:02x}", code);
        } else {
            shown += valid[at];
        }
    }
    return shown;
}

std::string printable(std::string text) {
    std::ranges::replace_if(text, is_ascii_space, ' ');
    return printable_lines(text);
}

std::string format_amount(double amount) {
    constexpr double least_whole = 1000;
    return amount >= least_whole ? format_count(static_cast<std::uint64_t>(amount))
                                 : fmt::format("{:g}", amount);
}

std::string describe_quota(const QuotaReport& quota) {
    std::string text = format_amount(quota.left()) + " of " + format_amount(quota.amount) + " left";
    if (!quota.renews_at) return text;
    return text + fmt::format(" until {:%Y-%m-%d %H:%M} UTC",
                              fmt::gmtime(std::chrono::system_clock::to_time_t(*quota.renews_at)));
}

}  // namespace weirline::runner
