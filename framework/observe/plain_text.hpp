#pragma once

// The graph API needs oneTBB alone, so its reports cannot use the libraries that records do.

#include <weirline/report.hpp>

namespace weirline::observe {

// With the format's secrets hidden, and with "?" for each byte that is not UTF-8.
std::string shown_text(const std::string& text, const ReportFormat& format);
// The fewest digits that give the same number back, with no exponent.
std::string number_text(double number);

}  // namespace weirline::observe
