#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include <weirline/quota.hpp>

namespace weirline::runner {

using Row = std::vector<std::string>;

// The first `text_columns` are aligned left, and the rest right.
std::string format_table(const std::vector<Row>& rows, std::size_t text_columns);
// "1,699", or "unbounded" for `no_bound` and above.
std::string format_count(std::uint64_t count);
std::string format_bytes(std::size_t count);
// At most five characters: "7.5", "1699", "24.7k".
std::string format_short(double number);
// "12ms", "3.5s", "2m05s".
std::string format_seconds(double seconds);
std::string format_share(double share);
// In lines that fit 80 columns, with the first taken to start at `indent`.
std::string wrapped(const std::string& text, std::size_t indent);
// With control characters spelt out, as in \x1b, since a terminal would obey them.
std::string printable_lines(std::string_view text);
// The same as one line.
std::string printable(std::string text);
// "1,500 of 2,000 left", and when it is renewed.
std::string describe_quota(const QuotaReport& quota);
std::string format_amount(double amount);

}  // namespace weirline::runner
