#pragma once

#include <weirline/output_file.hpp>
#include <weirline/units.hpp>

#include <sys/types.h>

#include <array>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weirline::stages {

struct Command {
    std::string program;                 // A path, as find_program() gives it.
    std::vector<std::string> arguments;  // The first is the program's name.
    // Names and values, on top of this process's environment.
    std::vector<std::pair<std::string, std::string>> environment{};
    std::optional<Bytes> most_memory{};  // For the data of each of its processes.
};

// Looks for an executable file as a shell does, in `folders` or else in PATH.
std::optional<std::string> find_program(const std::string& name, const char* folders = nullptr);

struct ExitStatus {
    std::optional<int> code;  // Empty after a signal, and if the host has reaped the child itself.
    int signal = 0;
};

// "exited with status 3", "was killed by signal 9 (Killed)"
std::string describe(const ExitStatus& status);

// A child in a process group of its own, with default signals and only its three standard streams.
// The whole group is killed when the child exits, when this object goes, and when this process dies.
// For one thread at a time, which may block.
class Subprocess {
public:
    enum class Event { progress, ended, stopped, late };
    static constexpr Bytes error_tail_size = kibibytes(8);

    // Standard input is `input_file`, or else a pipe. Throws a StageError of the kind "exec".
    explicit Subprocess(const Command& command, const FileDescriptor& input_file = {});
    Subprocess(const Subprocess&) = delete;
    ~Subprocess() { end(); }

    // Each of these waits for something to happen, appends a bounded piece to `output`, and drains standard
    // error. Call again after Event::progress. Event::ended comes once all the output has been given.
    Event receive(std::string& output, const std::stop_token& stop, TimePoint deadline = TimePoint::max());
    // Also removes from `input` what the pipe took. What a child refuses to read stays there.
    Event exchange(std::string_view& input, std::string& output, const std::stop_token& stop,
                   TimePoint deadline = TimePoint::max());
    // Also ends its wait when has_read_input() becomes true. Call narrow_input() before sending anything.
    Event await_reading(std::string& output, const std::stop_token& stop);

    void narrow_input();
    bool has_read_input() const;
    void close_input() { input_ = {}; }
    // Appends a piece of output if one is there, without waiting.
    bool read_output(std::string& output);

    // After Event::ended.
    const ExitStatus& status() const { return *status_; }
    const std::string& error_tail() const { return error_tail_; }
    void forget_errors() { error_tail_.clear(); }
    // `watcher` sees each new piece of standard error, behind the tail so far, before the tail is cut.
    void watch_errors(std::function<void(std::string_view)> watcher) { error_watcher_ = std::move(watcher); }

private:
    Event wait(bool for_room, std::string& output, const std::stop_token& stop, TimePoint deadline);
    void tie_to_this_process();
    bool read_errors();
    bool has_exited() const;
    void end() noexcept;

    pid_t id_ = 0;
    FileDescriptor input_;
    FileDescriptor output_;
    FileDescriptor errors_;
    FileDescriptor exited_;  // Absent before Linux 5.3.
    FileDescriptor stopped_;
    std::array<FileDescriptor, 2> lifeline_;
    std::string error_tail_;
    std::function<void(std::string_view)> error_watcher_;
    std::optional<ExitStatus> status_;
};

// The end of a program's standard error, as valid text that is short enough for a message.
std::string last_words(std::string_view errors);

}  // namespace weirline::stages
