#pragma once

#include <weirline/units.hpp>

namespace weirline {

// A larger file stays on disk as an unread Body, and whoever needs its bytes reads them from there.
inline constexpr Bytes largest_loaded_file = mebibytes(4);

}  // namespace weirline
