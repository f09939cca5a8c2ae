// One thread makes a record and another frees it, which glibc's allocator does under a lock.

#include <jemalloc/jemalloc.h>

// Freed memory goes back to the system soon, and a large block at once, so that the process stays near its
// budget. Its addresses go back too, or a few large documents in turn would use up a capped address space.
// Each thread keeps only small blocks for itself.
const char* malloc_conf = "dirty_decay_ms:250,oversize_threshold:1048576,retain:false,tcache_max:4096";
