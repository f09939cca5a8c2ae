#pragma once

#include <myhtml/myhtml.h>

#include <array>

namespace weirline::stages {

// Watches the pools from which myhtml takes a tree's memory. They only add blocks, and keep them from page
// to page.
class TreePools {
public:
    // The bytes in all pools. Quick, since it looks only at new blocks. Throws StageError if the system would
    // not give the next ones, since myhtml crashes when it is refused memory.
    std::size_t measure(myhtml_tree_t& tree);
    std::size_t bytes() const { return bytes_; }

private:
    struct Size {
        std::size_t blocks = 0;
        std::size_t bytes = 0;
    };

    template <class Pool>
    void add_new_blocks(Pool& pool, std::size_t unit, Size& size);

    std::array<Size, 4> sizes_{};
    std::size_t bytes_ = 0;
    std::size_t bytes_at_probe_ = 0;
};

}  // namespace weirline::stages
