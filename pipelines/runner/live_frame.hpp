#pragma once

#include <weirline/report.hpp>

namespace weirline::runner {

struct Screen {
    std::size_t columns = 80;
    std::size_t rows = 24;
    bool has_colour = false;
    bool has_unicode = false;
};

struct Moment {
    const std::string& name;
    const Report& report;
    std::optional<double> seconds_left;
};

// One picture of the run, in lines that fit the screen.
std::vector<std::string> live_frame(const Moment& moment, const Screen& screen);
// The same in one line, for a log.
std::string progress_line(const Moment& moment);

}  // namespace weirline::runner
