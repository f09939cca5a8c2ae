#include <weirline/detail/container.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace weirline::detail {
namespace {

namespace fs = std::filesystem;

// 0 for a missing file, and for "max" and -1, which both mean no limit.
std::size_t next_number(std::istream&& file) {
    long long number = 0;
    file >> number;
    return static_cast<std::size_t>(std::max(number, 0LL));
}

void apply_group(const fs::path& group, ContainerLimits& limits) {
    const auto number_in = [&](const char* name) { return next_number(std::ifstream(group / name)); };
    const auto apply_quota = [&](std::size_t quota, std::size_t period) {
        if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, (quota + period - 1) / period);
    };
    std::size_t quota = 0;
    std::size_t period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    apply_quota(quota, period);
    apply_quota(number_in("cpu.cfs_quota_us"), number_in("cpu.cfs_period_us"));
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        if (const std::size_t bytes = number_in(name); bytes > 0)
            limits.memory.count = std::min(limits.memory.count, bytes);
    }
}

}  // namespace

ContainerLimits read_container_limits(const std::string& root) {
    ContainerLimits limits;
    std::ifstream groups(root + "/proc/self/cgroup");
    for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                            std::getline(groups, controllers, ':') &&
                                            std::getline(groups, path);) {
        // Every group above binds too. A container may see its own group as the top one.
        fs::path group = fs::path(root + "/sys/fs/cgroup") / controllers;
        apply_group(group, limits);
        for (const fs::path& name : fs::path(path).relative_path()) apply_group(group /= name, limits);
    }
    return limits;
}

const ContainerLimits& container_limits() {
    static const ContainerLimits limits = read_container_limits("");
    return limits;
}

// The rest is for the process itself, the overdrafts, a state's index and child processes.
Bytes default_memory(const ContainerLimits& limits) {
    return mebibytes(std::clamp<std::size_t>(limits.memory.count / 4 / mebibytes(1).count, 1, 256));
}

}  // namespace weirline::detail
