#pragma once

#include "lib/process/subprocess.hpp"

#include <weirline/secrets.hpp>

namespace weirline::stages {

// The user's program, which answers each line that it is sent with a line. Errors are StageErrors.
class Receiver {
public:
    Receiver(const Command& command, Duration patience, const Secrets& secrets)
        : child_(command), name_(command.arguments.front()), patience_(patience), secrets_(secrets) {}

    // The bytes may be a part of a line. They need not have been sent when it returns.
    void send(std::string_view bytes, const std::stop_token& stop);
    // Until every line has been answered.
    void await_answers(const std::stop_token& stop);
    // Gives it a moment to end by itself.
    void close();

private:
    void exchange(const std::stop_token& stop);
    void take_answer(std::string_view line);
    [[noreturn]] void fail(const std::string& what, Severity severity) const;

    Subprocess child_;
    const std::string name_;
    const Duration patience_;
    const Secrets& secrets_;
    std::string unsent_;
    std::string output_;
    std::size_t unanswered_ = 0;
    TimePoint deadline_ = TimePoint::max();
};

}  // namespace weirline::stages
