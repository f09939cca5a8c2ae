#include "spill_array.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace weirline::state {

void SpillBytes::Unmap::operator()(char* memory) const { ::munmap(memory, size); }

SpillBytes::SpillBytes(Bytes in_memory, std::size_t expected)
    : in_memory_(in_memory.count), memory_(nullptr, {in_memory.count}) {
    void* memory = ::mmap(nullptr, in_memory_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    memory_.reset(static_cast<char*>(memory));
    // With small pages, nearly every access would also miss the processor's cache of addresses.
    ::madvise(memory, std::min(expected, in_memory_), MADV_HUGEPAGE);
}

void SpillBytes::read_spilled(std::size_t offset, void* into, std::size_t size) {
    if (file_) {
        std::memcpy(into, cached(offset), size);
    } else {
        std::memset(into, 0, size);
    }
}

void SpillBytes::write_spilled(std::size_t offset, const void* from, std::size_t size) {
    if (!file_) file_ = make_temporary_file();
    std::memcpy(cached(offset), from, size);
    is_changed_ = true;
}

char* SpillBytes::cached(std::size_t offset) {
    const std::size_t start = offset - offset % block_size;
    if (start != block_offset_) {
        write_back();
        block_.assign(block_size, 0);
        block_offset_ = start;
        if (::pread(file_.get(), block_.data(), block_size, static_cast<off_t>(start - in_memory_)) < 0)
            fail_to("read", "a temporary file");
    }
    return block_.data() + (offset - start);
}

void SpillBytes::write_back() {
    if (!std::exchange(is_changed_, false)) return;
    errno = ENOSPC;  // What a short write means.
    if (::pwrite(file_.get(), block_.data(), block_size, static_cast<off_t>(block_offset_ - in_memory_)) !=
        std::ssize(block_))
        fail_to("write", "a temporary file");
}

}  // namespace weirline::state
