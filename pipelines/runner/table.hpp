#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weirline::runner {

using Row = std::vector<std::string>;

// The first `text_columns` are aligned left, and the rest right.
std::string format_table(const std::vector<Row>& rows, std::size_t text_columns);
// "1,699", or "unbounded" for `no_bound` and above.
std::string format_count(std::uint64_t count);
std::string format_bytes(std::size_t count);

}  // namespace weirline::runner
