#pragma once

#include <optional>
#include <string_view>

namespace weirline::stages {

// An RFC 3339 time as Unix seconds. The seconds, the time of day and the zone may be left out, and a space
// may stand for the "T". Without a zone it is UTC.
std::optional<double> parse_timestamp(std::string_view text);
double unix_time_now();

}  // namespace weirline::stages
