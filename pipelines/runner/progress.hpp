#pragma once

#include "commands.hpp"
#include "console.hpp"

#include <weirline/detail/run.hpp>

#include <deque>
#include <mutex>
#include <thread>

namespace weirline::runner {

// Shows a run on standard error, from a thread of its own, for as long as it lives.
class ProgressDisplay {
public:
    ProgressDisplay(const Run& run, const Pipeline& pipeline, const RunFlags& flags, Console& console);
    ~ProgressDisplay();

    // Prints a line that the live view will not draw over.
    void announce(const std::string& line);

private:
    struct Mark {
        double seconds;
        std::uint64_t items_run;
    };

    void show(const std::stop_token& stop);
    std::optional<double> seconds_left(const Report& report);

    const Run& run_;
    const Pipeline& pipeline_;
    Console& console_;
    const Progress style_;
    std::deque<Mark> marks_{{0, 0}};
    std::mutex printing_;
    bool has_drawn_ = false;
    std::jthread thread_;
};

}  // namespace weirline::runner
