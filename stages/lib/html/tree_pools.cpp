#include "lib/html/tree_pools.hpp"

#include <weirline/error.hpp>
#include <weirline/units.hpp>

#include <cstdlib>

namespace weirline::stages {
namespace {

// An allocator keeps small blocks for the thread that freed them, so each thread would hold the memory of
// its largest tree. Blocks of this size are shared, or go back to the system.
constexpr std::size_t large_block = mebibytes(10).count - kibibytes(8).count;

void probe_memory(std::size_t bytes) {
    // Volatile, or the compiler leaves both calls out.
    void* volatile block = std::malloc(bytes);
    const bool is_given = block != nullptr;
    std::free(block);
    if (!is_given) {
        throw StageError(
            "too_large",
            "the system has too little memory for the page's markup; split the page, or give the "
            "process more");
    }
}

}  // namespace

template <class Pool>
void TreePools::add_new_blocks(Pool& pool, std::size_t unit, Size& size) {
    for (; size.blocks < (pool.chunks_pos_length - 1) * pool.chunks_size + pool.chunks_length;
         ++size.blocks) {
        const std::size_t bytes =
            unit * pool.chunks[size.blocks / pool.chunks_size][size.blocks % pool.chunks_size].size;
        size.bytes += bytes;
        bytes_ += bytes;
        if (size.bytes > large_block) pool.origin_size = large_block / unit;
    }
}

std::size_t TreePools::measure(myhtml_tree_t& tree) {
    add_new_blocks(*tree.mchar, 1, sizes_[0]);
    add_new_blocks(*tree.tree_obj, tree.tree_obj->struct_size_sn, sizes_[1]);
    add_new_blocks(*tree.token->nodes_obj, tree.token->nodes_obj->struct_size_sn, sizes_[2]);
    add_new_blocks(*tree.token->attr_obj, tree.token->attr_obj->struct_size_sn, sizes_[3]);
    if (bytes_ > bytes_at_probe_ + large_block / 2) {
        bytes_at_probe_ = bytes_;
        probe_memory((sizes_.size() + 1) * large_block);
    }
    return bytes_;
}

}  // namespace weirline::stages
