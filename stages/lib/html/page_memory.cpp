#include "lib/html/page_memory.hpp"

#include <weirline/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weirline::stages {
namespace {

constexpr Bytes least_limit = mebibytes(640);
constexpr std::size_t times_max_size = 10;

}  // namespace

std::size_t PageMemory::limit_for(Bytes max_size) {
    return std::max(least_limit.count,
                    times_max_size * std::min(max_size.count, no_bound / 4 / times_max_size));
}

void PageMemory::fall_short(std::size_t bytes) const {
    // Doubling keeps the time of all the attempts linear.
    if (held < limit) throw NeedsMemory{std::min(2 * bytes, limit)};
    throw StageError(
        "too_large",
        fmt::format("the page has so much markup that reading it takes more than {} MiB of memory; "
                    "split the page, or raise \"max_size\", since the limit is {} times that",
                    limit / mebibytes(1).count, times_max_size));
}

}  // namespace weirline::stages
