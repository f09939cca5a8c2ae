// Kills a command at a chosen call to the disk, through support/unreliable_disk.cpp.

#pragma once

#include "state/outcomes.hpp"
#include "support/effort.hpp"

namespace weirline::testing::runs {

inline constexpr int killed_exit_code = 99;

// The environment in which a command dies at that moment, or for 0 never. Its syncs cost no time.
inline Strings dying_at(std::size_t moment, const Workspace& here) {
    return {"LD_PRELOAD=" WEIRLINE_UNRELIABLE_DISK, "ASAN_OPTIONS=verify_asan_link_order=0",
            "DISK_ROOT=" + here.folder().string(), "DISK_CRASH_AT=" + std::to_string(moment)};
}

// Says whether the command got as far as that moment.
inline bool is_killed_at(std::size_t moment, Workspace& here, const std::string& verb,
                         const Strings& flags = {}) {
    const Strings before = std::exchange(here.environment, dying_at(moment, here));
    const int exit_code = command(here, verb, flags).exit_code;
    here.environment = before;
    return exit_code == killed_exit_code;
}

// Calls `play` with a new workspace for each moment, until it says that its command was not killed.
// An odd moment comes just before a call, so none is passed over.
template <class Play>
void at_each_moment(Play play) {
    constexpr std::size_t most_moments = 2000;
    std::size_t kills = 0;
    for (std::size_t moment = 1;; moment += usual_or_sanitized(2, 22), ++kills) {
        CAPTURE(moment);
        REQUIRE(moment < most_moments);
        Workspace here;
        here.environment = dying_at(0, here);
        if (!play(here, moment)) break;
    }
    CHECK(kills > 0);
}

}  // namespace weirline::testing::runs
