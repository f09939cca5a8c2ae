#pragma once

// A fence for a side that rarely needs one, which spares the other side any: every thread of the process
// passes a full barrier before it returns. A locked instruction costs as much as a trivial step.

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weirline::engine {

inline bool has_heavy_fence() {
    static const long commands = ::syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

// Registering takes milliseconds the first time, so it waits until a fence is needed.
[[nodiscard]] inline bool heavy_fence() {
    return ::syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
           ::syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace weirline::engine
