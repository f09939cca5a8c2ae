#pragma once

#include <cstddef>

namespace weirline {

// Asks for memory that this thread will soon write. What another core has touched last takes longer to come
// than a simple stage takes for a whole item.
inline void prefetch(const void* start, std::size_t bytes) {
    constexpr std::size_t cache_line = 64;
    for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
        const char* const line = static_cast<const char*>(start) + offset;
#ifdef __x86_64__
        // Compilers give this only with a flag, though a processor that lacks it passes over it.
        asm volatile("prefetchw (%0)" : : "r"(line));
#else
        __builtin_prefetch(line, 1);
#endif
    }
}

}  // namespace weirline
