#include "console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace weirline::runner {

void reserve_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // A new descriptor gets the lowest free number.
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

Console::Console(std::optional<Duration> deadline)
    : deadline_(std::chrono::steady_clock::now() + std::min(deadline.value_or(forever), forever)) {}

void Console::print(std::string_view text, const std::stop_token& stop) {
    constexpr int patience_ms = 200;
    const std::lock_guard lock(printing_);
    while (!text.empty()) {
        pollfd errors{STDERR_FILENO, POLLOUT, 0};
        if (::poll(&errors, 1, patience_ms) <= 0) {
            if (!waits_ || stop.stop_requested() || std::chrono::steady_clock::now() >= deadline_) return;
            continue;
        }
        // A pipe that has room takes this much without waiting.
        const ssize_t written =
            ::write(STDERR_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
        if (written < 0 && errno != EINTR && errno != EAGAIN) return;
        text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
}

}  // namespace weirline::runner
