#pragma once

#include <weirline/output_file.hpp>

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weirline::testing {

using Strings = std::vector<std::string>;

struct Finished {
    int exit_code = -1;
    std::string out;
    std::string err;
};

// A child with pipes for its standard streams. It is killed if it outlives this object.
class Process {
public:
    // The child sees PATH and `environment` alone, so no proxy setting can send its traffic elsewhere.
    Process(const Strings& command, const std::filesystem::path& folder, const Strings& environment = {});
    Process(const Process&) = delete;
    ~Process();

    void send(std::string_view bytes);
    // Sends what the pipe takes without waiting, and returns how much that was.
    std::size_t offer(std::string_view bytes);
    void close_input() { input_ = {}; }
    void close_output() { output_ = {}; }
    // Without its line break. Throws if none comes.
    std::string read_line();
    // Returns all of standard error so far.
    const std::string& await_error_text(std::string_view text);
    void signal(int number) const;
    // Reads both outputs to their ends. Standard input is left as it is.
    Finished wait();

private:
    bool pump(bool reads_output);

    pid_t id_ = 0;
    FileDescriptor input_;
    FileDescriptor output_;
    FileDescriptor errors_;
    Finished result_;
};

}  // namespace weirline::testing
