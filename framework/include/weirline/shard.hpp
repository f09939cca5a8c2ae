#pragma once

#include <cstddef>

namespace weirline {

// One of `count` parts of a pipeline's items. An item's part depends only on its key, or else its content.
struct Shard {
    std::size_t index = 0;
    std::size_t count = 1;
};

}  // namespace weirline
