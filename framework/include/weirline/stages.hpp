#pragma once

#include <weirline/stage_kind.hpp>

namespace weirline {

// The built-in kinds, and Lua for `when`. Add kinds of your own to the result.
Registry builtin_stages();

}  // namespace weirline
