#pragma once

#include <weirline/units.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>

namespace weirline::runner {

// Gives each closed standard stream a stand-in on which every use fails. Otherwise the next file to be opened
// would take its number, and be read or written in its place.
void reserve_standard_streams();

// Standard error during a run. A reader that takes nothing cannot hold the run past its deadline or a signal.
class Console {
public:
    explicit Console(std::optional<Duration> deadline);

    // Any thread may call these. `stop` also ends the wait for a reader, and what is left is dropped.
    void print(std::string_view text, const std::stop_token& stop = {});
    void stop_waiting() { waits_ = false; }

private:
    const TimePoint deadline_;
    std::atomic<bool> waits_{true};
    std::mutex printing_;
};

}  // namespace weirline::runner
