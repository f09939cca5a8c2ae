#pragma once

#include <weirline/units.hpp>

#include <string>

namespace weirline::detail {

// What the process's control groups allow it. Either is `no_bound` where none is set.
struct ContainerLimits {
    std::size_t cores = no_bound;
    Bytes memory{no_bound};
};

// From /proc and /sys below `root`, for cgroups of version 1 and 2.
ContainerLimits read_container_limits(const std::string& root);
// This process's, as they were at the first call.
const ContainerLimits& container_limits();
Bytes default_memory(const ContainerLimits& limits = container_limits());

}  // namespace weirline::detail
