#pragma once

#include <weirline/units.hpp>

namespace weirline::stages {

// Thrown when a page needs more memory than is held for it. It is read again once `bytes` are.
struct NeedsMemory {
    std::size_t bytes = 0;
};

// The memory that a page's tree, and what is built from it, may take.
struct PageMemory {
    // A page may take this much without asking.
    static constexpr Bytes unasked = mebibytes(4);
    static std::size_t limit_for(Bytes max_size);

    // Throws NeedsMemory if more than is held is needed, and StageError at the limit.
    void require(std::size_t bytes) const {
        if (bytes > held) fall_short(bytes);
    }
    [[noreturn]] void fall_short(std::size_t bytes) const;

    std::size_t held = no_bound;
    std::size_t limit = no_bound;
    std::size_t for_each_node = 0;  // Beside the node itself, for what is built from the tree.
};

}  // namespace weirline::stages
