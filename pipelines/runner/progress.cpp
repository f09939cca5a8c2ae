#include "progress.hpp"

#include "live_frame.hpp"

#include <weirline/detail/run.hpp>
#include <weirline/text.hpp>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>

namespace weirline::runner {
namespace {

using namespace std::chrono_literals;

// In two steps, because some terminals save a screen that is erased from its first row.
constexpr std::string_view erase_below = "\r\x1b[K\n\x1b[J\x1b[A";
constexpr double pace_window_seconds = 30;

std::string_view environment(std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
    }
    return {};
}

Screen present_screen() {
    const std::string locale = ascii_lower(environment({"LC_ALL", "LC_CTYPE", "LANG"}));
    Screen screen{.has_colour = environment({"NO_COLOR"}).empty(),
                  .has_unicode = locale.ends_with("utf-8") || locale.ends_with("utf8")};
    if (winsize size{};
        ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
        screen.columns = size.ws_col;
        screen.rows = size.ws_row;
    }
    return screen;
}

bool is_in_background() {
    const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != ::getpgrp();
}

// The cursor is left at the frame's top, where it stays however the terminal rewraps the lines below.
// Wrapping is off meanwhile, because a terminal may shrink before it says so.
std::string redrawing(const std::vector<std::string>& lines) {
    std::string text = "\r\x1b[?7l";
    for (const std::string& line : lines) text += line + "\x1b[K\n";
    return text + fmt::format("\x1b[J\x1b[?7h\x1b[{}A", lines.size());
}

}  // namespace

ProgressDisplay::ProgressDisplay(const Run& run, const Pipeline& pipeline, const RunFlags& flags,
                                 Console& console)
    : run_(run), pipeline_(pipeline), console_(console), style_(flags.progress) {
    if (style_ == Progress::none) return;
    const Duration interval = flags.interval.value_or(style_ == Progress::live   ? 200ms
                                                      : style_ == Progress::json ? 1s
                                                                                 : 10s);
    thread_ = std::jthread([this, interval](const std::stop_token& stop) {
        std::mutex alone;
        std::unique_lock lock(alone);
        std::condition_variable_any alarm;
        while (!alarm.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) show(stop);
    });
}

ProgressDisplay::~ProgressDisplay() {
    thread_ = {};
    if (has_drawn_) console_.print(erase_below);
}

void ProgressDisplay::announce(const std::string& line) {
    const std::lock_guard lock(printing_);
    // A terminal has echoed "^C" where the cursor is.
    console_.print(fmt::format("{}{}\n",
                               std::exchange(has_drawn_, false) ? erase_below
                               : ::isatty(STDERR_FILENO) != 0   ? "\n"
                                                                : "",
                               line));
}

void ProgressDisplay::show(const std::stop_token& stop) {
    const Report report = run_.snapshot();
    const Secrets& secrets = pipeline_.facts->secrets;
    const Moment moment{pipeline_.plan.name, report, seconds_left(report)};
    const std::lock_guard lock(printing_);
    if (style_ == Progress::json) {
        console_.print(report_json(report, secrets, false), stop);
    } else if (style_ == Progress::plain) {
        console_.print(secrets.hide(progress_line(moment)) + '\n', stop);
    } else if (!is_in_background()) {
        console_.print(secrets.hide(redrawing(live_frame(moment, present_screen()))), stop);
        has_drawn_ = true;
    }
}

// Skipping what an earlier run did takes no time, so it says nothing of the pace.
std::optional<double> ProgressDisplay::seconds_left(const Report& report) {
    const Mark now{report.seconds, report.items.ok + report.items.failed};
    marks_.push_back(now);
    while (marks_.size() > 2 && marks_[1].seconds < now.seconds - pace_window_seconds) marks_.pop_front();
    const Mark& then = marks_.front();
    const bool goes_on = report.status == Status::ok || report.status == Status::partial;
    if (!report.expected_items || now.items_run == then.items_run || !goes_on) return std::nullopt;
    const std::uint64_t left =
        *report.expected_items - std::min(*report.expected_items, now.items_run + report.items.skipped);
    return static_cast<double>(left) * (now.seconds - then.seconds) /
           static_cast<double>(now.items_run - then.items_run);
}

}  // namespace weirline::runner
